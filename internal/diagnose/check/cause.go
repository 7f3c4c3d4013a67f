// Package check runs causes over a snapshot and turns what they find into
// findings. It does no I/O and reads no clock.
package check

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// Cause is one reason why volumes get stuck, and everything known about it.
//
// Its texts and commands may name {pod}, {namespace}, {volume}, {node}, {uid}
// and any field that a signature or check supplies.
type Cause struct {
	ID string
	// Title says in one line what the cause is.
	Title string
	Why   string
	// Advice is what to do now, and Prevent what keeps it from coming back.
	Advice, Prevent []finding.Advice
	// Avoid is the tempting fix that loses data.
	Avoid    string
	Severity finding.Severity
	Outlook  finding.Outlook
	// Harming marks a cause that damages data for as long as it lasts, and so comes before all others.
	Harming bool

	// Link is where the chain breaks, if that is not the usual link of the Stage.
	Link finding.Link

	// Supersedes lists the more general causes that this one explains.
	Supersedes []string
	// SupersedesOnNode is like Supersedes, for matches that were seen on a node and so name their pods and volumes for sure.
	SupersedesOnNode []string
	// Fallback marks a cause that yields to any other about the same pod.
	Fallback bool
	// ExplainsNoFallback marks a cause that a Fallback does not yield to, since the two can be so at once.
	ExplainsNoFallback bool
	// NeedsNodes marks a cause that shows in the cluster's objects, and whose plan rests on a look at nodes.
	NeedsNodes bool
	// InDriverLog marks a cause that the driver's log says more of. Its advice gains the command for that log.
	InDriverLog bool
	// StopsDrain marks a cause that is also looked for before a drain, where it is always an error.
	StopsDrain bool

	// Stage is the step that fails, so that its later success cancels a message.
	Stage      Stage
	Signatures []Signature
	// AdviceRules fit the texts to a driver or an error. The first of the highest rank counts.
	AdviceRules []*AdviceRule

	// Each check looks at one subject. A cause sets those that it needs.
	Pod        func(*Pass, *snapshot.Pod) Result
	Deployment func(*Pass, *snapshot.Deployment) Result
	PVC        func(*Pass, *snapshot.PVC) Result
	PV         func(*Pass, *snapshot.PV) Result
	Attachment func(*Pass, *snapshot.VolumeAttachment) Result
	Node       func(*Pass, *snapshot.Node) Result
	CSINode    func(*Pass, *snapshot.CSINode) Result
	Longhorn   func(*Pass, *snapshot.LonghornVolume) Result
	Host       func(*Pass, *snapshot.Host) Result
	Kubelet    func(*Pass, *snapshot.Kubelet) Result
	Mount      func(*Pass, *snapshot.Mount) Result
	PodDir     func(*Pass, *snapshot.PodDir) Result
	PodRow     func(*Pass, *snapshot.PodRow) Result
	// These are run only when a drain is asked about.
	BeforeDrain, AfterDrain func(*Pass, *snapshot.Drain) Result
	// These look at manifests.
	Workload      func(*Pass, *snapshot.Workload) Result
	DeclaredClass func(*Pass, *snapshot.DeclaredClass) Result
}

// Signature recognises one kind of message. Its regular expressions ignore
// case, and see a whole log entry on one line with quotes and escapes undone.
type Signature struct {
	// Pattern's named groups become fields.
	Pattern string
	// With must match somewhere in the entry too, and Without must not.
	With, Without string
	// Late, if set, adds to those three when the catalog is built. The drivers' profiles are not read before then.
	Late func(*Signature)

	// These take the place of the cause's.
	Summary, Why, Avoid string
	Advice, Prevent     []finding.Advice
	Outlook             finding.Outlook
	Confidence          finding.Confidence
	Rank                Rank
	// Driver is the one whose wording it is, if only one's.
	Driver string
	// Stage overrides the cause's.
	Stage Stage
	// Refine adds what other facts show, or rejects the match.
	Refine func(*Pass, *Match) bool

	// LastResort marks words that healthy systems log too: see [Pass.lastResorts].
	LastResort bool
	// ContextOnly names a signature that is no trouble by itself: see [Pass.ContextLines].
	ContextOnly string
}

// allSignatures returns the signatures with their late parts.
func (c *Cause) allSignatures() []Signature {
	all := slices.Clone(c.Signatures)
	for i := range all {
		if all[i].Late != nil {
			all[i].Late(&all[i])
		}
	}
	return all
}

// Match is one trouble as a check sees it. Whatever it leaves empty comes from its cause.
type Match struct {
	finding.Finding
	// FixWith becomes the finding's Fix.
	FixWith finding.Command
	About   snapshot.About
	Fields  map[string]string
	// Key joins the matches of a cause that are one trouble. Without one, those
	// that share a pod or volume are joined.
	Key string
	// Message is set if a signature found the match.
	Message *snapshot.Message
	// Kind is that of the volume, for a check that knows better than the driver's profile.
	Kind driver.Kind
	// rank is that of the signature.
	rank Rank
	// crowds are more related pods, in lists that other matches have too.
	crowds    [][]*snapshot.Pod
	ifLeading []func(*Match)
}

// Relate adds pods to Related. Thousands of matches may pass the same list, which is then read once for them all.
func (c *Match) Relate(pods []*snapshot.Pod) {
	const few = 16
	for _, pod := range pods[:min(len(pods), few)] {
		c.Related = append(c.Related, pod.Ref)
	}
	if len(pods) > few {
		c.crowds = append(c.crowds, pods[few:])
	}
}

// IfLeading puts off work on what a finding takes only from its first match: its texts, chain and plan.
func (c *Match) IfLeading(finish func(*Match)) { c.ifLeading = append(c.ifLeading, finish) }

// Result is what a check makes of one subject.
type Result struct {
	Matches []Match
	// Recheck is when a state that is too young to judge will count as stuck.
	Recheck time.Time
	Unseen  []string
	// NodesToInspect names the nodes whose own state would settle a match, beyond those in its chain. It may hold [EveryNode].
	NodesToInspect []string
}

// EveryNode stands for all the nodes of the cluster.
const EveryNode = "*"

// Found returns the result that there is this one trouble.
func Found(c Match) Result { return Result{Matches: []Match{c}} }

// Cite turns quoted lines into evidence.
func Cite(quotes ...snapshot.Quote) []finding.Evidence {
	var evidence []finding.Evidence
	for _, quote := range quotes {
		if quote.Text != "" {
			evidence = append(evidence, finding.Evidence{Source: quote.Source, Text: quote.Text})
		}
	}
	return evidence
}
