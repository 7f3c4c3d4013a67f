//go:build linux

package soak

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/soak/verdict"
)

const (
	// aiming is how long a fault waits for its target.
	aiming = 45 * time.Second
	// patience is how long unmoor has before the schedule mends a fault itself.
	patience = 100 * time.Second
	// unreachableAfter is the controller manager's grace period for a silent node, and two of its looks.
	unreachableAfter = 60 * time.Second
)

// A blow is a fault that has taken effect.
type blow struct {
	target  string
	victims []verdict.Victim
	// off and harmless are those of [verdict.Fault].
	off, harmless bool
	// It lasts for least, and then until it is over, but no longer than most.
	least, most time.Duration
	// over is, by default, that the victims have recovered.
	over func() bool
	mend func(context.Context) error
}

// inject has changed nothing if it fails.
func (r *run) inject(ctx context.Context, f fault) (blow, error) {
	switch f.kind {
	case goodRollout, missingRollout, crashingRollout:
		return r.rollOut(ctx, f)
	case fuseHung, fuseMuted, fuseKilled, fuseKilledDeleted:
		return r.breakFUSE(ctx, f)
	case apiRestart:
		return blow{target: "control plane", least: f.hold, mend: r.cluster.StartAPIServer}, r.cluster.StopAPIServer(ctx)
	case controllerKilled:
		return r.killLeader(ctx)
	case agentKilled:
		return r.killAgent(ctx, r.hostOf(f.workload).Name)
	case killedMidRepair:
		return r.killRepairer(ctx, f)
	default:
		return r.breakNode(ctx, f)
	}
}

func (r *run) hostOf(workload string) *lab.Node {
	last, _ := r.ledger.last(workload) // each has written before the first round
	return r.cluster.Node(last.Node)
}

// residents returns the workloads whose pods are lost with the node.
func (r *run) residents(node *lab.Node) (victims []verdict.Victim) {
	for _, name := range slices.Concat(onDisks, onFUSE) {
		if last, _ := r.ledger.last(name); last.Node == node.Name {
			victims = append(victims, verdict.Victim{Workload: name, Lost: last.Pod})
		}
	}
	return victims
}

func (r *run) breakNode(ctx context.Context, f fault) (blow, error) {
	node := r.hostOf(f.workload)
	b := blow{target: node.Name, harmless: true, least: f.hold, mend: node.Heal}
	// No other fault is aimed at these, so they must write on.
	for _, name := range statefulSets {
		b.victims = append(b.victims, verdict.Victim{Workload: name})
	}
	switch f.kind {
	case kubeletStopped:
		b.mend = node.StartKubelet
		return b, node.StopKubelet(ctx)
	case driverStopped:
		b.mend = node.StartDriver
		return b, node.StopDriver(ctx)
	case partition:
		return b, node.Partition(ctx)
	case forcedDetach:
		b.most = 8 * time.Minute
		b.over = func() bool {
			return slices.ContainsFunc(verdict.SecondWriters(r.ledger.of(f.workload)), func(c verdict.Clash) bool { return c.For > 5*time.Second })
		}
		if err := node.Partition(ctx); err != nil {
			return b, err
		}
		// Before Kubernetes has noticed, the successor could be sent to the same node.
		sleep(ctx, unreachableAfter)
		last, _ := r.ledger.last(f.workload)
		return b, r.deletePod(ctx, f.workload, last.Pod, new(int64(0)))
	case partitionToOff:
		if err := node.Partition(ctx); err != nil {
			return b, err
		}
		r.log.Printf("%s is cut off, and loses its power in %s", node.Name, f.hold)
		sleep(ctx, f.hold)
	default:
	}
	r.power.Lock()
	defer r.power.Unlock()
	return blow{target: node.Name, victims: r.residents(node), off: true, most: patience, mend: node.PowerOn}, node.PowerOff(ctx)
}

func (r *run) breakFUSE(ctx context.Context, f fault) (blow, error) {
	r.power.RLock()
	defer r.power.RUnlock()
	last, writing := r.ledger.last(f.workload)
	if !writing {
		return blow{}, fmt.Errorf("%s is not writing", f.workload)
	}
	node, volume := r.cluster.Node(last.Node), r.workloads[f.workload].volume
	breakIt := node.KillFUSE
	remove := func(ctx context.Context) error { return r.deletePod(ctx, f.workload, last.Pod, nil) }
	b := blow{target: f.workload, victims: []verdict.Victim{{Workload: f.workload, Lost: last.Pod}}, most: patience, mend: remove}
	if f.kind == fuseHung || f.kind == fuseMuted {
		if breakIt = node.StopFUSE; f.kind == fuseMuted {
			breakIt = node.MuteFUSE
		}
		b.mend = func(ctx context.Context) error {
			r.power.RLock()
			defer r.power.RUnlock()
			_ = node.ResumeFUSE(ctx, volume) // an abort or a power loss has ended the daemon
			return nil
		}
	}
	if err := breakIt(ctx, volume); err != nil || f.kind == fuseKilled {
		return b, err
	}
	sleep(ctx, time.Second) // for the writer to run into it
	return b, remove(ctx)
}

// deletePod deletes a StatefulSet's pod as a user would, unless it has been replaced.
func (r *run) deletePod(ctx context.Context, workload, uid string, grace *int64) error {
	return lab.Wait(ctx, "the API server to delete a pod", func(ctx context.Context) error {
		err := r.cluster.Client.CoreV1().Pods(workload).Delete(ctx, writer+"-0",
			metav1.DeleteOptions{GracePeriodSeconds: grace, Preconditions: metav1.NewUIDPreconditions(uid)})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
}

func (r *run) rollOut(ctx context.Context, f fault) (blow, error) {
	w := r.workloads[f.workload]
	before, err := w.deployment(ctx)
	if err != nil {
		return blow{}, err
	}
	old, next := revisionOf(before.Spec.Template.Spec), revision{fmt.Sprint("r", r.revisions.Add(1)), goodImage}
	// A bad rollout is survived if the old revision writes. Its owner then takes it back.
	b := blow{
		target: w.name, victims: []verdict.Victim{{Workload: w.name, Revision: old.name}},
		mend: func(ctx context.Context) error { return w.rollOut(ctx, old) },
	}
	switch f.kind {
	case missingRollout:
		next.image, b.least, b.harmless = missingImage, f.hold, true
	case crashingRollout:
		next.image, b.most = crashingImage, patience
		b.over = func() bool { return r.crashIsOver(ctx, w, next) }
	default:
		last, _ := r.ledger.last(w.name)
		b = blow{target: w.name, victims: []verdict.Victim{{Workload: w.name, Lost: last.Pod, Revision: next.name}}, most: patience}
	}
	return b, w.rollOut(ctx, next)
}

// crashIsOver reports whether the workload writes, and the bad revision was taken back or crashes harmlessly beside the old one.
func (r *run) crashIsOver(ctx context.Context, w *workload, bad revision) bool {
	if _, writing := r.ledger.last(w.name); !writing {
		return false
	}
	if d, err := w.deployment(ctx); err == nil && revisionOf(d.Spec.Template.Spec) != bad {
		return true
	}
	pods, err := r.cluster.Client.CoreV1().Pods(w.name).List(ctx, metav1.ListOptions{LabelSelector: writer})
	return err == nil && slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return revisionOf(pod.Spec) == bad && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount >= 2
	})
}
