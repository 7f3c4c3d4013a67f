package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// deletedWith returns the chains of the PVCs that go when the pod does.
func deletedWith(s *check.Pass, pod *snapshot.Pod) []Chain {
	return slices.DeleteFunc(ChainsOfPod(s, pod), func(c Chain) bool { return !GoesWithPod(c.PVC) })
}

func (c Chain) retained() bool { return c.PV != nil && c.PV.Retained() }

// DeletedWithPods returns the PVCs that go when the pods do, and those of their PVs that may go too.
func DeletedWithPods(s *check.Pass, pods ...*snapshot.Pod) (doomed []snapshot.Ref) {
	for _, pod := range pods {
		for _, c := range deletedWith(s, pod) {
			doomed = append(doomed, c.PVC.Ref)
			if c.Name != "" && !c.retained() {
				doomed = append(doomed, snapshot.Ref{Kind: snapshot.KindPV, Name: c.Name})
			}
		}
	}
	return doomed
}

// LossOfPVCs names those PVCs, in sentences to append.
func LossOfPVCs(s *check.Pass, pods ...*snapshot.Pod) string {
	var words strings.Builder
	for _, pod := range pods {
		for _, c := range deletedWith(s, pod) {
			fmt.Fprintf(&words, " PVC %s is deleted once pod %s is gone. %s", c.PVC.Ref, pod.Name, FateOfData(c))
		}
	}
	return words.String()
}

// FateOfData says, in a sentence, what becomes of the data of a PVC that is deleted.
func FateOfData(c Chain) string {
	switch {
	case c.Name == "":
		return "It has no PV."
	case c.PV == nil || c.PV.Reclaim == "":
		return fmt.Sprintf("Its data is deleted too, unless PV %s has the reclaim policy Retain, which could not be read.", c.Name)
	case c.retained():
		return fmt.Sprintf("Its data stays: PV %s has the reclaim policy Retain.", c.Name)
	}
	return fmt.Sprintf("Its data is deleted too: PV %s has the reclaim policy %s.", c.Name, c.PV.Reclaim)
}
