package planning

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Losers are all the pods that lose their unstored writes to one step.
type Losers []trace.PodOnNode

// UIDs are in order, so that two diagnoses plan the same step.
func (pods Losers) UIDs() (uids []string) {
	for _, t := range pods {
		uids = append(uids, t.UID)
	}
	slices.Sort(uids)
	return uids
}

// String names every pod, however many.
func (pods Losers) String() string {
	var names []string
	for _, t := range pods {
		names = append(names, t.Name())
	}
	slices.Sort(names)
	switch last := len(names) - 1; last {
	case -1:
		return "no pod"
	case 0:
		return "pod " + names[0]
	default:
		return "pods " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

// AwaitGone waits for the kubelet to finish with each pod. Their replacements need the storage, and are not waited for.
func (pods Losers) AwaitGone(s *check.Pass) (plan finding.Plan) {
	for _, t := range pods {
		plan = append(plan, AwaitGone(s, t, "")...)
	}
	return plan
}

// StandInTheWay reports whether any of the pods is not deleted, or has yet to have its time. It then gives the match
// an obstacle, which starts with the name of the remedy, and after its best advice the commands that clear the way.
func (pods Losers) StandInTheWay(s *check.Pass, c *check.Match, remedy string) bool {
	const enough = 3
	var reasons []string
	toDelete := map[string][]string{}
	for _, t := range pods {
		if !t.Terminated() {
			reasons = append(reasons, t.WhyNotTerminated())
		}
		if t.State == trace.PodWanted {
			toDelete[t.Pod.Namespace] = append(toDelete[t.Pod.Namespace], t.Pod.Arg())
		}
	}
	if len(reasons) == 0 {
		return false
	}
	c.Obstacle = fmt.Sprintf("%s would fail the reads and writes of %s, so it is only for pods that are deleted. %s",
		remedy, pods, strings.Join(reasons[:min(len(reasons), enough)], " "))
	c.Advice = c.Advice[:1:1]

	// The commands are also the refusal's next step, in place of the same fix again.
	var commands []finding.Command
	if len(toDelete) > 0 {
		if node := s.Nodes.Get("", s.Host.Name); node == nil || !node.Unschedulable {
			commands = append(commands, finding.Kubectl("cordon", s.Host.Name))
			c.Obstacle += " The cordon keeps their replacements off the node: uncordon it afterwards."
		}
		for _, namespace := range slices.Sorted(maps.Keys(toDelete)) {
			slices.Sort(toDelete[namespace])
			commands = append(commands,
				finding.Kubectl(slices.Concat([]string{"-n", namespace, "delete", "--wait=false"}, toDelete[namespace])...))
		}
		c.FixWith = inTurn(commands)
		c.Advice = append(c.Advice, finding.Advice{
			Text: "Failing that, delete the pods. " + GoesWithADeletedPod, Run: c.FixWith,
		})
	}
	fix := FixOf(trace.HostObject(s).Ref, slices.Concat([]string{"--allow", string(finding.Lossy)}, s.Helper)...)
	c.Advice = append(c.Advice, finding.Advice{
		Text: "Once all their grace periods are over, this frees them, and gives up the writes that are not stored:",
		Run:  fix,
	})
	return true
}

// Target is the narrowest name by which fix finds their trouble again.
func (pods Losers) Target(s *check.Pass) snapshot.Ref {
	if len(pods) == 0 {
		return trace.HostObject(s).Ref
	}
	return TargetOf(s, pods[0])
}

func inTurn(commands []finding.Command) finding.Command {
	if len(commands) == 1 {
		return commands[0]
	}
	return commands[0].And(inTurn(commands[1:]))
}

// UnmountLossy returns the commands that release the mounts in turn. Only a pod on several filesystems goes by its
// directory, and first: a process that waits for two of them ends only if both fail at once.
func (pods Losers) UnmountLossy(mounts trace.Filesystem) finding.Command {
	flags := []string{"--allow", string(finding.Lossy)}
	for _, uid := range pods.UIDs() {
		flags = append(flags, "--force-pod", uid)
	}
	var podDirs, points []string
	for _, m := range mounts {
		onAnother := func(other *snapshot.Mount) bool { return other.Device != m.Device }
		if m.PodUID == "" || !slices.ContainsFunc(mounts.Of(m.PodUID), onAnother) {
			points = append(points, m.Point)
		} else if !slices.Contains(podDirs, m.PodDir()) {
			podDirs = append(podDirs, m.PodDir())
		}
	}
	var commands []finding.Command
	for _, dir := range append(podDirs, points...) {
		commands = append(commands, finding.UnmoorOnNode(append([]string{"unmount", dir}, flags...)...))
	}
	return inTurn(commands)
}

// Entangled returns the mounts of the device, and of each failing filesystem that a pod ties to it. A process
// that waits for two of them ends only if both fail at once. The order is the same from whichever it starts.
func Entangled(s *check.Pass, device string, failing func(*snapshot.Mount) bool) (all trace.Filesystem) {
	devices, pods := map[string]bool{device: true}, map[string]bool{}
	for known := 0; known < len(devices)+len(pods); {
		known = len(devices) + len(pods)
		for _, m := range s.Host.Mounts {
			if m.PodUID != "" && (devices[m.Device] || pods[m.PodUID] && failing(m)) {
				devices[m.Device], pods[m.PodUID] = true, true
			}
		}
	}
	for _, device := range slices.Sorted(maps.Keys(devices)) {
		all = append(all, trace.FilesystemOf(s, device)...)
	}
	return all
}
