package repair

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// Policy decides whether a plan may run. The command line and the operator give it different settings.
type Policy struct {
	// Allow lists the risks that may be taken.
	Allow []finding.Risk
	// NoRollback leaves a revision that does not start in place.
	NoRollback bool
	// Unattended is true if no person reads the plan first. Then even a safe plan must be allowed,
	// and a step that needs a person's judgement is denied.
	Unattended bool
	// Namespaces selects those in which an unattended repair may run. See [Policy.CheckOptOuts].
	Namespaces labels.Selector
}

// A Denial is why a plan does not run.
type Denial struct {
	// Reason is one of the reasons of a VolumeIncident, and Message is for a person.
	Reason, Message string
	// Transient is true if it may be gone in seconds. RetryAfter says when it will be, if that is known.
	Transient  bool
	RetryAfter time.Duration
}

// Deny returns a denial that lasts until something changes.
func Deny(reason, format string, args ...any) *Denial {
	return &Denial{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// DenyForNow returns a transient denial.
func DenyForNow(reason, format string, args ...any) *Denial {
	denial := Deny(reason, format, args...)
	denial.Transient = true
	return denial
}

// Adjust fits the plans of a diagnosis to the policy. unreached are the live nodes that could not be inspected.
func (p Policy) Adjust(findings []finding.Finding, unreached []string) {
	for i := range findings {
		f := &findings[i]
		if p.NoRollback {
			f.Plan = f.Plan.WithoutFallback()
		}
		// A slow cloud gives many such plans at once, which would use up the rate of the repairs that are needed.
		if p.Unattended && len(f.Plan) == 1 && step.Is[step.AwaitWorkload](f.Plan[0]) && f.Outlook != finding.Act {
			f.Plan = nil
		}
		// A person can weigh what was not seen.
		if p.Unattended && f.NeedsNodes && len(unreached) > 0 {
			f.Plan, f.Obstacle = nil, check.SomeNodes(unreached)+" could not be looked at."
		}
	}
}

// Check returns why a plan may not run, or nil. mayFence reports whether there is a way to learn that a node is off.
func (p Policy) Check(plan finding.Plan, mayFence func(node string) bool) *Denial {
	missing, unfenced := p.missingRisks(plan), slices.DeleteFunc(plan.Fences(), mayFence)
	switch {
	case p.Unattended && len(p.Allow) == 0:
		return Deny(v1alpha1.ReasonObserveOnly, "Healing is off: heal.allow is empty.")
	case len(missing) > 0 && p.Unattended:
		return Deny(v1alpha1.ReasonNotAllowed, "The plan is %s, which heal.allow does not list.", missing[0])
	case len(unfenced) > 0 && p.Unattended:
		return Deny(v1alpha1.ReasonNoFenceCheck, "No fence check is configured, so nothing can show that the machine is off.")
	case len(unfenced) > 0: // before any other flag, since the command that is printed next has --fenced
		return Deny(v1alpha1.ReasonNoFenceCheck,
			"this plan needs --fenced %s or --fence-command. A node that is only cut off "+
				"looks just like this, and still writes. Nothing was changed. Once you have seen that the machine is off:",
			unfenced[0])
	case len(missing) > 0:
		return Deny(v1alpha1.ReasonNotAllowed, "this plan needs --allow %s. Nothing was changed.", strings.Join(missing, ","))
	case p.Unattended:
		return needsAPerson(plan)
	}
	return nil
}

func (p Policy) missingRisks(plan finding.Plan) (missing []string) {
	needs := plan.Needs(nil)
	switch {
	case !p.Unattended:
	case len(plan.Fences()) > 0:
		needs = append(needs, finding.Disruptive) // a failover stops pods
	case len(needs) == 0 && !step.SpecOf(plan[0]).Finishes:
		needs = append(needs, finding.Safe)
	}
	for _, risk := range needs {
		if !slices.Contains(p.Allow, risk) {
			missing = append(missing, string(risk))
		}
	}
	return missing
}

func needsAPerson(plan finding.Plan) *Denial {
	if at := slices.IndexFunc(plan, func(s finding.Step) bool { return s.TakesDisk }); at >= 0 {
		return Deny(v1alpha1.ReasonNeedsAPerson, "This driver may take the disk from a machine that is using it, "+
			"so this step waits for a person: %s", plan[at].Summary)
	}
	if at := slices.IndexFunc(plan, func(s finding.Step) bool { return s.Irreversible }); at >= 0 {
		return DenyForNow(v1alpha1.ReasonNeedsAPerson, "This step cannot be undone, so it waits for a person, "+
			"or for Kubernetes to delete the pod: %s", plan[at].Summary)
	}
	return nil
}
