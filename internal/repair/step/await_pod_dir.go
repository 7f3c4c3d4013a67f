package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// AwaitPodDir waits until the kubelet has removed the directory of a pod.
type AwaitPodDir struct {
	Node   finding.Object
	PodUID string
}

// Spec implements [Step].
func (s AwaitPodDir) Spec() Spec {
	return Spec{
		Action: "await-gone", Risk: finding.Safe, Where: Anywhere, Waits: true,
		Target: finding.Target{Node: s.Node, PodUIDs: []string{s.PodUID}},
	}
}

// Verify implements [Verifier].
func (s AwaitPodDir) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	uid := s.PodUID
	return Result{}, e.Until(ctx, e.Timeout, func(ctx context.Context) (string, error) {
		state, err := e.Nodes.Inspect(ctx, s.Node.Name, nil)
		if err == nil && state.Host.PodDirsUnread {
			err = fmt.Errorf("the pod directories of %s cannot be read", s.Node.Name)
		}
		if err != nil || !slices.Contains(state.Host.PodUIDs, uid) {
			return "", err
		}
		switch stuck := stuckVolume(state.Host, uid); {
		case len(stuck.Strays) > 0: // the plan has moved all that there were
			return "", permanentError{
				fmt.Errorf("files have appeared again in %s, so something still writes there", stuck.Point),
			}
		case stuck.Name != "":
			e.Progress(fmt.Sprintf("the directory of pod %s stays until volume %s, which has a finding of its own, is unmounted", uid, stuck.Name))
			return "", nil
		}
		Sleep(ctx, DiagnoseInterval)
		return fmt.Sprintf("the kubelet of %s has yet to remove the directory of pod %s, and retries within %s",
			s.Node.Name, uid, wait.LongestBackOff), nil
	})
}

// stuckVolume returns a volume that keeps the kubelet from removing a pod's directory, or the zero value.
func stuckVolume(host *snapshot.Host, uid string) (stuck snapshot.VolumeDir) {
	for _, m := range host.Mounts {
		if m.PodUID == uid && m.Broken() {
			stuck = snapshot.VolumeDir{Name: m.Volume, Point: m.Point, Mounted: true}
		}
	}
	for _, dir := range host.PodDirs {
		for _, v := range dir.Volumes {
			if dir.UID == uid && blocksTeardown(v) && len(stuck.Strays) == 0 {
				stuck = v
			}
		}
	}
	return stuck
}

func blocksTeardown(v snapshot.VolumeDir) bool { return v.Mounted || len(v.Strays) > 0 }
