package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// remindEvery is less than the hour for which the API server keeps an Event.
const remindEvery = 45 * time.Minute

// announce tells the stuck object and its pods of their incident, for as long as that is open.
func (i *incidents) announce(ctx context.Context, scene *check.Scene, incident *v1alpha1.VolumeIncident, f finding.Finding) {
	if last, said := i.announced.Load(keyOf(incident)); said && time.Since(last.(time.Time)) < remindEvery {
		return
	}
	i.announced.Store(keyOf(incident), time.Now())
	message := fmt.Sprintf("%s: %.800s. See volumeincident/%s in %s.", f.Cause, f.Summary, incident.Name, incident.Namespace)
	involved := f.Involved()
	for at, ref := range firstLines(involved) {
		object := scene.MetaOf(ref)
		if object == nil || at > 0 && ref.Kind != snapshot.KindPod || slices.Contains(involved[:at], ref) {
			continue
		}
		event := repair.NewEvent(finding.Object{Ref: ref, UID: object.UID}, scene.Now, corev1.EventTypeWarning, "VolumeStuck", message)
		if err := i.api.Create(ctx, event); err != nil && !takesNothingNew(err) {
			i.log.Error(err, "cannot leave an Event", "on", ref.Arg())
			i.announced.Delete(keyOf(incident))
			return
		}
	}
}
