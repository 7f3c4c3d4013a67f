package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
)

const (
	// WriteLimit keeps the client, which repeats some requests by itself, from doing so long after the diagnosis.
	WriteLimit = 10 * time.Second
	// CleanupTime bounds the work that also runs after an interrupt, such as removing a probe pod.
	CleanupTime = 5 * time.Second
	// DiagnoseInterval is between two diagnoses, which cost more than the usual poll.
	DiagnoseInterval = 500 * time.Millisecond

	pollInterval = 250 * time.Millisecond
	// reminderInterval is the longest that a wait prints nothing.
	reminderInterval = 30 * time.Second
	// minLongTimeout is the least time given to the steps that protect a workload.
	// A short --timeout means "give up early", never "leave it down".
	minLongTimeout = 3 * time.Minute
)

// Env is a step's way to the cluster and the nodes. It holds nothing about the plan in hand.
type Env struct {
	// Client is nil for a machine that is on its own.
	Client kubernetes.Interface
	// Examine reads one object's chain again, and the nodes in it if they can be reached.
	Examine func(context.Context, snapshot.Ref) (*check.Pass, error)
	// Read is Examine without the nodes. It is nil if Client is.
	Read func(context.Context, snapshot.Ref) (*check.Pass, error)
	// Nodes is nil if no node can be reached.
	Nodes node.Access
	// Now is the cluster's clock.
	Now func() time.Time
	// Timeout is how long a workload is given to come back.
	Timeout time.Duration
	// Patient is true if Timeout is only a default, which a volume that is making progress may outlast.
	Patient bool
	// TimeLeft, if set, is what remains of a wait for a revision that an earlier run began.
	TimeLeft time.Duration
	// Progress is told what is being done or waited for.
	Progress func(string)
	// PodLabels go on probe pods.
	PodLabels map[string]string
}

// LongTimeout is the time for a wait that protects a workload.
func (e *Env) LongTimeout() time.Duration { return max(e.Timeout, minLongTimeout) }

// Until polls pending, which returns what is still awaited, until that is nothing.
// It returns a [TimeoutError] only if its last poll succeeded: not knowing is no verdict.
func (e *Env) Until(ctx context.Context, limit time.Duration, pending func(context.Context) (string, error)) error {
	return e.untilLimit(ctx, func() time.Duration { return limit }, pending)
}

// untilLimit asks for the limit after each poll.
func (e *Env) untilLimit(
	ctx context.Context, limit func() time.Duration, pending func(context.Context) (string, error),
) error {
	start := time.Now()
	var said string
	var saidAt time.Time
	for {
		waiting, err := pending(ctx)
		deadline := start.Add(limit())
		if permanent, ok := errors.AsType[permanentError](err); ok {
			return permanent.error
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && waiting == "":
			return nil
		case IsRefusal(err), err != nil && time.Now().After(deadline):
			return err
		case err != nil:
			waiting = "trying again: " + err.Error()
		case time.Now().After(deadline):
			return &TimeoutError{limit().Round(time.Millisecond), waiting}
		}
		if !wait.Same(waiting, said) {
			e.Progress(waiting)
			said, saidAt = waiting, time.Now()
		} else if time.Since(saidAt) > reminderInterval {
			e.Progress(fmt.Sprintf("%s (giving up in %s)", waiting, time.Until(deadline).Round(time.Second)))
			saidAt = time.Now()
		}
		Sleep(ctx, pollInterval)
	}
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Retry repeats a read and write through conflicts and outages.
func (e *Env) Retry(ctx context.Context, attempt func(context.Context) error) error {
	return e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		return "", RetryOnConflict(func() error { return attempt(ctx) })
	})
}

// RetryOnConflict returns the error of the last attempt. client-go's own can be nil after a context's deadline.
func RetryOnConflict(attempt func() error) (err error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err = attempt()
		return err
	})
	return err
}
