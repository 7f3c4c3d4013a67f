package rollouts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

func sharedInManifest(s *check.Pass, w *snapshot.Workload) check.Result {
	volumes, unseen := trace.ExclusivesOf(s, w, causeid.SharedRWOClaim)
	result := check.Result{Unseen: unseen}
	for _, e := range volumes {
		if all := sharersOf(s, e.Storage); len(all) > 0 && all[0].Workload == w {
			result.Matches = append(result.Matches, sharedBy(s, all))
		}
	}
	return result
}

// sharer is a workload whose pods compete for a volume with those of rival, or if that is nil with one another.
type sharer struct {
	*snapshot.Workload
	volume trace.Exclusive
	rival  *snapshot.Workload
}

func sharersOf(s *check.Pass, storage *snapshot.Storage) []sharer {
	type key struct{ *snapshot.Storage }
	return check.Once(s, key{storage}, func() (all []sharer) {
		for _, w := range storage.Users {
			e, exclusive := useOf(s, w, storage)
			if !exclusive {
				continue
			}
			if w.MostReplicas > 1 && !e.HeldToOneNode(s, w) {
				all = append(all, sharer{w, e, nil})
			} else if other := rivalWorkload(s, e, w); other != nil {
				all = append(all, sharer{w, e, other})
			}
		}
		return all
	})
}

func useOf(s *check.Pass, w *snapshot.Workload, storage *snapshot.Storage) (e trace.Exclusive, exclusive bool) {
	type key struct{ *snapshot.Workload }
	e, exclusive = check.Once(s, key{w}, func() map[*snapshot.Storage]trace.Exclusive {
		volumes, _ := trace.ExclusivesOf(s, w, causeid.SharedRWOClaim)
		byStorage := map[*snapshot.Storage]trace.Exclusive{}
		for _, e := range volumes {
			byStorage[e.Storage] = e
		}
		return byStorage
	})[storage]
	return e, exclusive
}

// sharedBy makes one match of all who compete for a volume. It is at the place where the competition begins.
func sharedBy(s *check.Pass, all []sharer) check.Match {
	first := all[0]
	var found check.Match
	if first.rival == nil {
		found = sharedByReplicas(first.Workload, first.volume)
	} else {
		found = sharedByWorkloads(first.Workload, first.rival, first.volume)
	}
	reached := map[*snapshot.Workload]bool{}
	reach := func(w *snapshot.Workload, at snapshot.Location) {
		if !reached[w] {
			reached[w], found.Reaches = true, append(found.Reaches, finding.Place{Object: w.Ref, Location: &at})
		}
	}
	for _, one := range all {
		if one.rival == nil {
			reach(one.Workload, one.ReplicasAt)
			continue
		}
		theirs, _ := useOf(s, one.rival, one.volume.Storage)
		reach(one.Workload, one.volume.Volume.At)
		reach(one.rival, theirs.Volume.At)
	}
	if len(reached) == 1 {
		found.Patch = runOnePod(first.Workload)
	} else if len(reached) > 2 {
		found.Summary = fmt.Sprintf(
			"{object} and %d other workloads all use {storage}, which only one {limit} can have", len(reached)-1)
	}
	// Those that each run to their end only hold one another up.
	if !slices.ContainsFunc(all, func(one sharer) bool {
		return one.rival == nil || !ends(one.Workload) ||
			!ends(one.rival)
	}) {
		found.Confidence = finding.Likely
	}
	return found
}

// runOnePod is nil where the number of pods is not the workload's to set, or a smaller one may delete their own PVCs.
func runOnePod(w *snapshot.Workload) *finding.Patch {
	body := `{"spec":{"replicas":1}}`
	switch {
	case w.Autoscaled, w.Kind == snapshot.KindDaemonSet, w.Kind == snapshot.KindStatefulSet && len(w.OwnPVCs) > 0:
		return nil
	case w.Kind == snapshot.KindJob:
		body = `{"spec":{"parallelism":1}}`
	case w.Kind == snapshot.KindCronJob:
		body = `{"spec":{"jobTemplate":{"spec":{"parallelism":1}}}}`
	}
	return &finding.Patch{Type: "merge", Body: body, Effect: "The patch leaves one pod, and stops the others."}
}

func ends(w *snapshot.Workload) bool {
	return w.Kind == snapshot.KindJob || w.Kind == snapshot.KindCronJob
}

func aboutSharing(w *snapshot.Workload, e trace.Exclusive, at snapshot.Location) check.Match {
	found := trace.AboutDeclared(&w.Declared, at)
	found.Fields["storage"], found.Fields["limit"] = e.Name, "node"
	if e.OnePod {
		found.Fields["limit"] = "pod"
	}
	found.Why = "Only the pods beside the first one can start. The others wait, for as long as it runs."
	if e.OnePod {
		found.Why = "Only the first pod can start. The others wait, for as long as it runs."
	}
	found.Advice, found.Prevent = []finding.Advice{ownPVCs}, []finding.Advice{}
	return found
}

func sharedByReplicas(w *snapshot.Workload, e trace.Exclusive) check.Match {
	found := aboutSharing(w, e, w.ReplicasAt)
	pods := fmt.Sprintf("runs %d pods at once", w.MostReplicas)
	switch {
	case w.Kind == snapshot.KindDaemonSet:
		pods = "runs a pod on every node"
	case w.Autoscaled:
		pods = fmt.Sprintf("is autoscaled to as many as %d pods", w.MostReplicas)
	}
	found.Summary = "{object} " + pods + ", all on {storage}, which only one {limit} can have"
	found.Evidence = []finding.Evidence{{Source: w.ReplicasAt.String(), Text: "it " + pods}, e.Evidence}
	return found
}

// rivalWorkload returns an earlier workload whose pods may want the volume elsewhere at the same time.
func rivalWorkload(s *check.Pass, e trace.Exclusive, w *snapshot.Workload) *snapshot.Workload {
	if e.Local && !e.OnePod {
		return nil
	}
	place := func(w *snapshot.Workload) string { return cmp.Or(trace.HomeOf(s, w), trace.WhereItIs(w)) }
	// Each was held against the first few in its turn, so whoever is with those is with all.
	const few = 16
	for _, other := range e.Users[:min(len(e.Users), few)] {
		if other == w {
			break
		}
		// One name twice is one workload, as in two overlays.
		same := other.Kind == w.Kind && other.Name == w.Name && s.Manifests.NamespaceOf(other.Ref) == s.Manifests.NamespaceOf(w.Ref)
		if !same && !other.Ignores(causeid.SharedRWOClaim) && (e.OnePod || place(other) != place(w) && !trace.Leads(s, w, other) && !trace.Leads(s, other, w)) {
			return other
		}
	}
	return nil
}

func sharedByWorkloads(w, other *snapshot.Workload, e trace.Exclusive) check.Match {
	found := aboutSharing(w, e, e.Volume.At)
	found.Fields["other"] = string(other.Kind) + " " + other.String()
	found.Summary = "{object} and {other} both use {storage}, which only one {limit} can have"
	found.Evidence = []finding.Evidence{
		{Source: e.Volume.At.String(), Text: found.Fields["object"] + " names it"},
		{Source: other.At.String(), Text: "so does " + found.Fields["other"] + ", and nothing keeps the two apart in time or together on a node"},
		e.Evidence,
	}
	return found
}
