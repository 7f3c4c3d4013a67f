package draining

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var noDestination = &check.Cause{
	ID: "drain-no-destination",
	BeforeDrain: func(s *check.Pass, _ *snapshot.Drain) (result check.Result) {
		result.Matches = hostPaths(s)
		if !s.Listed[snapshot.KindNode] {
			return result
		}
		var placeable, stranded []*move
		for _, m := range movesOf(s) {
			if m.survey(s); len(m.open) == 0 {
				stranded = append(stranded, m)
			} else {
				placeable = append(placeable, m)
			}
		}
		result.Matches = append(result.Matches, describeAll(s, append(stranded, withoutSlots(s, placeable)...))...)
		return result
	},
}

// describeAll has the moves that meet the same obstacles joined, since one remedy serves them all.
func describeAll(s *check.Pass, stranded []*move) (matches []check.Match) {
	pods := map[string]int{}
	for _, m := range stranded {
		found := m.describe(s)
		found.Key = fmt.Sprint(found.Evidence)
		matches, pods[found.Key] = append(matches, found), pods[found.Key]+len(m.pods)
	}
	for i := range matches {
		if more := pods[matches[i].Key] - 1; more > 0 {
			matches[i].Summary += fmt.Sprintf(" (and %d more)", more)
		}
	}
	return matches
}

// A move is pods that have to go to one node, because they share a ReadWriteOnce volume. Most are one pod.
type move struct {
	pods  []*snapshot.Pod
	slots []slot
	// open are the nodes that could take them if they have the slots, and barred has the others.
	open   []string
	barred map[obstacle][]string
}

func movesOf(s *check.Pass) (moves []*move) {
	unplaced := moving(s)
	for len(unplaced) > 0 {
		m := &move{pods: []*snapshot.Pod{unplaced[0]}, barred: map[obstacle][]string{}}
		unplaced = unplaced[1:]
		for i := 0; i < len(m.pods); i++ { // the list grows
			for _, chain := range lastingChains(s, m.pods[i]) {
				modes, _ := chain.ModesAndDriver()
				for _, user := range chain.Users {
					if at := slices.Index(unplaced, user); at >= 0 && modes.OneNode() {
						m.pods, unplaced = append(m.pods, user), slices.Delete(unplaced, at, at+1)
					}
				}
			}
		}
		moves = append(moves, m)
	}
	return moves
}

// survey sorts the other nodes into open and barred.
func (m *move) survey(s *check.Pass) {
	rules := rulesOf(s, m.pods)
	for _, node := range s.Nodes.All() {
		if node.Name == s.Drain.Node {
			continue
		}
		if in, barred := rules.obstacleOn(node); barred {
			m.barred[in] = append(m.barred[in], node.Name)
		} else {
			m.open = append(m.open, node.Name)
		}
	}
}

// describe lists the obstacles with that of the nodes which came closest first.
func (m *move) describe(s *check.Pass) check.Match {
	pod := m.pods[0]
	found := check.Match{About: snapshot.About{Pod: pod.Ref, Node: pod.Node}}
	found.Summary = "no other node can take {pod} and its volumes"
	found.Subject, found.Confidence = pod.Ref, finding.Certain
	if len(m.open) > 0 {
		found.Confidence = finding.Likely // the scheduler chooses which pod goes without
	}
	var pvcs []string
	for _, one := range m.pods {
		found.Related = append(found.Related, one.Ref)
		for _, chain := range lastingChains(s, one) {
			if found.Related = append(found.Related, chain.PVC.Ref); !slices.Contains(pvcs, chain.PVC.Name) {
				pvcs = append(pvcs, chain.PVC.Name)
			}
		}
	}
	if len(pvcs) > 0 {
		found.Summary = "no other node can take {pod} with PVC " + strings.Join(pvcs, ", ")
	}
	obstacles := slices.SortedFunc(maps.Keys(m.barred), func(a, b obstacle) int {
		return cmp.Or(cmp.Compare(b.kind, a.kind), cmp.Compare(a.words, b.words))
	})
	for i, in := range obstacles {
		names := m.barred[in]
		found.Evidence = append(found.Evidence,
			finding.Evidence{Source: "node/" + names[0], Text: check.SomeNodes(names) + ": " + in.words})
		// That other nodes are out of a volume's reach needs no remedy while some are within it.
		if i == 0 || in.kind != obstacles[i-1].kind && in.kind > selectorObstacle {
			found.Advice = append(found.Advice, in.remedy(names[0]))
		}
	}
	if len(obstacles) == 0 {
		found.Evidence = []finding.Evidence{{Source: "node/" + pod.Node, Text: "the cluster has no other node"}}
		found.Advice = []finding.Advice{{Text: "Add a node first."}}
	}
	if len(m.pods) > 1 {
		found.Evidence = append(found.Evidence, finding.Evidence{Source: m.pods[1].Source, Text: fmt.Sprintf(
			"%d pods share a ReadWriteOnce volume, and so need the same node", len(m.pods))})
	}
	found.Advice = append(found.Advice, finding.Advice{
		Text: "If the node will return with its disks, and the pod may be down until then, drain it anyway.",
	})
	return found
}

// hostPaths warns of the PVs that Kubernetes takes to be on every node. Only their owner knows whether they are.
func hostPaths(s *check.Pass) (matches []check.Match) {
	for _, pod := range moving(s) {
		for _, chain := range lastingChains(s, pod) {
			if pv := chain.PV; pv != nil && pv.Driver == "hostPath" && pv.Placement.NodeAffinity == nil {
				found := about(pod, chain)
				found.Severity, found.Confidence = finding.Warning, finding.Possible
				found.Summary = "PVC {pvc} is a hostPath, so {pod} may find an empty directory on another node"
				found.Evidence = []finding.Evidence{trace.StateAt(pv.Source, pv.Created, "PV %s has no node affinity", pv.Name)}
				found.Why = "The scheduler puts the pod on any node, where it gets whatever that node has at the same path."
				found.Advice = []finding.Advice{{
					Text: "Unless every node mounts one filesystem there, stop the workload until {node} is back.",
				}}
				found.Key = "hostPath " + found.Key
				matches = append(matches, found)
			}
		}
	}
	return matches
}
