// Package step holds the steps of a repair: one type in one file for each. A cause plans a step with [New],
// which does no I/O. Only the loop in package repair has an [Env] with which to run it.
// docs/development/repair-engine.md says how to add one.
package step

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/teardown"
)

// A Step declares what it is. It also implements [Change], [Verifier] or both.
type Step interface {
	// Spec must work on the zero value too, for the fields that do not depend on the step's objects.
	Spec() Spec
}

// Spec is all that is known of a step without running it.
type Spec struct {
	// Action is the step's name in JSON. Target or RevisionSwitch shows its objects there.
	Action         finding.Action
	Target         finding.Target
	RevisionSwitch finding.RevisionSwitch
	// Risk is the usual risk. A cause may raise it.
	Risk  finding.Risk
	Where Place
	RBAC  []Permission
	// Repairs are the rows of --preflight that need the step.
	Repairs []Repair
	Lock    Lock
	Guard   Guard
	// Progress is printed before a [Change] acts, and Event is the reason of the Event that it leaves.
	Progress, Event string

	// Waits is true if the step only waits, so that another repair may work on the same volume meanwhile.
	Waits bool
	// Probes is true if it only proves something, and gives no result but an error. Such steps may run side by side.
	Probes bool
	// Finishes is true if it only ends what a riskier step began, and so need not be allowed by itself.
	Finishes bool
	// RollsBack is true if it must go ahead even after an opt-out, since the workload may be down.
	RollsBack bool
	// Undoes is true if it takes back what the plan set only for its own sake. If the plan fails or is interrupted
	// before it, Act is called all the same, with no diagnosis.
	Undoes bool
	// ForRollback is true if it is left out of a plan that has no rollback.
	ForRollback bool
	// Optional is true if it only saves time, with one write that cannot race. It takes no lock, and the plan goes on
	// if it fails, as for lack of an RBAC permission.
	Optional bool
	// Protects is true if it can only make data safer. It takes no lock, which could delay it or need more RBAC.
	Protects bool
	// OwnDeadline is true if Act sets its own deadlines, in place of [WriteLimit].
	OwnDeadline bool
}

// Place is where a step runs.
type Place int

// The places.
const (
	// InCluster needs only the API server.
	InCluster Place = iota
	// InClusterSeeingNode writes to the API server, on evidence from a node.
	InClusterSeeingNode
	// OnNode changes nothing but its node.
	OnNode
	// OnStoppedNode does so where the kubelet is not running, and so neither is an agent.
	OnStoppedNode
	// Anywhere only reads.
	Anywhere
)

// NeedsNode reports whether the node has to be reached.
func (p Place) NeedsNode() bool { return p != InCluster && p != Anywhere }

// AgentMay reports whether a node's agent has the RBAC permissions to run the step.
func (p Place) AgentMay() bool { return p == OnNode || p == Anywhere }

// Lock is what two runs must not repair at once. The zero value needs no lock.
type Lock struct {
	Object snapshot.Ref
	// Part narrows a node's lock, so that a slow repair does not hold up the node's other volumes.
	Part string
	// Of the parts that a plan's steps name, the first of the highest Rank is locked.
	// So the steps that come last rank highest, and a plan keeps its lock as its steps get done.
	Rank int
}

// Guard says how the loop diagnoses again before the step.
type Guard struct {
	// Subject is the object whose chain is diagnosed.
	Subject snapshot.Ref
	// VolumeAttachment names one to read before the diagnosis: see [Attempt].
	VolumeAttachment string
	// Prompts is true if the attacher is prompted while the step awaits an answer about that VolumeAttachment.
	Prompts bool
	// APIOnly is true if the diagnosis need not inspect any node.
	APIOnly bool
	// MayClear is true if a subject with no finding left ends the plan as cleared, and not as refused.
	MayClear bool
	// Certain is true if the step waits while the finding is only possible.
	Certain bool
	// LongTimeout is true if a short --timeout must not cut the diagnosis short, since the workload may be down.
	LongTimeout bool
	// Rechecks is how often a diagnosis without the step is repeated, once an earlier step has changed something.
	Rechecks int
}

// A Change is a step that changes something.
type Change interface {
	Step
	// Done is the postcondition. If it holds, the step does not act.
	Done(*check.Pass) bool
	// Act makes one try. After an error that is neither a refusal nor permanent, the loop diagnoses and calls it again.
	Act(context.Context, *Env, Attempt) (Result, error)
}

// A Verifier waits for the effect of its Act or, if it has none, for what the plan needs next.
type Verifier interface {
	Verify(context.Context, *Env, Attempt) (Result, error)
}

// A Preparer is a change with slow work to do once, before its first try. It returns the change to go on with.
type Preparer interface {
	Prepare(context.Context, *Env) (Change, error)
}

// A FollowUp is a change that may act though the diagnosis no longer plans it, as earlier steps have ended the finding.
type FollowUp interface {
	MayFollowUp(Attempt) bool
}

// A Reverter is a change whose refusal calls for the undoing of the steps before it.
type Reverter interface {
	// Revert returns the step that does so, which passes the same guard as any other.
	Revert(refusal error) finding.Step
	// Unreverted says what stays if that step is refused too.
	Unreverted(context.Context, *Env) string
}

// A Toucher is a step that affects objects beyond those that it names. Their opt-out stops it too.
type Toucher interface {
	Touches(*check.Pass) []snapshot.Ref
}

// A Stopper is a step that stops pods without an eviction, so that the API server checks no PodDisruptionBudget.
type Stopper interface {
	Stops(context.Context, *Env) ([]corev1.Pod, error)
}

// Attempt is what the loop knows when it calls a step. Verify gets that of the last Act.
type Attempt struct {
	Planned finding.Step
	// Pass is the diagnosis that has just passed the guard. A rollback after a failure has none.
	Pass *check.Pass
	// VolumeAttachment was read before Pass, so a write that requires its version fails if it has changed since.
	VolumeAttachment *storagev1.VolumeAttachment
	// PlanChanged is true if the plan has changed something by now.
	PlanChanged bool
	// HasRollback is true if the plan has a rollback, and Repeated if that was called off and the step runs again.
	HasRollback, Repeated bool
	// AwaitedPVCs are all those that the plan waits for.
	AwaitedPVCs []snapshot.Ref
	// Run takes an optional step through the loop, in the middle of a wait. It returns false if that was skipped.
	Run func(context.Context, finding.Step) bool
}

// Result is how an Act or a Verify ended. Changed, Kept, Quarantined and LostWrites count even beside an error.
type Result struct {
	Status Status
	// Reason explains any status but OK and AlreadyDone.
	Reason  string
	Changed bool
	// Kept says what was left in place that a person should know of.
	Kept        string
	Quarantined []teardown.Move
	// LostWrites has the mount points of the disks that failed their flush.
	LostWrites []string
	// Event, if set, takes the place of [Spec.Event], with Reason for its message.
	Event string
}

// Status is the kind of a [Result].
type Status int

// The statuses.
const (
	OK Status = iota
	// AlreadyDone means that the postcondition came about without the step.
	AlreadyDone
	// Cleared means that there is nothing left to repair.
	Cleared
	// Waiting has the loop try Act again. Busy does so for a short time, and is then a refusal.
	Waiting
	Busy
	// Partial means that the workload serves, with fewer pods than it should.
	Partial
	// StillStarting means that the time ran out on a workload that has not failed.
	StillStarting
	// Broken means that the workload has failed. Only this calls for the rollback.
	Broken
)

// New returns a step of a plan. planned has what the cause knows: the summary, the command, and any risk but the usual.
func New(s Step, planned finding.Step) finding.Step {
	spec := s.Spec()
	planned.Op, planned.Action, planned.Target, planned.RevisionSwitch = s, spec.Action, spec.Target, spec.RevisionSwitch
	planned.Risk, planned.ForFallback = cmp.Or(planned.Risk, spec.Risk), spec.ForRollback
	return planned
}

// SpecOf returns the spec of a step that [New] has made.
func SpecOf(planned finding.Step) Spec { return planned.Op.(Step).Spec() }

// Is reports whether a step of a plan is of the type S.
func Is[S Step](planned finding.Step) bool {
	_, is := planned.Op.(S)
	return is
}

// wrote is the result of an Act that ends in one write.
func wrote(err error) (Result, error) { return Result{Changed: err == nil}, err }
