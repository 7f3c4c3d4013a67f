package teardown

import (
	"cmp"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/multipath"
	"github.com/unmoor/unmoor/mount"
)

// confront probes the blockers, and refuses for them and for the other obstacles. If
// force is allowed and would clear them all, it uses force and returns errForced: no
// writes are given up for a run that would be refused anyway.
func (e *engine) confront(s *mountState, blockers []blocker, others []Obstacle, timeout time.Duration) error {
	if len(blockers) == 0 {
		return refuse(others...)
	}
	mayForce := e.Lossy && e.Apply && len(others) == 0
	var aborts fusectl.Connections
	var abortsErr error
	if mayForce {
		// Before the probe: a connection's number is reused at once, its open file is not.
		if aborts, abortsErr = e.openConnections(blockers); abortsErr == nil {
			defer aborts.Close()
		}
	}
	proven := e.examine(s, blockers, timeout, mayForce)
	blockers = slices.DeleteFunc(blockers, blocker.hasRecovered)
	if mayForce && len(proven) > 0 {
		// Who uses a connection may have changed while the probe waited.
		fresh, err := e.look()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(proven, func(b blocker) bool { return !fresh.stillHas(b.Mount) }) {
			return errForced // nothing was, but it needs another look
		}
		s = fresh
	}
	verdicts, err := e.judge(s, blockers)
	if err != nil {
		return err
	}
	obstacles := e.describe(s, blockers, verdicts)
	if !mayForce || len(proven) == 0 || !allForcible(obstacles) {
		return refuse(append(obstacles, others...)...)
	}
	if abortsErr != nil {
		return abortsErr
	}
	return cmp.Or(e.force(s, proven, verdicts, aborts), errForced)
}

// examine fills in the blockers' health, and returns those that are dead, or were silent
// for a full probe.
func (e *engine) examine(s *mountState, blockers []blocker, timeout time.Duration, mayForce bool) (proven []blocker) {
	began := time.Now()
	var ask []mount.Mount
	for _, b := range blockers {
		if b.health == mount.Hung {
			proven = append(proven, b)
		} else if b.IsServed() {
			ask = append(ask, b.Mount)
		}
		if e.ended[b.Device] {
			timeout = briefProbe // force did not help, and the refusal is due
		}
	}
	answers, _ := e.probe(ask, timeout) // without it, a hung mount is still rightly called busy
	reports := map[int]mount.Report{}
	for i, report := range answers {
		reports[ask[i].ID] = report
		if h := report.Health; h == mount.Dead || h == mount.Hung && timeout == fullProbe {
			proven = append(proven, blocker{Mount: ask[i], health: h})
		}
	}
	for i, b := range blockers {
		if report, asked := reports[b.ID]; asked {
			blockers[i].health, blockers[i].stalled = report.Health, report.Stalled
		}
	}
	deadline := began.Add(timeout)
	if mayForce && timeout == fullProbe {
		deadline = time.Now().Add(multipath.PathlessFor)
	}
	if pathless := e.awaitPaths(s, blockers, deadline); timeout == fullProbe {
		proven = append(proven, pathless...)
	}
	return proven
}

func (s *mountState) stillHas(m mount.Mount) bool {
	now := s.ByID[m.ID]
	return now.Device == m.Device && now.Point == m.Point && s.inTree(now)
}

// describe returns an obstacle for each blocker, and says which of them force would clear.
func (e *engine) describe(s *mountState, blockers []blocker, verdicts map[mount.Device]*verdict) []Obstacle {
	loops := blockdev.Loops()
	var obstacles []Obstacle
	for _, b := range blockers {
		o := Obstacle{Reason: Busy, Path: s.pathOfMount(b.Mount), Holders: b.holders}
		v := verdicts[b.Device]
		switch {
		case b.queueing != nil:
			o.Reason, o.Detail, o.Related, o.Pods = Stalled, b.queueing.Mapped, v.related(), v.pods
			o.Forcible = v.allows()
		case b.health == mount.Hung:
			o.Reason, o.Related, o.Pods = Hung, v.related(), v.pods
			o.Forcible = v.allows() && (b.IsFUSE() || b.IsNFS()) && !e.ended[b.Device]
			if e.ended[b.Device] {
				o.Detail = forceFailed
			}
		case b.health == mount.Dead:
			o.Forcible = v.allows() && isPlainFUSE(b.Mount) && !e.ended[b.Device]
		case b.slow:
			o.Detail = "its server is slow"
		case len(b.holders) == 0:
			o.Related = blockdev.LoopBeneath(loops, b.Point)
		}
		obstacles = append(obstacles, o)
	}
	return withoutSymptoms(obstacles, verdicts)
}

// withoutSymptoms leaves out the working mounts that are busy only with processes which were killed, and which
// cannot exit because of a mount that does not work. A pod with two volumes holds both until then.
func withoutSymptoms(obstacles []Obstacle, verdicts map[mount.Device]*verdict) []Obstacle {
	stuck := map[int]bool{}
	for _, v := range verdicts {
		for _, h := range v.killed {
			stuck[h.PID] = true
		}
	}
	causes := slices.DeleteFunc(slices.Clone(obstacles), func(o Obstacle) bool {
		return o.Reason == Busy && !o.Forcible && len(o.Holders) > 0 &&
			!slices.ContainsFunc(o.Holders, func(h mount.Holder) bool { return !stuck[h.PID] })
	})
	if !slices.ContainsFunc(causes, func(o Obstacle) bool { return o.Reason != Busy }) {
		return obstacles
	}
	return causes
}
