package unmounting

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/mount"
)

// letGo returns the steps that follow once the pods have been stopped or cut loose.
func letGo(s *check.Pass, f trace.Filesystem, tenants []trace.PodOnNode, stopping bool) finding.Plan {
	var releases, waits, comebacks finding.Plan
	for _, t := range tenants {
		own, awaits := f.Of(t.UID), ""
		if stopping || own[0].InUse {
			awaits = fmt.Sprintf("pod %s is still stopping", t.Name())
		}
		releases = append(releases, own.Release(s, awaits)...)
		waits = slices.Concat(waits, finishDeletion(s, t), planning.AwaitGone(s, t, ""))
		comebacks = append(comebacks, planning.AwaitFreed(s, trace.ChainOfPV(s, own[0].Volume), t.Pod)...)
	}
	return planning.Distinct(slices.Concat(releases, waits, comebacks))
}

// finishDeletion is for a pod whose successor needs its name, once the kubelet's back-off may have grown long.
func finishDeletion(s *check.Pass, t trace.PodOnNode) finding.Plan {
	const worthIt = 10 * time.Second
	if t.State != trace.PodPastGrace || t.Pod.Owner.Kind != snapshot.KindStatefulSet || len(t.Pod.Finalizers) > 0 ||
		s.Now.Sub(t.Pod.Deleted) < worthIt {
		return nil
	}
	return finding.Plan{step.New(step.FinishDeletion{Node: trace.HostObject(s), Pod: t.Object()}, finding.Step{
		Summary: fmt.Sprintf("If the kubelet is backing off, force-delete pod %s, but only once its containers "+
			"have ended and all its volumes are unmounted.", t.Name()),
		// A force-delete that was pasted would come with none of the step's checks.
		ByHand: finding.Kubectl(planning.InNamespace(t.Pod.Ref, "wait", "--for=delete", t.Pod.Arg())...),
	})}
}

// planAbort cuts a hung connection, if every pod that it serves has been deleted and has had its time.
func planAbort(s *check.Pass, m *snapshot.Mount, c *check.Match) {
	if !trace.InCluster(s) || !trace.IsFUSE(m) {
		return
	}
	all := trace.FilesystemOf(s, m.Device)
	tenants := all.Pods(s)
	abort := step.AbortConnection{Node: trace.HostObject(s), Path: all[0].Point, Device: m.Device}
	var names, standings []string
	for _, t := range tenants {
		if !t.Terminated() {
			standings = append(standings, t.WhyNotTerminated())
		}
		abort.PodUIDs, names = append(abort.PodUIDs, t.UID), append(names, "pod "+t.Name())
	}
	if len(standings) > 0 {
		const enough = 3
		c.Obstacle = "An abort would cut off every pod on this connection. " + strings.Join(standings[:min(len(standings),
			enough)], " ")
		c.Advice = []finding.Advice{reviveServer, {
			Text: "Failing that, cordon the node so that no new pod joins the connection, and delete the pods that use it. " +
				"Once their grace periods are over, this aborts it, and drops the writes that it has not stored:",
			Run: planning.FixOf(trace.HostObject(s).Ref, slices.Concat([]string{"--allow", string(finding.Lossy)}, s.Helper)...),
		}}
		return
	}
	if len(tenants) == 0 {
		if c.Obstacle = planning.StagingWanted(s, m); c.Obstacle != "" {
			return
		}
		tenants, names = []trace.PodOnNode{{}}, []string{"no pod"}
	}
	var device mount.Device
	_ = device.UnmarshalText([]byte(m.Device)) // the node wrote it
	connection := fusectl.Number(device)
	plan := finding.Plan{step.New(abort, finding.Step{
		Summary: fmt.Sprintf("On %s, make sure that the daemon of FUSE connection %s is hung and not slow, and abort the connection. "+
			"Writes that the daemon has not stored are lost. It serves %s.", s.Host.Name, connection, strings.Join(names, ", ")),
		ByHand: finding.WriteOnNode("1", fusectl.Dir+"/"+connection+"/abort"),
	})}
	if len(abort.PodUIDs) == 0 {
		plan = append(plan, all.Release(s, "the connection is still open")...)
	} else {
		plan = append(plan, letGo(s, all, tenants, true)...)
	}
	planning.Offer(s, c, planning.TargetOf(s, tenants[0]), plan)
}

// planForDead unmounts a dead FUSE mount whose pod is on its way out, and first evicts a pod that is not.
func planForDead(s *check.Pass, m *snapshot.Mount, c *check.Match) {
	if !trace.InCluster(s) || !trace.IsFUSE(m) {
		return
	}
	all := trace.FilesystemOf(s, m.Device)
	tenants := all.Pods(s)
	if len(tenants) == 0 {
		if c.Obstacle = planning.StagingWanted(s, m); c.Obstacle == "" {
			planning.Offer(s, c, trace.HostObject(s).Ref, all.Release(s, ""))
		}
		return
	}
	t := tenants[0]
	if m.PodUID != "" {
		t = trace.PodOnNodeOf(s, m.PodUID)
	}
	switch {
	case t.Ended() || t.State == trace.PodInGrace:
		c.Key += " " + t.UID // it needs no permission that the others do
		planning.Offer(s, c, planning.TargetOf(s, t), letGo(s, all, []trace.PodOnNode{t}, false))
	case t.State == trace.PodWanted:
		planEviction(s, all, slices.DeleteFunc(tenants, func(t trace.PodOnNode) bool {
			return t.State != trace.PodWanted || t.Ended()
		}), c)
	default:
		c.Obstacle = t.WhyNotTerminated()
	}
}

// planEviction is for pods that have a connection of their own. [planning.Restage] plans for those on a staging mount.
func planEviction(s *check.Pass, all trace.Filesystem, tenants []trace.PodOnNode, c *check.Match) {
	var plan finding.Plan
	for _, t := range tenants {
		if c.Obstacle = planning.WhyNotEvict(s, t.Pod); c.Obstacle != "" {
			return
		}
		plan = append(plan, planning.Evict(s, t.Pod, all[0], false))
	}
	planning.Offer(s, c, planning.WorkloadOf(s, tenants[0].Pod), append(plan, letGo(s, all, tenants, true)...))
}
