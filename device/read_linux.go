package device

import (
	"context"
	"errors"

	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/internal/sys/worker"
)

var errStalled = errors.New("it did not answer")

// A surveyReport with no machine only says that the worker lives.
type surveyReport struct{ Machine *Machine }

var surveyJob = worker.Job[tree, surveyReport]{Name: "disks", Work: func(t tree, send func(surveyReport)) error {
	// Every step of a survey has a deadline of its own.
	defer worker.KeepAlive(func() { send(surveyReport{}) }).Excuse()()
	m, err := t.survey(t.listBlocks)
	send(surveyReport{m})
	return err
}}

func init() { surveyJob.Serve() }

// read uses a worker for a copy too, which may be on a mount that hangs.
func read(ctx context.Context, t tree) (*Machine, error) {
	var m *Machine
	err := surveyJob.Run(ctx, t, 2*watchdog.Timeout, func(r surveyReport) {
		if r.Machine != nil {
			m = r.Machine
		}
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// withWatchdog runs work, and leaves it behind if it stalls.
func withWatchdog[T any](work func() (T, error)) (T, error) {
	result, err := watchdog.Get(new(watchdog.Watchdog), 0, func(func()) (T, error) { return work() })
	if errors.Is(err, watchdog.ErrStuck) {
		err = errStalled
	}
	return result, err
}
