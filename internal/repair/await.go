package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// Without a readiness probe a pod is Ready from its first moment, even if it is
// about to crash. So it has to stay Ready, and for longer once it has crashed.
const (
	settle           = 4 * time.Second
	settleAfterCrash = 20 * time.Second
)

// awaitRevision waits for the new revision. Once that has served, it marks the retirement a success.
func (r *Runner) awaitRevision(ctx context.Context, h finding.Handover) error {
	if !r.changed && (r.noRollback || !r.Patient) { // whoever takes this up next must know the new terms
		if err := r.amend(ctx, h, r.setTerms); err != nil {
			return err
		}
	}
	err := r.awaitReady(ctx, h, cmp.Or(r.FirstWait, r.Timeout), func(ctx context.Context) error {
		return r.amend(ctx, h, func(record *snapshot.Retirement) { record.NoRollback = true }) // nor may a later run go back
	})
	if errors.Is(err, errHasServed) {
		err = fmt.Errorf("%w. Only fix --undo takes it back", err)
	} else if err != nil && !errors.Is(err, errPartlyReady) {
		return err
	}
	return errors.Join(err, r.amend(ctx, h, func(record *snapshot.Retirement) { record.Phase, record.Strategy = snapshot.Succeeded, nil }))
}

func (r *Runner) setTerms(record *snapshot.Retirement) {
	record.NoRollback, record.Deadline = record.NoRollback || r.noRollback, r.Now().Add(r.Timeout).UTC()
}

// amend edits the record on h.From, unless that is of a repair which has succeeded.
func (r *Runner) amend(ctx context.Context, h finding.Handover, edit func(*snapshot.Retirement)) error {
	return r.retry(ctx, func(ctx context.Context) error {
		now, err := r.read(ctx, h)
		if IsRefusal(err) {
			return nil // revisionHistoryLimit has taken the old ReplicaSet, and the record with it
		} else if err != nil {
			return err
		}
		record, err := retirementOf(now.from)
		if record == nil || record.Phase == snapshot.Succeeded {
			return err
		}
		edit(record)
		return r.record(ctx, now.from, record)
	})
}

var (
	// errPartlyReady means that the revision serves, with fewer pods than it should.
	// Taking it back would be a second outage, and could not promise more.
	errPartlyReady = errors.New("is serving, but not with every replica")
	// errHasServed means that it may have written what the old revision cannot read.
	errHasServed = errors.New("has served, but is not Ready now")
)

// awaitReady waits until every pod of h.To is Ready and has stayed so. If only some are, it calls serves, once.
func (r *Runner) awaitReady(ctx context.Context, h finding.Handover, limit time.Duration, serves func(context.Context) error) error {
	watch := readiness{since: map[string]time.Time{}, wary: r.Patient}
	start := firstStart{pods: map[types.UID]bool{}}
	look := func(ctx context.Context) (string, error) {
		// The old ReplicaSet may be pruned while this waits, so it is not read.
		now, err := r.read(ctx, finding.Handover{Deployment: h.Deployment, From: h.To, To: h.To})
		if err != nil {
			return "", err
		}
		if !isCurrent(now.deployment, now.to) {
			return "", superseded(h)
		}
		start.observe(now, r.Now())
		waiting := watch.observe(now.deployment, now.to, now.pods, time.Now())
		if watch.served && waiting != "" && serves != nil {
			if err := serves(ctx); err != nil {
				return "", err
			}
			serves = nil
		}
		return waiting, nil
	}
	err := r.until(ctx, limit, look)
	for r.Patient && isLate(err) && r.Now().Sub(start.last) < r.Timeout {
		err = r.until(ctx, r.Timeout-r.Now().Sub(start.last), look)
	}
	if isLate(err) && watch.settling > 0 {
		// A pod that made it in the last moment gets to prove itself.
		err = r.until(ctx, watch.settling, look)
	}
	timeout, late := errors.AsType[*timeoutError](err)
	switch {
	case !late:
		return err
	case watch.steady > 0:
		return fmt.Errorf("%s %w: %s", h.To.Name, errPartlyReady, timeout.waiting)
	case watch.served:
		return fmt.Errorf("%s %w: %s", h.To.Name, errHasServed, timeout.waiting)
	default:
		return fmt.Errorf("%s %w within %s: %s", h.To.Name, errNotReady, limit, timeout.waiting)
	}
}

// readiness follows how long each pod of a revision has been Ready.
type readiness struct {
	// since is keyed by pod and restart count, so a restart starts the clock again.
	since map[string]time.Time
	// steady counts the pods that have been Ready for long enough, and settling
	// is how much longer the others that are Ready need.
	steady   int
	settling time.Duration
	// served is true once any pod has been steady. With wary, that takes no minReadySeconds: a
	// Service sends traffic before they are over, and nobody is there to weigh a rollback.
	served, wary bool
}

// observe returns what is still awaited, or nothing.
func (w *readiness) observe(deployment *appsv1.Deployment, revision *appsv1.ReplicaSet, pods []corev1.Pod, now time.Time) string {
	since, waiting := map[string]time.Time{}, ""
	w.steady, w.settling = 0, 0
	for _, pod := range livePods(pods, revision) {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if !isReady(&pod) {
			waiting = describePod(&pod)
			continue
		}
		restarts, needed := restartsOf(&pod), settle
		if restarts > 0 {
			needed = settleAfterCrash
		}
		key := fmt.Sprint(pod.UID, restarts)
		if since[key] = w.since[key]; since[key].IsZero() {
			since[key] = now
		}
		w.served = w.served || w.wary && now.Sub(since[key]) >= needed
		needed = max(needed, time.Duration(deployment.Spec.MinReadySeconds)*time.Second)
		if left := needed - now.Sub(since[key]); left > 0 {
			w.settling = max(w.settling, left+pollInterval)
			waiting = fmt.Sprintf("pod %s is Ready; checking that it stays so", pod.Name)
			continue
		}
		w.steady++
	}
	w.since, w.served = since, w.served || w.steady > 0
	if wanted := int(*deployment.Spec.Replicas); waiting == "" && w.steady < wanted {
		return fmt.Sprintf("%s has %d of %d pods", revision.Name, w.steady, wanted)
	}
	return waiting
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func restartsOf(pod *corev1.Pod) int32 {
	var restarts int32
	for _, status := range pod.Status.ContainerStatuses {
		restarts += status.RestartCount
	}
	return restarts
}
