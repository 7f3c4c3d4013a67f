package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// The ranks of the parts of a node that a plan may lock. Files are moved or written last.
const (
	rankDevice = iota + 1
	rankPodDir
)

// nodeSpec fills in what the steps that run on a node have in common.
func nodeSpec(spec Spec) Spec {
	name := spec.Target.Node
	spec.Lock.Object, spec.Guard.Subject, spec.OwnDeadline = name.Ref, name.Ref, true
	spec.Progress += " on " + name.Name
	return spec
}

func lockDevice(device string) Lock { return Lock{Part: "device " + device, Rank: rankDevice} }

// lockPodDir locks the directory of the pod whose volume has the file.
func lockPodDir(file string) Lock {
	place, _ := kubelet.Locate(path.Dir(file) + "/mount")
	return Lock{Part: cmp.Or(place.PodUID, path.Dir(file)), Rank: rankPodDir}
}

// onNode has the node carry the step out. The node checks its own state again first.
func (e *Env) onNode(ctx context.Context, planned finding.Step) (Result, error) {
	planned.Op = nil // a node goes by Action and Target, and a helper pod is sent the step with gob
	report, err := e.Nodes.Do(ctx, planned)
	result := Result{Changed: report.Changed, Quarantined: report.Quarantined, LostWrites: report.LostWrites}
	refused, isRefusal := errors.AsType[*node.RefusedError](err)
	switch last := len(report.Quarantined) - 1; {
	case isRefusal && refused.Retryable:
		result.Status, result.Reason, err = Busy, refused.Reason, nil
	case isRefusal:
		err = Refuse("%s", refused.Reason)
	case err != nil && last >= 0:
		// Only the last move can have failed. Another try would only fill another batch.
		move := report.Quarantined[last]
		result.Quarantined = report.Quarantined[:last]
		err = Permanent(fmt.Errorf("%w; each file is either still at %s, or in %s", err, move.From, move.To))
	case err != nil && e.Client == nil:
		err = Permanent(err) // there was no connection to lose
	case err == nil && !report.Changed:
		result.Status = AlreadyDone
	}
	return result, err
}

// noMount reports whether the node was seen, and has no such mount.
func noMount(host *snapshot.Host, such func(*snapshot.Mount) bool) bool {
	return host != nil && !slices.ContainsFunc(host.Mounts, such)
}

func unmounted(host *snapshot.Host, point string) bool {
	return noMount(host, func(m *snapshot.Mount) bool { return m.Point == point })
}

// unblocked reports whether the node was seen, and has neither stray files nor a damaged vol_data.json at the path.
func unblocked(host *snapshot.Host, path string) bool {
	return host != nil && !slices.ContainsFunc(host.PodDirs, func(dir *snapshot.PodDir) bool {
		return slices.ContainsFunc(dir.Volumes, func(v snapshot.VolumeDir) bool {
			return v.Point == path && len(v.Strays) > 0 || v.VolData == path && v.Damage != ""
		})
	})
}

// podsWithUIDs returns those of the pods that the cluster still has.
func podsWithUIDs(pass *check.Pass, on finding.Object, uids []string) (pods []snapshot.Ref) {
	for _, pod := range pass.PodsOn(on.Name) {
		if slices.Contains(uids, pod.UID) {
			pods = append(pods, pod.Ref)
		}
	}
	return pods
}
