// Package finding describes what is wrong and what would repair it, as plain data.
package finding

import (
	"cmp"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Severity says how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Confidence says how well the evidence supports the cause.
type Confidence string

// The confidences, strongest first.
const (
	Certain  Confidence = "certain"
	Likely   Confidence = "likely"
	Possible Confidence = "possible"
)

// Outlook says what will end the trouble.
type Outlook string

// The outlooks.
const (
	Restore Outlook = "restore" // data is gone
	Act     Outlook = "act"
	Upgrade Outlook = "upgrade" // a known bug
	Collect Outlook = "collect" // more evidence is needed
	Wait    Outlook = "wait"
)

// Link is one part of a volume's way to a container.
type Link string

// The links, from the PVC to the container.
const (
	LinkPVC          Link = "claim"
	LinkPV           Link = "volume"
	LinkAttachment   Link = "attachment"
	LinkDevice       Link = "device"
	LinkStagingMount Link = "staging-mount"
	LinkPodMount     Link = "pod-mount"
	LinkContainer    Link = "container"
	// LinkUnknown is for evidence that does not show which link it is.
	LinkUnknown Link = "unknown"
)

// InControlPlane reports whether controllers make the link, before the node has any part.
func (l Link) InControlPlane() bool { return l == LinkPVC || l == LinkPV || l == LinkAttachment }

// Finding is one problem.
type Finding struct {
	Cause      string       `json:"cause"`
	Severity   Severity     `json:"severity"`
	Confidence Confidence   `json:"confidence"`
	Outlook    Outlook      `json:"outlook"`
	Subject    snapshot.Ref `json:"subject"`
	Summary    string       `json:"summary"`
	Evidence   []Evidence   `json:"evidence"`
	Plan       Plan         `json:"plan"`

	// Location is the place in a manifest, for a finding of lint.
	Location *snapshot.Location `json:"location,omitempty"`
	// Reaches lists each object that a mistake in a manifest affects, if that is more than one, or one in several ways.
	Reaches []Place `json:"reaches,omitempty"`
	// ManagedBy names what applies the subject, for a finding of lint --live.
	ManagedBy string `json:"managedBy,omitempty"`
	// SuggestedFix is set if an edit of the manifest's strategy would end the trouble.
	SuggestedFix *SuggestedFix `json:"-"`
	// Patch is for any other finding of lint, if one change to the object at Location ends it.
	Patch *Patch `json:"-"`
	// MayClear says what would end the trouble with no repair, if anything: "the server returns".
	MayClear string `json:"-"`
	// OnHost is true if a check of a node's state found it.
	OnHost bool `json:"-"`
	// NeedsNodes is true if the API state shows it, and a plan needs the nodes to be inspected.
	NeedsNodes bool `json:"-"`
	// Node is the one that its case is about, if any.
	Node string `json:"-"`
	// Variant says which form a cause takes, if it has several and the evidence shows which.
	Variant string `json:"variant,omitempty"`
	// Count is how many times the trouble showed, if more than once.
	Count int `json:"count,omitempty"`
	// Related are the other things that this trouble involves.
	Related []snapshot.Ref `json:"related,omitempty"`
	// Link is where the way from PVC to container breaks.
	Link  Link   `json:"link,omitempty"`
	Chain *Chain `json:"chain,omitempty"`
	Why   string `json:"why"`
	// Waiting is set on a live cluster, if the cloud is at work for the finding's pod or something is backing off.
	Waiting Waiting `json:"waiting,omitzero"`
	// Fix is the unmoor command that carries out the plan, or a rescue.
	Fix string `json:"fix,omitempty"`
	// Obstacle says why there is no plan, for a cause that usually has one.
	Obstacle string   `json:"obstacle,omitempty"`
	Advice   []Advice `json:"advice,omitempty"`
	// Prevent is the lasting change that keeps the trouble from coming back.
	Prevent []Advice `json:"prevent,omitempty"`
	// Avoid is the tempting fix that loses data.
	Avoid string `json:"avoid"`
	// FixedIn is the release that fixes a known bug.
	FixedIn string `json:"fixedIn,omitempty"`
	// Harming is true if data is being damaged for as long as this lasts.
	Harming bool `json:"harming,omitempty"`
	// DataAtRisk is true of a deleted PVC whose disk may be deleted once its pods stop.
	DataAtRisk bool `json:"dataAtRisk,omitempty"`
	// First is what must come before the plan and the advice, which could otherwise lose data.
	First *Advice `json:"first,omitempty"`
}

// Place is an object that a mistake reaches.
type Place struct {
	Object snapshot.Ref `json:"object"`
	// An object in a manifest has a Location, and one in a cluster has ManagedBy.
	Location     *snapshot.Location `json:"location,omitempty"`
	ManagedBy    string             `json:"managedBy,omitempty"`
	SuggestedFix *SuggestedFix      `json:"-"`
}

// SuggestedFixes returns the edit for each object that the finding reaches.
func (f *Finding) SuggestedFixes() (all []*SuggestedFix) {
	if len(f.Reaches) == 0 && f.SuggestedFix != nil {
		return []*SuggestedFix{f.SuggestedFix}
	}
	for _, place := range f.Reaches {
		if place.SuggestedFix != nil {
			all = append(all, place.SuggestedFix)
		}
	}
	return all
}

// SuggestedFix names a workload whose old pods have to stop before its new ones start.
type SuggestedFix struct {
	// Workload has the namespace as it is written, which may be none.
	Workload   snapshot.Ref
	APIVersion string
	// At is where the object's mapping begins.
	At snapshot.Location
	// MaxUnavailable is the value that lets every old pod stop: "1" or "100%".
	MaxUnavailable string
	// Obstacle says why the file must not be edited there, and what to change instead.
	Obstacle string
}

// Evidence is a quoted line, or a statement of an object's state.
type Evidence struct {
	Source string `json:"source"`
	Text   string `json:"text"`
	// Count is how often the line was seen, if more than once.
	Count int `json:"count,omitempty"`
	// When is when the line was last seen, or the state began. Documents carry it as a [When].
	When snapshot.LogTime `json:"-"`
}

// Advice is something for a person to do. unmoor never runs it.
type Advice struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
	// Run is a command that no template can give. It is added to Commands.
	Run Command `json:"-" yaml:"-"`
	// Kinds are those of the volumes that it is for, if not all.
	Kinds []string `json:"-"`
	// OnNode leaves it out of a finding in which the node has no part.
	OnNode bool `json:"-" yaml:"onNode"`
	// Manifest is YAML to merge into the workload's own.
	Manifest string `json:"manifest,omitempty"`
}

// Chain is a volume's way to its pods, with one branch for each pod.
type Chain struct {
	// Links lead from the PVC to the volume.
	Links    []string `json:"links"`
	Branches []Branch `json:"branches"`
}

// Branch is the part of a chain that is on one node.
type Branch struct {
	Node       string `json:"node"`
	Attachment string `json:"attachment"`
	Pod        string `json:"pod"`
	Status     string `json:"status"`
	Note       string `json:"note,omitempty"`
	Broken     bool   `json:"broken"`
}

// Involved returns the subject and everything related to it.
func (f *Finding) Involved() []snapshot.Ref {
	return append([]snapshot.Ref{f.Subject}, f.Related...)
}

// Compare puts the finding most worth acting on first.
func Compare(a, b Finding) int {
	return cmp.Or(
		byRank(a.DataAtRisk, b.DataAtRisk, true, false),
		byRank(a.Harming, b.Harming, true, false),
		byRank(a.Severity, b.Severity, Error, Warning),
		byRank(a.Outlook.urgency(), b.Outlook.urgency(), Restore, Act, Collect, Wait),
		a.Confidence.Compare(b.Confidence),
	)
}

// Compare puts the stronger confidence first.
func (c Confidence) Compare(other Confidence) int {
	return byRank(c, other, Certain, Likely, Possible)
}

// urgency counts an upgrade as one more way to act.
func (o Outlook) urgency() Outlook {
	if o == Upgrade {
		return Act
	}
	return o
}

func byRank[T comparable](a, b T, order ...T) int {
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}
