package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/text/invocation"
	"github.com/unmoor/unmoor/teardown"
)

// report adds to an applied plan's outcome what the user can do next.
func (r *fixRun) report(f finding.Finding, o repair.Outcome) {
	if f.Plan.Rollout().Name != "" {
		r.reportRollout(f, o)
		return
	}
	switch o.Result {
	case repair.Done:
		o.Reason = "every step is done, and verified."
		if back := workloadsOf(f.Plan); len(back) > 0 {
			// A workload that is scaled to nothing has no pod to be Ready.
			o.Reason = "every step is done, and no pod of " + strings.Join(back, ", ") + " is left waiting."
		}
		if at := slices.IndexFunc(f.Plan, step.Is[step.TaintNode]); at >= 0 {
			node := f.Plan[at].Target.Node
			o.Reason += fmt.Sprintf(" The taint stays on %s. Once the machine has been restarted, this checks it and removes the taint:", node.Name)
			o.Next = []string{r.Settings.CommandLine(finding.Unmoor(slices.Concat([]string{"fix", node.Arg()}, r.Settings.HelperFlags())...))}
		}
	case repair.Refused:
		o.Reason = strings.TrimSuffix(o.Reason, ".") + ". " + cmp.Or(o.Kept,
			"Nothing was changed") + ". To see how things stand:"
		o.Next = []string{r.again("doctor")}
	case repair.Failed:
		if o.Kept != "" {
			o.Reason = strings.TrimSuffix(o.Reason, ".") + ". " + o.Kept
		}
		o.Reason = strings.TrimSuffix(o.Reason, ".") + ". To carry on:"
		o.Next = []string{r.fixAgain(f.Plan, r.flags.yes)}
	default:
	}
	r.result.Record(r.out, o)
}

// workloadsOf names each workload that the plan waits for.
func workloadsOf(plan finding.Plan) (names []string) {
	for _, planned := range plan {
		workload := planned.Target.Workload
		if name := workload.Arg() + " in " + workload.Namespace; workload.Name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *fixRun) reportRollout(f finding.Finding, o repair.Outcome) {
	h := f.Plan[0].RevisionSwitch
	target := []string{"-n", h.Deployment.Namespace, h.Deployment.Arg()}
	allow := []string{"--allow", string(finding.Disruptive)}
	fix := slices.Concat([]string{"fix"}, target, allow)
	undo := slices.Concat(fix, []string{"--undo"})
	switch o.Result {
	case repair.Done:
		o.Reason = fmt.Sprintf("%s is Ready, on revision %s.", h.Deployment.Arg(), h.To.Name)
	case repair.RolledBack:
		o.Reason += ". Helm or a GitOps tool still has the failed revision: fix or revert it there."
		o.Next = []string{r.Settings.CommandLine(finding.Kubectl("-n", h.To.Namespace, "describe", h.To.Arg()))}
	case repair.Refused:
		o.Reason += ". No running pod was touched. Once that is put right, run:"
		o.Next = []string{r.fixAgain(f.Plan, r.flags.yes)}
		if o.Action == (step.CheckRollback{}).Spec().Action {
			o.Reason = strings.TrimSuffix(o.Reason, ":") + " the first of these. The second goes ahead without a rollback:"
			o.Next = append(o.Next, o.Next[0]+" --no-rollback")
		}
	case repair.Partial:
		o.Reason += ". Replicas on different nodes cannot share this volume: scale to one, or give each its own. To roll back:"
		o.Next = []string{r.Settings.CommandLine(finding.Unmoor(undo...))}
	case repair.Failed:
		if o.StillStarting {
			o.Reason += ". The first command keeps waiting. The second rolls back now, even in the middle of a migration:"
		} else {
			o.Reason += ". To carry on, or to roll back:"
		}
		carryOn := slices.Concat(fix, r.manner())
		if len(r.scope.Targets) > 1 {
			carryOn = slices.Concat([]string{"fix"}, r.outlastingScope(f).Args(), allow, r.manner())
		}
		if r.flags.yes {
			carryOn, undo = append(carryOn, "--yes"), append(undo, "--yes")
		}
		o.Next = []string{r.Settings.CommandLine(finding.Unmoor(carryOn...)), r.Settings.CommandLine(finding.Unmoor(undo...))}
	case repair.Cleared, repair.Planned:
	}
	if o.Kept != "" && (o.Result == repair.Done || o.Result == repair.RolledBack) {
		o.Reason += " " + o.Kept
	}
	r.result.Record(r.out, o)
}

func (r *fixRun) conclude(f finding.Finding, result repair.Result, reason string, next ...string) {
	r.result.Record(r.out, repair.Outcome{Cause: f.Cause, Subject: f.Subject, Result: result, Reason: reason, Next: next})
}

// again returns a command line for the same part of the same cluster.
func (r *fixRun) again(command string, flags ...string) string {
	if r.flags.local {
		return r.againHere(command, flags)
	}
	flags = append(flags, r.Settings.Helper...)
	if command == "doctor" { // it moves no files
		if at := slices.Index(flags, "--quarantine"); at >= 0 {
			flags = slices.Delete(flags, at, at+2)
		}
	}
	return r.Settings.CommandLine(finding.Unmoor(r.arguments(command, flags...)...))
}

func (r *fixRun) againHere(command string, flags []string) string {
	args := append([]string{"fix", "--local"}, flags...)
	if command == "doctor" {
		args = []string{"scan"}
	} else if quarantine := r.flags.nodes.Quarantine; quarantine != teardown.DefaultQuarantine {
		args = append(args, "--quarantine", quarantine)
	}
	for _, root := range r.flags.roots {
		args = append(args, "--kubelet-root", root)
	}
	return invocation.OnNode(args...)
}

// fixAgain returns the command that has every permission which the plan needs.
func (r *fixRun) fixAgain(plan finding.Plan, yes bool) string {
	var flags []string
	if r.flags.undo {
		flags = append(flags, "--undo")
	}
	if risks := plan.Needs(nil); len(risks) > 0 {
		flags = append(flags, "--allow", join(risks, ","))
	}
	if fences := plan.Fences(); len(fences) > 0 && r.flags.fence.Command != "" {
		flags = append(flags, "--fence-command", r.flags.fence.Command)
		if r.flags.fence.CommandTimeout != defaultFenceTimeout {
			flags = append(flags, "--fence-timeout", r.flags.fence.CommandTimeout.String())
		}
	} else if len(fences) > 0 {
		flags = append(flags, "--fenced", join(fences, ","))
	}
	if len(r.flags.released) > 0 {
		flags = append(flags, "--released", join(r.flags.released, ","))
	}
	flags = append(flags, r.manner()...)
	if yes {
		flags = append(flags, "--yes")
	}
	return r.again("fix", flags...)
}

// manner returns the flags that say how long a repair waits, and what it may risk.
func (r *fixRun) manner() []string {
	var flags []string
	if r.flags.timeoutGiven {
		flags = append(flags, "--timeout", r.flags.timeout.String())
	}
	if r.flags.noRollback {
		flags = append(flags, "--no-rollback")
	}
	return flags
}
