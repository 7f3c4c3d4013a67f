package inventory

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// troubles has the findings, most urgent first, and for each PVC and PV the place of the first that is about it.
type troubles struct {
	findings []finding.Finding
	first    map[snapshot.Ref]int
}

func troublesOf(s *check.Pass, findings []finding.Finding) troubles {
	t := troubles{findings, map[snapshot.Ref]int{}}
	for i := range slices.Backward(findings) {
		for _, ref := range storageOf(s, &findings[i]) {
			t.first[ref] = i
		}
	}
	return t
}

// storageOf returns the PVCs and PVs that a finding names. If it names none, it is about all those of its pods.
func storageOf(s *check.Pass, f *finding.Finding) []snapshot.Ref {
	var named, ofPods []snapshot.Ref
	for _, ref := range f.Involved() {
		switch ref.Kind {
		case snapshot.KindPVC, snapshot.KindPV:
			named = append(named, ref)
		case snapshot.KindVolumeAttachment:
			if a := s.Attachments.Get("", ref.Name); a != nil && a.PV != "" {
				named = append(named, snapshot.Ref{Kind: snapshot.KindPV, Name: a.PV})
			}
		case snapshot.KindPod:
			if pod := s.Pods.Get(ref.Namespace, ref.Name); pod != nil {
				for _, volume := range pod.Volumes {
					ofPods = append(ofPods, snapshot.KindPVC.Resource().Ref(pod.Namespace, volume.PVC))
				}
			}
		default:
		}
	}
	if len(named) == 0 {
		return ofPods
	}
	return named
}

// about returns the most urgent finding about the volume, or nil.
func (t troubles) about(v *Volume) *finding.Finding {
	at, found := t.first[v.Ref()]
	if ofPV, has := t.first[snapshot.Ref{Kind: snapshot.KindPV, Name: v.PV}]; has && (!found || ofPV < at) {
		at, found = ofPV, true
	}
	if !found {
		return nil
	}
	return &t.findings[at]
}
