package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// Exclusive is a volume in a manifest that one node, or one pod, can have at a time.
type Exclusive struct {
	*snapshot.Storage
	Volume snapshot.WorkloadVolume
	// Name says what it is, and evidence what makes it exclusive.
	Name     string
	Evidence finding.Evidence
	OnePod   bool
	// Local is true if the volume itself holds its pods to its node, and held if any of the workload's does.
	Local, held bool
}

// ExclusivesOf returns the workload's exclusive volumes that a rule is not told to ignore.
func ExclusivesOf(s *check.Pass, w *snapshot.Workload, rule string) (all []Exclusive, unseen []string) {
	if w.Ignores(rule) {
		return nil, nil
	}
	for _, volume := range w.Volumes {
		e := Exclusive{Storage: s.StorageOf(w, volume), Volume: volume}
		switch {
		case e.Storage == nil, slices.ContainsFunc(all, func(other Exclusive) bool { return other.Storage == e.Storage }):
		case volume.PVC == "":
			e.Name = "the disk " + volume.Disk
			e.Evidence = finding.Evidence{Source: volume.At.String(), Text: fmt.Sprintf("volume %s is a cloud disk, which attaches to one node", volume.Name)}
			all = append(all, e)
		case e.PVC == nil:
			unseen = append(unseen, fmt.Sprintf("PVC %s/%s, which is not in the input: give its manifest, its namespace with -n, or --cluster",
				s.Manifests.NamespaceOf(w.Ref), volume.PVC))
		case !e.PVC.Ignores(rule) && e.readPVC(s):
			all = append(all, e)
		}
	}
	// One volume that holds the pods to its node holds them for all the others.
	if slices.ContainsFunc(all, func(e Exclusive) bool { return e.Local }) {
		for i := range all {
			all[i].held = true
		}
	}
	return all, unseen
}

// readPVC reports whether the PVC is exclusive. Its volume or class, where the input has them, knows best.
func (e *Exclusive) readPVC(s *check.Pass) bool {
	pvc := e.PVC
	e.Name, e.OnePod = "PVC "+pvc.String(), pvc.Modes.OnePod()
	e.Evidence = finding.Evidence{
		Source: SourceOf(pvc, pvc.ModesAt),
		Text:   fmt.Sprintf("PVC %s is %s", pvc.Ref, strings.Join(pvc.Modes, ", ")),
	}
	if pv := s.PVs.Get("", pvc.PV); pv != nil && !e.OnePod {
		e.Local = driver.Of(pv).Local() || driver.Pinned(pv, "")
		return pvc.Modes.OneNode() && pv.Modes.OneNode() && (e.Local || Attaches(s, pv.Driver))
	}
	if class := s.ClassOf(pvc); class != nil && !e.OnePod {
		e.Local = driver.Named(class.Provisioner).Local()
		return pvc.Modes.OneNode() && (e.Local || Attaches(s, class.Provisioner))
	}
	return pvc.Modes.OneNode()
}

// SourceOf names a PVC that was looked up in a cluster, since that has no place in a file.
func SourceOf(pvc *snapshot.DeclaredPVC, at snapshot.Location) string {
	if at.Line == 0 {
		return pvc.Arg()
	}
	return at.String()
}

// HomeOf names the one node that all of a workload's pods must share, old and new, or returns nothing if they need not.
func HomeOf(s *check.Pass, w *snapshot.Workload, seen ...*snapshot.Workload) string {
	if w.Node != "" {
		return "node " + w.Node
	}
	home := ""
	for _, selector := range w.Follows {
		leaders := s.Leaders(w, selector)
		switch {
		case len(leaders) == 0:
			home = cmp.Or(home, "beside "+selector.String())
		case slices.Contains(leaders, w), slices.Contains(seen, leaders[0]):
			home = cmp.Or(home, WhereItIs(leaders[0]))
			if at := slices.IndexFunc(leaders, func(leader *snapshot.Workload) bool { return leader.Node != "" }); at >= 0 {
				return HomeOf(s, leaders[at])
			}
		default:
			if theirs := sharedHome(s, leaders, append(seen, w)); theirs != "" {
				return theirs
			}
		}
	}
	return home
}

// sharedHome returns the one node that all these workloads are on. One with a single pod is in one place, and one with more has to be held.
func sharedHome(s *check.Pass, leaders, seen []*snapshot.Workload) string {
	const most = 8 // more, or a longer chain, are not on one node in any real chart
	if len(leaders) > most || len(seen) > most/2 {
		return ""
	}
	home := ""
	for _, leader := range leaders {
		own := HomeOf(s, leader, seen...)
		if own == "" && leader.MostReplicas == 1 {
			own = WhereItIs(leader)
		}
		if own == "" || home != "" && own != home {
			return ""
		}
		home = own
	}
	return home
}

// WhereItIs says where a workload is declared.
func WhereItIs(w *snapshot.Workload) string { return "beside " + w.At.String() + w.At.Via + w.Arg() }

// HeldToOneNode reports whether the workload's pods are kept on one node.
func (e Exclusive) HeldToOneNode(s *check.Pass, w *snapshot.Workload) bool {
	return !e.OnePod && (e.held || HomeOf(s, w) != "")
}

// AboutDeclared starts a match about an object in a manifest. The matches at one place in a file are one mistake,
// however many objects, aliases and overlays lead there.
func AboutDeclared(d *snapshot.Declared, at snapshot.Location) check.Match {
	found := check.Match{Key: at.String(), Fields: map[string]string{"object": string(d.Kind) + " " + d.String()}}
	found.Subject, found.Location, found.Confidence = d.Ref, &at, finding.Certain
	return found
}

// MountsIn returns each mount of a volume, with its container.
func MountsIn(w *snapshot.Workload, volume string) (mounts []snapshot.ContainerMount, by []snapshot.Container) {
	for _, container := range w.Containers {
		for _, m := range container.Mounts {
			if m.Volume == volume {
				mounts, by = append(mounts, m), append(by, container)
			}
		}
	}
	return mounts, by
}

// WritesTo reports whether a container of the workload can write to the volume.
func WritesTo(w *snapshot.Workload, volume snapshot.WorkloadVolume) bool {
	mounts, _ := MountsIn(w, volume.Name)
	return !volume.ReadOnly && slices.ContainsFunc(mounts, func(m snapshot.ContainerMount) bool { return !m.ReadOnly })
}

// Leads reports whether the follower's pods must share a node with the leader's.
func Leads(s *check.Pass, leader, follower *snapshot.Workload) bool {
	return s.Manifests.NamespaceOf(leader.Ref) == s.Manifests.NamespaceOf(follower.Ref) &&
		slices.ContainsFunc(follower.Follows, func(selector labels.Selector) bool { return selector.Matches(labels.Set(leader.Labels)) })
}
