package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// No object records when a VolumeAttachment lost its last pod, so only a second look tells one that stays from one
// that is about to go.
const (
	// detachBegins is ample for the attach/detach controller, which looks ten times a second.
	detachBegins = 4 * time.Second
	// releaseShows adds two of the kubelet's status reports, for a volume that it still lists as in use.
	releaseShows = detachBegins + 20*time.Second

	watchInterval = time.Second
	mostWatched   = 20
)

// watchIdle returns the names of the scope's idle VolumeAttachments that stay so.
func (f further) watchIdle(ctx context.Context) (stillIdle, unseen []string) {
	idle := slices.DeleteFunc(f.view.Attachments.All(), func(a *snapshot.VolumeAttachment) bool {
		idle, _ := f.view.Idle(a)
		return !idle || !f.view.Listed[snapshot.KindPod] || !f.covers(a.Ref) || f.explainedOnNode(a)
	})
	if f.inventory && len(idle) > 0 {
		return nil, []string{fmt.Sprintf("whether %s, which no pod wants, is about to go: unmoor doctor waits to see",
			idle[0].Arg())}
	}
	if len(idle) > mostWatched {
		unseen = append(unseen, fmt.Sprintf("whether %d more VolumeAttachments that no pod wants are about to go: "+
			"only %d are watched at a time. Give -n or a TYPE/NAME", len(idle)-mostWatched, mostWatched))
		idle = idle[:mostWatched]
	}
	stays, failures := make([]bool, len(idle)), make([]error, len(idle))
	var group sync.WaitGroup
	for i, a := range idle {
		group.Go(func() { stays[i], failures[i] = f.staysIdle(ctx, a) })
	}
	group.Wait()
	for i, a := range idle {
		if failures[i] != nil {
			unseen = append(unseen,
				fmt.Sprintf("whether %s, which no pod wants, is about to go: %v", a.Arg(), failures[i]))
		} else if stays[i] {
			stillIdle = append(stillIdle, a.Name)
		}
	}
	return stillIdle, unseen
}

// explainedOnNode reports whether an inspection has found what keeps the volume there.
func (f further) explainedOnNode(a *snapshot.VolumeAttachment) bool {
	host := f.view.HostOf(a.Node)
	return host != nil && slices.Contains(troubledVolumes(host), a.PV)
}

// staysIdle returns as soon as the detach begins.
func (f further) staysIdle(ctx context.Context, a *snapshot.VolumeAttachment) (stays bool, err error) {
	due := time.Now().Add(detachBegins)
	if _, inUse := f.view.Idle(a); inUse {
		due = time.Now().Add(releaseShows)
	}
	err = wait.PollUntilContextCancel(ctx, watchInterval, false, func(ctx context.Context) (bool, error) {
		found, err := f.fetch(ctx, query{resource: attachments, name: a.Name})
		now := factsOf(found...).Attachments.Get("", a.Name)
		stays = now != nil && now.UID == a.UID && !now.Deleting()
		return !stays || time.Now().After(due), err
	})
	pvc := f.view.PVCOf(a.PV)
	if err != nil || !stays || pvc == nil {
		return stays, err
	}
	// A pod may have come for it meanwhile.
	there := podsOn(a.Node)
	there.namespace = pvc.Namespace
	found, err := f.fetch(ctx, there)
	return !slices.ContainsFunc(factsOf(found...).Index().UsersOfPVC(pvc.Ref), func(pod *snapshot.Pod) bool {
		return !pod.Finished() || f.view.Pods.Get(pod.Namespace, pod.Name) == nil
	}), err
}
