package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/cause/rescue"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// explainUnchosen says why a PVC or PV has no rescue.
func (r *rescueRun) explainUnchosen(ctx context.Context, unchosen rescue.Unchosen) {
	about := finding.Finding{Subject: unchosen.Subject}
	if unchosen.Reason != "" {
		r.conclude(about, repair.Refused, unchosen.Reason, unchosen.Next...)
		return
	}
	source, words := cluster.SnapshotSource{PVC: unchosen.Subject}, "no PV is left of PVC "+unchosen.Subject.String()
	if unchosen.Subject.Kind == snapshot.KindPV {
		source, words = cluster.SnapshotSource{PV: unchosen.Subject.Name}, "there is no PV "+unchosen.Subject.Name
	}
	r.conclude(about, repair.Failed, words+". If the name is right and the reclaim policy was Delete, the disk has gone, "+
		"and only a snapshot or a backup has the data. A retained disk is still in the storage system. "+r.snapshotsOf(ctx, source))
}

func (r *rescueRun) snapshotsOf(ctx context.Context, source cluster.SnapshotSource) string {
	snapshots, err := r.Cluster.VolumeSnapshots(ctx, source)
	var listed []string
	for _, s := range snapshots {
		state := "ready"
		if !s.Ready {
			state = "not ready"
		}
		age := duration.HumanDuration(r.Cluster.Now().Sub(s.Taken))
		listed = append(listed, fmt.Sprintf("%s (%s old, %s)", s.Ref, age, strings.TrimPrefix(s.Size+", "+state, ", ")))
	}
	words := "It has no VolumeSnapshot."
	if len(listed) > 0 {
		words = "Its VolumeSnapshots, to give a new PVC as its dataSource, are: " + strings.Join(listed, ", ") + "."
	}
	switch {
	case errors.Is(err, cluster.ErrNoSnapshotAPI):
		return "This cluster has no VolumeSnapshots."
	case err != nil && len(listed) == 0:
		return fmt.Sprintf("Whether it has VolumeSnapshots is not known: %v.", err)
	case err != nil:
		return fmt.Sprintf("%s There may be more: %v.", words, err)
	}
	return words
}
