package attaching

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// usersOfInline returns the pods that name the disk of a VolumeAttachment which has no PV.
// The in-tree source's name for a disk and the driver's handle end alike.
func usersOfInline(s *check.Pass, a *snapshot.VolumeAttachment) []*snapshot.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods.All()), func(pod *snapshot.Pod) bool {
		return !slices.ContainsFunc(pod.Volumes, func(v snapshot.PodVolume) bool {
			_, disk, named := strings.Cut(v.Disk, " ")
			return named && path.Base(disk) == path.Base(a.Handle)
		})
	})
}

// chainOfAttachment is the chain of its PV, or that of the disk which a pod names itself.
func chainOfAttachment(s *check.Pass, a *snapshot.VolumeAttachment) trace.Chain {
	if a.PV != "" || a.Handle == "" {
		return trace.ChainOfPV(s, a.PV)
	}
	return trace.Chain{Disk: a.Handle, Users: usersOfInline(s, a)}
}

// explainInTree says why the dangling disk of a migrated in-tree volume is not released.
func explainInTree(a *snapshot.VolumeAttachment, chain trace.Chain, c *check.Match) {
	var what string
	switch {
	case chain.Disk != "":
		what = "The pod names this disk itself, with no PV"
		c.Fields["disk"], c.Key = chain.Disk, chain.Disk
		c.Summary = strings.Replace(c.Summary, "{volume}", "disk {disk}", 1)
		if c.Advice == nil {
			c.Advice = []finding.Advice{askTheProvider, {Text: "Stop what uses it there, and unmount it. " + detachByProvider}}
		}
	case chain.PV != nil && !chain.PV.CSI:
		what = fmt.Sprintf("PV %s has the in-tree source %s", chain.Name, chain.PV.Driver)
	default:
		return
	}
	c.Obstacle = fmt.Sprintf("%s, and Kubernetes translates that for driver %s. "+
		"unmoor releases only the disk of a CSI PV, since it could not prove this one unused under both its names. "+
		"Detach it through the provider.", what, a.Driver)
}
