package cluster

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/message"
	"github.com/unmoor/unmoor/internal/source/object"
)

// further is the part of a read that [Options.Thorough] adds. A diagnosis is of use without it, so nothing in it
// fails the read.
type further struct {
	*reading
	view  *snapshot.View
	reach *snapshot.Reach
	// began is when the read began, by the server's clock. On a large cluster, the Leases are minutes old by its end.
	began time.Time
}

// addition is what one of its sources gave.
type addition struct {
	objects []object.Parsed
	unseen  []string
}

// lookFurther asks those sources side by side, and returns the objects to add to the snapshot.
func (r *reading) lookFurther(ctx context.Context, took time.Duration) (objects []object.Parsed) {
	view := r.into.Index()
	f := further{reading: r, view: view, reach: view.Reach(), began: view.Now.Add(-took)}
	var stats, incidents, longhorn, idle addition
	var stillIdle []string
	var group sync.WaitGroup
	group.Go(func() { stats = f.volumeStats(ctx) })
	group.Go(func() { incidents = f.openIncidents(ctx) })
	group.Go(func() { longhorn = f.longhornVolumes(ctx) })
	group.Go(func() { stillIdle, idle.unseen = f.watchIdle(ctx) })
	group.Wait()
	r.into.StillIdle = stillIdle
	for _, more := range []addition{stats, incidents, longhorn, idle} {
		objects = append(objects, more.objects...)
		for _, what := range more.unseen {
			r.into.AddUnseen(what)
		}
	}
	return objects
}

func (f further) covers(involved ...snapshot.Ref) bool { return f.reach.Covers(involved) }

// factsOf returns what the objects say, apart from the snapshot.
func factsOf(objects ...object.Parsed) *snapshot.Snapshot {
	facts := snapshot.New()
	decoder := object.NewDecoder(facts, message.NewCollector(facts, nopMatcher{}))
	for _, one := range objects {
		decoder.Add(one, "")
	}
	return facts
}

// whyNot words the failure to read some objects.
func whyNot(err error) string {
	if apierrors.IsForbidden(err) {
		return notAllowed
	}
	return err.Error()
}
