package repair

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	pollInterval = 250 * time.Millisecond
	// reminderInterval is the longest that a wait goes without a word.
	reminderInterval = 30 * time.Second
	// minPatience is the least time given to the steps that protect a workload.
	// A short --timeout means "give up early", never "leave it down".
	minPatience = 3 * time.Minute
)

// timeoutError is a wait that ran out, and what it was last waiting for.
type timeoutError struct {
	after   time.Duration
	waiting string
}

func (e *timeoutError) Error() string { return fmt.Sprintf("after %s, %s", e.after, e.waiting) }

func isLate(err error) bool {
	_, late := errors.AsType[*timeoutError](err)
	return late
}

// permanentError ends a wait. Any other error, such as an API server that is
// restarting, is tried again until the deadline.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// until polls pending, which returns what is still awaited, until that is nothing.
// It returns a [timeoutError] only if its last look succeeded: not knowing is no verdict.
func (r *Runner) until(ctx context.Context, limit time.Duration, pending func(context.Context) (string, error)) error {
	deadline := time.Now().Add(limit)
	var said string
	var saidAt time.Time
	for {
		waiting, err := pending(ctx)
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
			return &timeoutError{limit, waiting}
		}
		if waiting != said {
			r.Progress(waiting)
			said, saidAt = waiting, time.Now()
		} else if time.Since(saidAt) > reminderInterval {
			r.Progress(fmt.Sprintf("%s (%s left)", waiting, time.Until(deadline).Round(time.Second)))
			saidAt = time.Now()
		}
		sleep(ctx, pollInterval)
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (r *Runner) patience() time.Duration { return max(r.Timeout, minPatience) }
