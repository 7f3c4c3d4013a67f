package draining

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// An obstacle is what keeps a pod and its volumes off a node.
type obstacle struct {
	kind  obstacleKind
	words string
	// pv is the one whose node affinity is in the way.
	pv string
}

// obstacleKind orders them as they are tested, the hardest to remove first.
type obstacleKind int

const (
	localObstacle obstacleKind = iota
	affinityObstacle
	selectorObstacle
	notReadyObstacle
	taintObstacle
	driverObstacle
	cordonObstacle
	slotObstacle
)

func (o obstacle) remedy(node string) finding.Advice {
	describe := finding.Kubectl("describe", "node", node)
	switch o.kind {
	case localObstacle:
		return finding.Advice{Text: "The data is on this machine alone. If the machine will not return, first copy " +
			"the data to another volume, or have the application rebuild this replica elsewhere."}
	case affinityObstacle:
		return finding.Advice{
			Text: "Add a node that the PV's node affinity allows, such as one in the same zone. The affinity is under:",
			Run:  finding.Kubectl("describe", "pv", o.pv),
		}
	case selectorObstacle:
		return finding.Advice{Text: "Add or label a node to match the pod's nodeSelector and node affinity, or widen those."}
	case notReadyObstacle:
		return finding.Advice{Text: "Wait until node " + node + " is Ready, or replace it:", Run: describe}
	case taintObstacle:
		return finding.Advice{Text: "Remove the taint from node " + node + ", or let the pod tolerate it:", Run: describe}
	case driverObstacle:
		return finding.Advice{
			Text: "Get the driver's node plugin running on node " + node + ". To see which drivers have registered there:",
			Run:  finding.Kubectl("describe", "csinode", node),
		}
	case cordonObstacle:
		return finding.Advice{Text: "If its own maintenance is over, uncordon:", Run: finding.Kubectl("uncordon", node)}
	default:
		return finding.Advice{Text: "Add a node, or free slots by stopping pods with volumes on node " + node + "."}
	}
}

// rules are the scheduler's tests for the pods of a move, apart from those of resources and of other pods.
type rules struct {
	s       *check.Pass
	pods    []*snapshot.Pod
	chains  []trace.Chain
	drivers []string
}

func rulesOf(s *check.Pass, pods []*snapshot.Pod) rules {
	r := rules{s: s, pods: pods}
	for _, pod := range pods {
		bound := slices.DeleteFunc(lastingChains(s, pod), func(c trace.Chain) bool { return c.PV == nil })
		r.chains = append(r.chains, bound...)
		for _, slot := range slotsOf(s, pod) {
			r.drivers = append(r.drivers, slot.driver)
		}
		for _, volume := range pod.Volumes {
			if pod.Placement.Ephemeral[volume.Name] == snapshot.InlineCSI {
				r.drivers = append(r.drivers, volume.Driver)
			}
		}
	}
	return r
}

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func (r rules) obstacleOn(node *snapshot.Node) (_ obstacle, barred bool) {
	bar := func(kind obstacleKind, format string, args ...any) (obstacle, bool) {
		return obstacle{kind: kind, words: fmt.Sprintf(format, args...)}, true
	}
	labelled := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Placement.Labels}}
	for _, chain := range r.chains {
		local := chain.StaysOn(r.s.Drain.Node)
		switch reached := reaches(chain.PV, labelled); {
		case local && (!reached || chain.PV.Placement.NodeAffinity == nil):
			return bar(localObstacle, "out of reach of PV %s, which is local to %s", chain.Name, r.s.Drain.Node)
		case !reached:
			return obstacle{affinityObstacle, "outside the node affinity of PV " + chain.Name, chain.Name}, true
		}
	}
	for _, pod := range r.pods {
		required := nodeaffinity.NewRequiredNodeAffinity(pod.Placement.NodeSelector, pod.Placement.Affinity)
		if matches, _ := required.Match(labelled); !matches { // a malformed term matches nothing
			return bar(selectorObstacle, "outside the nodeSelector or node affinity of pod %s", pod.Name)
		}
	}
	if node.Ready != "True" || node.Deleting() {
		return bar(notReadyObstacle, "not Ready, or being deleted")
	}
	for _, taint := range node.Placement.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != cordon.Key && !r.tolerate(taint) {
			return bar(taintObstacle, "tainted %s, which the pod does not tolerate", taint.ToString())
		}
	}
	for _, name := range r.drivers {
		if _, registered := trace.Registration(r.s, node.Name, name); !registered && r.s.Listed[snapshot.KindCSINode] {
			return bar(driverObstacle, "driver %s is not registered", name)
		}
	}
	if (node.Unschedulable || slices.ContainsFunc(node.Placement.Taints, isCordon)) && !r.tolerate(cordon) {
		return bar(cordonObstacle, "cordoned")
	}
	return obstacle{}, false
}

func isCordon(taint corev1.Taint) bool { return taint.MatchTaint(&cordon) }

func (r rules) tolerate(taint corev1.Taint) bool {
	const withComparisons = true // a pod can have the operators Lt and Gt only where the scheduler knows them
	return !slices.ContainsFunc(r.pods, func(pod *snapshot.Pod) bool {
		return !scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Placement.Tolerations, &taint, withComparisons)
	})
}

// topologyLabels place an old PV that has no node affinity. Each is the name that a node has for it today.
var topologyLabels = map[string]string{
	corev1.LabelTopologyZone:            corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion:          corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

func reaches(pv *snapshot.PV, node *corev1.Node) bool {
	for label, today := range topologyLabels {
		allowed, has := pv.Placement.Labels[label], cmp.Or(node.Labels[label], node.Labels[today])
		// A regional disk lists its zones as a__b.
		if allowed != "" && has != "" && !slices.Contains(strings.Split(allowed, "__"), has) {
			return false
		}
	}
	if pv.Placement.NodeAffinity == nil {
		return true
	}
	matches, _ := scheduling.MatchNodeSelectorTerms(node, pv.Placement.NodeAffinity) // a malformed term matches nothing
	return matches
}
