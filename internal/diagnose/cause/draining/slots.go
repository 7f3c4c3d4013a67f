package draining

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// A slot is one volume's part of a CSI driver's limit on a node.
type slot struct{ driver, volume string }

// slotsOf includes those of ephemeral PVCs, since the next pod gets others like them.
func slotsOf(s *check.Pass, pod *snapshot.Pod) (slots []slot) {
	for _, chain := range trace.ChainsOfPod(s, pod) {
		// An in-tree PV does not name the CSI driver that it has been migrated to.
		if a := s.AttachmentOn(chain.Name, pod.Node); a != nil {
			slots = append(slots, slot{a.Driver, chain.Name})
		} else if chain.PV != nil && chain.PV.CSI {
			slots = append(slots, slot{chain.PV.Driver, chain.Name})
		}
	}
	return slots
}

// rack is the slots of one driver on one node.
type rack struct{ node, driver string }

// occupancy counts the users of each volume in each rack.
type occupancy struct {
	s     *check.Pass
	users map[rack]map[string]int
}

func occupancyOf(s *check.Pass) occupancy {
	o := occupancy{s, map[rack]map[string]int{}}
	for _, a := range s.Attachments.All() {
		o.add(a.Node, []slot{{a.Driver, cmp.Or(a.PV, a.Name)}}, 1)
	}
	for _, pod := range s.Pods.All() {
		if !pod.Finished() {
			o.add(pod.Node, slotsOf(s, pod), 1)
		}
	}
	return o
}

func (o occupancy) add(node string, slots []slot, users int) {
	for _, one := range slots {
		at := rack{node, one.driver}
		if o.users[at] == nil {
			o.users[at] = map[string]int{}
		}
		if o.users[at][one.volume] += users; o.users[at][one.volume] == 0 {
			delete(o.users[at], one.volume)
		}
	}
}

// overfull returns a driver of which the node has too few free slots for these, or "".
func (o occupancy) overfull(node string, slots []slot) string {
	fresh := slices.DeleteFunc(slices.Clone(slots), func(one slot) bool {
		return o.users[rack{node, one.driver}][one.volume] > 0
	})
	o.add(node, fresh, 1)
	defer o.add(node, fresh, -1)
	for _, one := range fresh {
		registered, _ := trace.Registration(o.s, node, one.driver)
		if registered.Limit > 0 && len(o.users[rack{node, one.driver}]) > registered.Limit {
			return one.driver
		}
	}
	return ""
}

// mostTries bounds the search for an arrangement, which is bin packing.
const mostTries = 200_000

// arrange reports whether it found slots for all the moves at once. It leaves the occupancy as it was.
func (o occupancy) arrange(moves []*move, tries *int) bool {
	if len(moves) == 0 {
		return true
	}
	return slices.ContainsFunc(moves[0].open, func(node string) bool {
		if *tries++; *tries > mostTries || o.overfull(node, moves[0].slots) != "" {
			return false
		}
		o.add(node, moves[0].slots, 1)
		defer o.add(node, moves[0].slots, -1)
		return o.arrange(moves[1:], tries)
	})
}

// withoutSlots returns the moves that are left over when the others have taken their slots.
func withoutSlots(s *check.Pass, moves []*move) (left []*move) {
	for _, m := range moves {
		for _, pod := range m.pods {
			m.slots = append(m.slots, slotsOf(s, pod)...)
		}
	}
	slices.SortStableFunc(moves, func(a, b *move) int {
		return cmp.Or(cmp.Compare(len(a.open), len(b.open)), cmp.Compare(len(b.slots), len(a.slots)))
	})
	o := occupancyOf(s)
	if o.arrange(moves, new(int)) {
		return nil
	}
	for _, m := range moves {
		if at := slices.IndexFunc(m.open, func(node string) bool { return o.overfull(node, m.slots) == "" }); at >= 0 {
			o.add(m.open[at], m.slots, 1)
			continue
		}
		for _, node := range m.open {
			registered, _ := trace.Registration(s, node, o.overfull(node, m.slots))
			full := obstacle{kind: slotObstacle, words: fmt.Sprintf("too few free slots once the other pods have moved: "+
				"the limit of driver %s is %d", registered.Name, registered.Limit)}
			m.barred[full] = append(m.barred[full], node)
		}
		left = append(left, m)
	}
	return left
}
