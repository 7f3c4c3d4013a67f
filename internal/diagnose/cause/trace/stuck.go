package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Lasted words the time since then as kubectl does. A dump's clock may be
// behind, so there it is a lower bound.
func Lasted(s *check.Pass, since time.Time) string {
	if s.Live {
		return duration.HumanDuration(max(s.Now.Sub(since), 0))
	}
	return "at least " + duration.HumanDuration(s.Now.Sub(since))
}

// NoVolumeYet is the scheduler's refusal of a pod whose PVC is not bound.
var NoVolumeYet = NewSchedulerRefusal(
	`has unbound (?:immediate )?PersistentVolumeClaims|PersistentVolumeClaim (?:"\S+" )?is not bound|`+
		`find available persistent volumes to bind|VolumeBindingNoMatch|`+
		`(?:nodes are available:|FailedScheduling).{0,120}persistentvolumeclaims? "\S+" not found|`+
		`^persistentvolumeclaim "\S+" not found|VolumeBinding"?: binding volumes:`,
	"{pod} cannot be scheduled, because a PVC of its has no volume")

// PendingPVC says why a PVC has no PV.
func PendingPVC(s *check.Pass, pvc *snapshot.PVC) check.Result {
	if pvc.Phase != "Pending" || pvc.Deleting() || BeingRescued(s, pvc.Ref) {
		return check.Result{}
	}
	chain, class := ChainOfPVC(s, pvc), s.Classes.Get("", pvc.Class)
	waiters := chain.Waiters()
	refused := slices.ContainsFunc(waiters, func(pod *snapshot.Pod) bool { _, refused := NoVolumeYet.Of(pod); return refused })
	classMissing := class == nil && pvc.Class != "" && s.Listed[snapshot.KindStorageClass]
	immediate := pvc.Class == "" || class != nil && !class.WaitsForPod
	// The scheduler binds a pod only after its PVCs, so one that has a node was given it by nodeName.
	placed := slices.ContainsFunc(waiters, func(pod *snapshot.Pod) bool { return pod.Node != "" })
	if !refused && !placed && !classMissing && !immediate && pvc.Provisioner == "" && pvc.SelectedNode == "" {
		return check.Result{} // it may be waiting for its first pod, as designed
	}
	since := pvc.Created
	if !immediate && len(waiters) > 0 && waiters[0].Since.After(since) {
		since = waiters[0].Since
	}
	found := check.Match{About: snapshot.About{Object: pvc.Ref}, Key: "class " + pvc.Class}
	found.Fields = map[string]string{"pvc": pvc.Name, "class": pvc.Class, "provisioner": pvc.Provisioner}
	found.Confidence = finding.Certain
	found.Evidence = []finding.Evidence{StateAt(pvc.Source, pvc.Created, "PVC %s is Pending, with class %s", pvc.Ref, cmp.Or(pvc.Class, "(none)"))}
	because := func(format string, args ...any) {
		found.Evidence[0].Text += ", and " + fmt.Sprintf(format, args...)
	}
	switch {
	case pvc.PV != "":
		because("asks for PV %s", pvc.PV)
		found.Summary = "PVC {pvc} asks for volume " + pvc.PV + ", which is missing, taken or does not match"
	case classMissing:
		because("there is no such StorageClass")
		found.Summary = "PVC {pvc} asks for class {class}, which does not exist"
	case pvc.Class == "":
		found.Summary = "PVC {pvc} has no class, and no free volume matches it"
	case pvc.Provisioner != "":
		because("waits for external provisioner %q", pvc.Provisioner)
		found.Confidence, found.Summary = finding.Likely, "PVC {pvc} waits for {provisioner} to make its volume"
	case placed && !immediate:
		because("its pod got a node without the scheduler")
		found.Summary = "PVC {pvc} waits for the scheduler, which its pod has skipped"
	default:
		found.Summary = "PVC {pvc} has no volume"
	}
	if len(waiters) == 0 && s.Listed[snapshot.KindPod] {
		found.Severity = finding.Warning
	} else if len(waiters) > 0 {
		found.About.PodUID = waiters[0].UID // so that a PVC which holds up a pod leads the finding
	}
	OfferRescue(s, &found, pvc.Ref)
	chain.Name = ""
	chain.Draw(&found, "unbound")
	return OnceStuck(s, since, found)
}

const (
	// ForceDetachAfter is how long the controller waits for a node that is not Ready to unmount.
	ForceDetachAfter = 6 * time.Minute
	// SlowBackend is how long a healthy cloud may take to attach, detach or delete a disk.
	SlowBackend = 2 * time.Minute
)

// Clockless reports whether the input is an object or two, pasted by someone
// who finds them wrong. Their own newest time then says nothing of the present.
func Clockless(s *check.Pass) bool {
	storage := s.PVCs.Len() + s.PVs.Len() + s.Attachments.Len()
	return !s.Live && s.Nodes.Len()+s.Leases.Len() == 0 && (s.Pods.Len() == 0 && storage <= 3 || s.Pods.Len() == 1 && storage == 0)
}

// OnceStuck gives the match once its state has lasted long enough, and gives it
// as a possibility where nothing tells how long that has been.
func OnceStuck(s *check.Pass, since time.Time, found check.Match) check.Result {
	young, stuck := s.Stuck(since)
	switch {
	case stuck:
		return check.Found(found)
	case !Clockless(s):
		return young
	}
	found.Confidence = finding.Possible
	return check.Result{Matches: []check.Match{found}, Unseen: []string{"how long this has lasted, since the input has no clock"}}
}

// UnlessListed weakens a result that rests on the absence of an object, if its kind was not listed whole.
func UnlessListed(s *check.Pass, kind snapshot.Kind, v check.Result) check.Result {
	if s.Listed[kind] || len(v.Matches) == 0 {
		return v
	}
	for i := range v.Matches {
		if c := &v.Matches[i]; c.Confidence == finding.Certain {
			c.Confidence = finding.Likely
		} else {
			c.Confidence = finding.Possible
		}
	}
	v.Unseen = append(v.Unseen, "whether the input has every "+string(kind)+": one that it lacks may still exist")
	return v
}

// HasObjects reports whether there is state to go by, and not only messages.
func HasObjects(s *check.Pass) bool {
	return s.Pods.Len()+s.PVCs.Len()+s.PVs.Len()+s.Attachments.Len() > 0
}

// IsExcerpt reports whether the text is short enough for all of it to be about
// one trouble. Only then may lines that share no name be read together.
func IsExcerpt(s *check.Pass) bool {
	const most = 200
	return len(s.Messages) <= most
}

// BorneOut rejects a message that the objects show to be over, or too young to
// judge, and otherwise draws its volume's chain with link as the broken one.
func BorneOut(link string) func(*check.Pass, *check.Match) bool {
	return func(s *check.Pass, c *check.Match) bool {
		chain := ChainOfPV(s, c.About.Volume)
		if pod := s.Pods.Get(c.About.Pod.Namespace, c.About.Pod.Name); pod != nil {
			chain = chain.Only(pod) // the others have messages of their own
		}
		if a := s.Attachments.Get("", c.About.Object.Name); a != nil && c.About.Object.Kind == snapshot.KindVolumeAttachment {
			since := a.Created
			if a.Deleting() {
				since = a.Deleted
			}
			if _, stuck := s.Stuck(since); !stuck && !Clockless(s) || a.Attached && !a.Deleting() {
				return false
			}
		} else if len(chain.Users) > 0 && len(chain.Waiters()) == 0 && c.About.Pod.Name == "" {
			return false
		}
		if chain.PVC != nil || chain.PV != nil {
			chain.Draw(c, link)
		}
		return true
	}
}

// LaterLine reports whether a named line that came after the match's message is about the same thing.
func LaterLine(s *check.Pass, c *check.Match, lineName string) bool {
	later := func(m *snapshot.Message) bool { return !c.Message.Last.After(m.Last) }
	// A line that names nothing gets the benefit of the doubt.
	if c.About.Table+c.About.Volume+c.About.Object.Name == "" {
		return slices.ContainsFunc(s.ContextLines(lineName), later)
	}
	laterWith := func(field, value string, fits func(*snapshot.Message) bool) bool {
		return value != "" && slices.ContainsFunc(s.ContextLinesWith(lineName, field, value), fits)
	}
	sameObject := func(m *snapshot.Message) bool { return m.Object.MayBe(c.About.Object) && later(m) }
	return laterWith("table", c.About.Table, later) || laterWith("volume", c.About.Volume, later) ||
		laterWith("object", c.About.Object.Name, sameObject)
}

// FollowedBy reports whether a named line came after the match's message, with the same value in a field.
func FollowedBy(s *check.Pass, c *check.Match, lineName, field string) bool {
	return slices.ContainsFunc(s.ContextLinesWith(lineName, field, c.Fields[field]), func(m *snapshot.Message) bool {
		return m.Last.After(c.Message.Last)
	})
}

// FieldNear reports whether a description has the named line within a few lines of the match's message.
func FieldNear(s *check.Pass, c *check.Match, lineName string, lines int) bool {
	for offset := -lines; offset <= lines; offset++ {
		if len(s.ContextLinesNear(lineName, c.Message.Last, offset)) > 0 {
			return true
		}
	}
	return false
}

var operationFailure = regexp.MustCompile(`Failed(?:Mount|Attach|Map)|Volume\.\w+ failed|Unable to (?:attach|mount)`)

// MountFails reports whether an excerpt shows a pod's volume failing. A status
// that was pasted beside that is its background, and not the complaint.
func MountFails(s *check.Pass) bool {
	return IsExcerpt(s) && slices.ContainsFunc(s.Messages, func(m *snapshot.Message) bool {
		return len(m.Quotes) > 0 && operationFailure.MatchString(m.Quotes[0].Text)
	})
}

// Refined gives each signature the summary and refinement that it lacks.
func Refined(summary string, refine func(*check.Pass, *check.Match) bool, signatures ...check.Signature) []check.Signature {
	for i := range signatures {
		signature := &signatures[i]
		if signature.Summary == "" {
			signature.Summary = summary
		}
		if signature.Refine == nil {
			signature.Refine = refine
		}
	}
	return signatures
}
