package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// diagnosisOf also says what a later look, or one at the nodes, would add.
func (s *session) diagnosisOf(seen examine.Result) check.Diagnosis {
	diagnosis := seen.Diagnose()
	if len(diagnosis.Findings) == 0 {
		diagnosis.Unseen = append(diagnosis.Unseen, tooEarly(seen.Pass)...)
	}
	if s.Nodes == nil {
		diagnosis.Unseen = append(diagnosis.Unseen, s.uninspected(seen.Pass, diagnosis.Findings)...)
	}
	return diagnosis
}

// tooEarly names a pod that would look no different yet if it were stuck: of several, the last to be due.
func tooEarly(pass *check.Pass) []string {
	var latest time.Time
	var what string
	reach := pass.Reach()
	for _, pod := range pass.Pods.All() {
		since, state := pod.Since, "starting"
		if pod.Deleting() {
			since, state = pod.Deleted, "terminating"
		} else if !pod.Starting() {
			continue
		}
		if young, _ := pass.Stuck(since); young.Recheck.After(latest) && len(pod.Volumes) > 0 && reach.Covers([]snapshot.Ref{pod.Ref}) {
			latest, what = young.Recheck, fmt.Sprintf("pod %s/%s is stuck: it is %s", pod.Namespace, pod.Name, state)
		}
	}
	if what == "" {
		return nil
	}
	return []string{fmt.Sprintf("whether %s, and it is too early to tell. Look again in %s", what, latest.Sub(pass.Now).Round(time.Second))}
}

// uninspected names the nodes that would tell more or make a repair possible, and the command that inspects them.
func (s *session) uninspected(pass *check.Pass, findings []finding.Finding) []string {
	var names []string
	for _, f := range findings {
		mayRepair := f.NeedsNodes && f.Outlook == finding.Act && f.Fix == "" && f.Obstacle == ""
		if (f.Outlook == finding.Collect || mayRepair) && f.Node != "" && !slices.Contains(names, f.Node) {
			names = append(names, f.Node)
		}
	}
	if len(names) == 0 {
		if !s.wantsNodes {
			return nil
		}
		names = examine.ChainNodes(s.scope, pass)
	}
	args, image := s.arguments("doctor", "--carrier-image", "busybox"), "any image that has a shell"
	if runtime.GOOS != "linux" {
		args, image = s.arguments("doctor", "--image", "IMAGE"), "its own image"
	}
	who, command := "To have it look, run:", s.Settings.CommandLine(finding.Unmoor(args...))
	// Who may not read the nodes can hardly start a privileged pod, and their credentials are of no use to who can.
	if len(names) > 0 && pass.Nodes.Len() == 0 && !pass.Listed[snapshot.KindNode] {
		who, command = "That takes cluster-wide RBAC permissions, so ask a cluster admin to run:", s.Settings.Program.Command(args...)
	}
	return []string{fmt.Sprintf("the mounts and disks of %s, which fix must see to repair anything there. sudo unmoor scan shows them on the node. "+
		"From here, unmoor needs a short-lived privileged pod of %s. %s %s", cmp.Or(check.SomeNodes(names), "the nodes"), image, who, command)}
}
