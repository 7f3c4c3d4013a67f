package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/internal/sys/worker"
	"github.com/unmoor/unmoor/internal/text/safetext"
	"github.com/unmoor/unmoor/teardown"
)

// silenceLimit is the backstop for a worker that is stuck outside its own watchdog.
const silenceLimit = 2 * watchdog.Timeout

type request struct {
	Local  Local
	Action finding.Action
	Risk   finding.Risk
	Target finding.Target
}

// A message is empty for as long as the worker is making progress.
type message struct {
	Report  *Report
	Refusal *RefusedError
}

var job = worker.Job[request, message]{Name: "step", Work: work}

func init() { job.Serve() }

// Do implements [Access]. If a step fails halfway, the report says what it had done.
func (l Local) Do(ctx context.Context, step finding.Step) (Report, error) {
	if os.Geteuid() != 0 {
		return Report{}, fmt.Errorf("%s needs root: %w", step.Action, os.ErrPermission)
	}
	l, err := l.settled()
	if err != nil {
		return Report{}, err
	}
	if step.Action == AbortConnection {
		l.HungAfter = l.silenceOwed(ctx, step.Target.Device)
	}
	var report Report
	var refusal *RefusedError
	err = job.Run(ctx, request{l, step.Action, step.Risk, step.Target}, silenceLimit, func(m message) {
		if refusal = cmp.Or(m.Refusal, refusal); m.Report != nil {
			report.Changed = report.Changed || m.Report.Changed
			report.Quarantined = append(report.Quarantined, m.Report.Quarantined...)
			report.LostWrites = append(report.LostWrites, m.Report.LostWrites...)
		}
	})
	switch {
	case refusal != nil:
		return report, refusal
	case err != nil:
		return report, fmt.Errorf("%s at %s: %w", safetext.Line(string(step.Action)), safetext.Line(step.Target.Path), err)
	}
	return report, nil
}

// settled fills in the defaults, and makes the paths fit for a worker, which runs in another directory.
func (l Local) settled() (Local, error) {
	l.HungAfter = cmp.Or(l.HungAfter, defaultHungAfter)
	paths := append(slices.Clone(l.Roots), cmp.Or(l.Quarantine, teardown.DefaultQuarantine))
	for i := range paths {
		var err error
		if paths[i], err = fspath.Absolute(paths[i]); err != nil {
			return l, err
		}
	}
	l.Roots, l.Quarantine = paths[:len(l.Roots)], paths[len(l.Roots)]
	return l, nil
}

// A run is one step, inside the worker.
type run struct {
	Local
	finding.Target
	risk finding.Risk
	// ctx never ends: the caller cancels a worker by killing it.
	ctx   context.Context
	watch *watchdog.Watchdog
	send  func(message)

	// point is the mount point that Path is, or whose record it is, and place what that says of itself.
	point string
	place kubelet.Place
	// stopped is true if it is known that no kubelet uses the root.
	stopped bool
}

func work(req request, send func(message)) error {
	r := &run{Local: req.Local, Target: req.Target, risk: req.Risk, ctx: context.Background(), send: send}
	r.watch = worker.KeepAlive(func() { send(message{}) })
	err := r.do(req.Action)
	if refusal, refused := errors.AsType[*RefusedError](err); refused {
		send(message{Refusal: refusal})
	}
	return err
}

// A handler is the node's part of a step. fits says whether the step applies to such a path at all.
type handler struct {
	fits func(*run) bool
	act  func(*run) error
}

var handlers = map[finding.Action]handler{}

// declare adds an action, from the file that has its code. Call it for a variable: a worker starts in init.
func declare(action finding.Action, fits func(*run) bool, act func(*run) error) finding.Action {
	handlers[action] = handler{fits, act}
	return action
}

// Actions returns what [Local.Do] can carry out, in order.
func Actions() []finding.Action { return slices.Sorted(maps.Keys(handlers)) }

func (r *run) do(action finding.Action) error {
	h, known := handlers[action]
	if !known {
		return refuse("the unmoor on the node has no step %q: use the same version there as here", action)
	}
	// Every call below keeps a deadline of its own, or is made under watch.
	defer r.watch.Excuse()()
	if err := r.checkPath(action, func() bool { return h.fits(r) }); err != nil {
		return err
	}
	return h.act(r)
}

// changed tells the caller at once, so that it knows even if the rest fails.
func (r *run) changed(moves ...teardown.Move) {
	r.send(message{Report: &Report{Changed: true, Quarantined: moves}})
}

func refuse(format string, args ...any) error { return refusal(false, format, args...) }

func refusal(passing bool, format string, args ...any) error {
	return &RefusedError{Reason: safetext.Line(fmt.Sprintf(format, args...)), Retryable: passing}
}
