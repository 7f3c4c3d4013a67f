package cli

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/repair/step"
)

const (
	// leastPause is the pause between two looks at a small cluster.
	leastPause = 5 * time.Second
	// nodePause is the least pause between looks that start privileged pods.
	nodePause = 5 * time.Minute
	// watchRate is how many bytes a second a watch may read, on average.
	watchRate = 512 << 10
	// idleShare is how many times longer than a look its pause is, which spares a server that is slow.
	idleShare = 4
	// mostRetryPause bounds the growing pause after looks that failed.
	mostRetryPause = 30 * time.Second
)

func bindWatch(flags *pflag.FlagSet, watching *bool) {
	flags.BoolVarP(watching, "watch", "w", false, "keep looking, and print what changes, until Ctrl-C")
}

// watch looks again and again, and shows each look that succeeded. It ends when it is interrupted, when show fails,
// or if the first look does: a later failure is an outage, and is waited out.
//
// It lists, and opens no watch on the API server, since what is stuck changes with time alone.
func watch[T any](
	ctx context.Context, a *app, s *session, look func(context.Context) (T, error), show func(T) error,
) error {
	say := a.printer(a.Err).Progress
	failures, trouble := 0, ""
	for first := true; ; first = false {
		start, before := time.Now(), s.Cluster.BytesRead()
		seen, err := look(ctx)
		pause := pauseAfter(time.Since(start), s.Cluster.BytesRead()-before, s.Nodes != nil)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && first:
			return err
		case err != nil:
			if err.Error() != trouble {
				say(err.Error() + ". What is shown may be out of date. Still trying")
			}
			failures, trouble = failures+1, err.Error()
			pause = max(pause, min(time.Duration(failures)*leastPause, mostRetryPause))
		default:
			if failures > 0 {
				say("the cluster can be read again")
			}
			failures, trouble = 0, ""
			if err := show(seen); err != nil {
				return err
			}
			if first && pause > time.Minute {
				say("to spare the cluster, the next look is in " + pause.Round(time.Second).String())
			}
		}
		step.Sleep(ctx, pause)
	}
}

// pauseAfter grows with what a look cost the cluster.
func pauseAfter(took time.Duration, bytes int64, helperPods bool) time.Duration {
	pause := max(leastPause, idleShare*took, time.Duration(bytes/watchRate)*time.Second)
	if helperPods {
		return max(pause, nodePause)
	}
	return pause
}
