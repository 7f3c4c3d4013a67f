package mounting

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	fsGroupID = "fsgroup-on-large-volume"
	// largeVolume has room for the millions of files that take minutes to visit.
	largeVolume = 100 << 30
)

var fsgroupOnLargeVolume = &check.Cause{
	ID:       fsGroupID,
	Workload: walksALargeVolume,
}

func walksALargeVolume(s *check.Pass, w *snapshot.Workload) check.Result {
	if w.WalksAt == nil || w.Ignores(fsGroupID) {
		return check.Result{}
	}
	claims := slices.Clone(w.OwnPVCs)
	for _, volume := range w.Volumes {
		if storage := s.StorageOf(w, volume); storage != nil && storage.PVC != nil && !volume.ReadOnly {
			claims = append(claims, storage.PVC)
		}
	}
	for _, pvc := range claims {
		// By default the kubelet leaves a volume for many nodes alone.
		if pvc.Size >= largeVolume && pvc.Modes.OneNode() && !pvc.Block && !pvc.Ignores(fsGroupID) {
			found := trace.AboutDeclared(&w.Declared, *w.WalksAt)
			found.Fields["pvc"], found.Confidence = pvc.Name, finding.Likely
			found.Summary = "each start of {object} will wait while the kubelet visits every file of PVC {pvc}"
			found.Evidence = []finding.Evidence{
				{Source: w.WalksAt.String(), Text: "fsGroup is set, and fsGroupChangePolicy is not OnRootMismatch"},
				{
					Source: trace.SourceOf(pvc, pvc.At),
					Text:   fmt.Sprintf("PVC %s asks for %d GiB", pvc.Ref, pvc.Size>>30),
				},
			}
			found.Patch = trace.PatchPods(w, trace.Add("/securityContext/fsGroupChangePolicy", "OnRootMismatch"))
			return check.Found(found)
		}
	}
	return check.Result{}
}
