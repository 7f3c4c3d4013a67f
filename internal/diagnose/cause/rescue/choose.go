package rescue

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// A Choice is what a user's request comes to. It is empty if all is well.
type Choice struct {
	Rescues  []Rescue
	Unchosen []Unchosen
}

// Unchosen is a PVC or PV that has no rescue. With no candidates, that is because no PV is left.
type Unchosen struct {
	Subject snapshot.Ref
	// Candidates describes each PV that could be meant, and Next has the command that rescues it.
	Candidates []string
	Next       []finding.Command
}

// OfPVC returns the rescue of a PVC, or nothing if all is well with it.
func OfPVC(s *check.Pass, ref snapshot.Ref) (Choice, error) {
	pvc := s.PVCs.Get(ref.Namespace, ref.Name)
	if pvc == nil && !s.Listed[snapshot.KindPVC] {
		return Choice{}, fmt.Errorf("you are not allowed to read PVC %s", ref)
	}
	var own volume
	if pvc != nil && pvc.PV != "" {
		own = volumeOf(s, pvc.PV, ref)
		unbound := own.pv != nil && own.pv.PVC == ref && !own.isWell()
		if gone := own.pv == nil && own.backup == nil && s.Listed[snapshot.KindPV]; unbound || own.wasDeleted() && !gone {
			return one(s, ref, own), nil
		}
	}
	if !s.Listed[snapshot.KindPV] {
		return Choice{}, fmt.Errorf("you are not allowed to list PVs, so an admin has to look for the PV of PVC %s", ref)
	}
	former := slices.DeleteFunc(volumesIn(s, ref.Namespace), func(v volume) bool { return v.PVC.Ref != ref || v.isWell() })
	if begun := slices.DeleteFunc(slices.Clone(former), func(v volume) bool { return v.state() == nil }); len(begun) == 1 {
		former = begun
	}
	switch {
	case len(former) == 1:
		return one(s, ref, former[0]), nil
	case len(former) > 1:
		return ambiguous(s, ref, former), nil
	case own.isWell():
		return Choice{}, nil
	}
	return Choice{Unchosen: []Unchosen{{Subject: ref}}}, nil
}

// OfPV returns the rescue of a PV, or nothing if all is well with it. With no name in to, it gets its PVC's old name.
func OfPV(s *check.Pass, name string, to snapshot.Ref) (Choice, error) {
	if pv := s.PVs.Get("", name); pv != nil && pv.BackupOf() != nil {
		name = pv.BackupOf().Name
	}
	v := volumeOf(s, name, pvcOf(s, name))
	switch {
	case v.pv == nil && v.backup == nil && !s.Listed[snapshot.KindPV]:
		return one(s, v.PV.Ref, v), nil // for the command to send to an admin
	case v.pv == nil && v.backup == nil:
		return Choice{Unchosen: []Unchosen{{Subject: v.PV.Ref}}}, nil
	case to.Name != "" && to != v.PVC.Ref && v.ownsPVC() && v.pvc.Phase != "Pending":
		return Choice{}, fmt.Errorf("PV %s still has its PVC, %s: --to is for a PV that has lost it", name, v.PVC.Ref)
	case to.Name != "":
		v = volumeOf(s, name, to)
	}
	if v.isWell() {
		return Choice{}, nil
	}
	return one(s, v.PV.Ref, v), nil
}

// OfNamespace returns the rescues of all that was deleted in a namespace. If that is gone or going, so is every PVC.
func OfNamespace(s *check.Pass, namespace string, gone bool) (all Choice, _ error) {
	volumes := volumesIn(s, namespace)
	if len(volumes) == 0 && (!s.Listed[snapshot.KindPV] || !s.Listed[snapshot.KindPVC]) {
		return Choice{}, fmt.Errorf("you are not allowed to list both the PVs and the PVCs of namespace %s", namespace)
	}
	if gone && len(volumes) > 0 {
		subject := snapshot.Ref{Kind: snapshot.KindNamespace, Name: namespace}
		return Choice{Rescues: []Rescue{{Subject: subject, Bindings: pvcsOf(volumes), NamespaceGone: true}}}, nil
	} else if gone {
		return Choice{}, fmt.Errorf("namespace %q is gone or is being deleted, and no PV is left of it", namespace)
	}
	covered := map[snapshot.Ref]bool{}
	for _, v := range volumes {
		if !v.wasDeleted() || covered[v.PVC.Ref] {
			continue
		}
		choice, err := OfPVC(s, v.PVC.Ref)
		if err != nil {
			return Choice{}, err
		}
		all.Rescues, all.Unchosen = append(all.Rescues, choice.Rescues...), append(all.Unchosen, choice.Unchosen...)
		covered[v.PVC.Ref] = true
		for _, r := range choice.Rescues {
			for _, pvc := range r.Bindings {
				covered[pvc] = true
			}
		}
	}
	return all, nil
}

// one returns the rescue of a volume and of those that go with it.
func one(s *check.Pass, subject snapshot.Ref, v volume) Choice {
	r := Rescue{Subject: subject, Bindings: pvcsOf([]volume{v})}
	r.Bindings = pvcsOf(r.volumes(s))
	return Choice{Rescues: []Rescue{r}}
}

func pvcsOf(volumes []volume) map[string]snapshot.Ref {
	pvcs := map[string]snapshot.Ref{}
	for _, v := range volumes {
		pvcs[v.PV.Name] = v.PVC.Ref
	}
	return pvcs
}

// volumesIn returns the PVs that are or were bound in a namespace. If PVs may not be read, their PVCs stand for them.
func volumesIn(s *check.Pass, namespace string) (all []volume) {
	pvcs := map[string]snapshot.Ref{}
	for _, pvc := range s.PVCs.All() {
		if pvc.PV != "" && !s.Listed[snapshot.KindPV] {
			pvcs[pvc.PV] = pvc.Ref
		}
	}
	for _, pv := range s.PVs.All() {
		name := pv.Name
		if original := pv.BackupOf(); original != nil {
			name = original.Name
		}
		pvcs[name] = pvcOf(s, name)
	}
	for _, pv := range slices.Sorted(maps.Keys(pvcs)) {
		if pvcs[pv].Namespace == namespace {
			all = append(all, volumeOf(s, pv, pvcs[pv]))
		}
	}
	return all
}

func ambiguous(s *check.Pass, pvc snapshot.Ref, candidates []volume) Choice {
	u, age := Unchosen{Subject: pvc}, func(t time.Time) string { return duration.HumanDuration(s.Now.Sub(t)) }
	for _, v := range candidates {
		words := v.PV.Name + " (of which only the backup is left)"
		if pv := v.pv; pv != nil {
			words = fmt.Sprintf("%s (%s, %s old, %s", pv.Name, pv.Size, age(pv.Created), pv.Phase)
			if !pv.PhaseSince.IsZero() {
				words += " for " + age(pv.PhaseSince)
			}
			words += ", reclaim policy " + pv.Reclaim + ")"
		}
		u.Candidates, u.Next = append(u.Candidates, words), append(u.Next, Command(v.PV.Ref))
	}
	return Choice{Unchosen: []Unchosen{u}}
}
