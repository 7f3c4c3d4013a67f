package rescue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// A Choice is what a user's request comes to. It is empty if all is well.
type Choice struct {
	Rescues  []Rescue
	Unchosen []Unchosen
}

// Unchosen says why something is not rescued, and what to run.
type Unchosen struct {
	Subject snapshot.Ref
	// Reason is empty if no PV is left.
	Reason string
	Next   []finding.Command
}

func (c *Choice) add(more Choice) {
	c.Rescues, c.Unchosen = append(c.Rescues, more.Rescues...), append(c.Unchosen, more.Unchosen...)
}

// Request is what a user asked for: a PVC, a PV or a namespace.
type Request struct {
	// To is the PVC that a PV is to get, if not one of its old name.
	Target, To snapshot.Ref
	// NamespaceGone is true if [Request.Namespace] is being deleted, or does not exist.
	NamespaceGone bool
}

// Namespace returns that of the PVCs which the request is about, if any.
func (r Request) Namespace(s *check.Pass) string {
	if r.Target.Kind == snapshot.KindNamespace {
		return r.Target.Name
	}
	name := original(s, r.Target.Name)
	v := volumeOf(s, name, pvcOf(s, name))
	if r.Target.Kind == snapshot.KindPV && v.hasPVC() {
		return v.PVC.Namespace
	}
	return cmp.Or(r.To.Namespace, r.Target.Namespace, v.PVC.Namespace)
}

// Choose returns what the request comes to.
func (r Request) Choose(s *check.Pass) (Choice, error) {
	switch r.Target.Kind {
	case snapshot.KindNamespace:
		return r.ofNamespace(s)
	case snapshot.KindPV:
		return r.ofPV(s)
	default:
		return r.ofPVC(s, r.Target)
	}
}

func (r Request) isWell(v volume) bool { return v.isWell() && !r.NamespaceGone }

// original returns the name of the PV that a backup stands for, or else the same name.
func original(s *check.Pass, name string) string {
	if pv := s.PVs.Get("", name); pv != nil && pv.BackupOf() != nil {
		return pv.BackupOf().Name
	}
	return name
}

func (r Request) ofPVC(s *check.Pass, ref snapshot.Ref) (Choice, error) {
	pvc := s.PVCs.Get(ref.Namespace, ref.Name)
	if pvc == nil && !s.Listed[snapshot.KindPVC] {
		return Choice{}, fmt.Errorf("you are not allowed to read PVC %s", ref)
	}
	own, owns := volumeBoundTo(s, pvc)
	former := slices.DeleteFunc(volumesIn(s, ref.Namespace), func(v volume) bool {
		return v.PVC.Ref != ref || owns && v.PV == own.PV
	})
	if unread := own.pv == nil && own.backup == nil; owns && !r.isWell(own) && (!unread || pvc.Deleting() || r.NamespaceGone) {
		// This may be an empty PVC that was created after the real one had gone, and was deleted to make room.
		if former = slices.DeleteFunc(former, func(v volume) bool { return v.state() == nil && !v.isReclaimed() }); len(former) > 0 {
			return r.chooseNone(s, ref, severalPVs, append(former, own)), nil
		}
		return r.one(s, ref, own), nil
	}
	// A rescue that has reserved its PV has made the choice.
	if at := slices.IndexFunc(former, volume.isReserved); at >= 0 && !slices.ContainsFunc(former[at+1:], volume.isReserved) {
		former = former[at : at+1]
	}
	switch {
	case !s.Listed[snapshot.KindPV]:
		return Choice{}, fmt.Errorf("you are not allowed to list PVs, so an admin has to look for the PV of PVC %s", ref)
	case len(former) == 1:
		return r.one(s, ref, former[0]), nil
	case len(former) > 1:
		return r.chooseNone(s, ref, severalPVs, former), nil
	case owns:
		return Choice{}, nil
	}
	return Choice{Unchosen: []Unchosen{{Subject: ref}}}, nil
}

func (v volume) hasPVC() bool { return v.ownsPVC() && v.pvc.Phase != "Pending" }

// isUndecided reports whether an earlier run only retained a Released PV, for the user to choose it or not.
func (v volume) isUndecided() bool {
	return v.pv != nil && v.pv.Released() && !v.pv.Deleting() && v.state() != nil && v.state().Undecided
}

func (v volume) isReserved() bool { return v.state() != nil && v.pv != nil && v.pv.PVCUID == "" }

func (r Request) ofPV(s *check.Pass) (Choice, error) {
	name, to := original(s, r.Target.Name), r.To
	v := volumeOf(s, name, pvcOf(s, name))
	switch {
	case v.pv == nil && v.backup == nil && !s.Listed[snapshot.KindPV]:
		return r.one(s, v.PV.Ref, v), nil // for the command to send to an admin
	case v.pv == nil && v.backup == nil:
		return Choice{Unchosen: []Unchosen{{Subject: v.PV.Ref}}}, nil
	case to.Name != "" && to != v.PVC.Ref && v.hasPVC():
		choice := r.onlyProtect(s, v)
		choice.Unchosen = []Unchosen{{
			Subject: v.PV.Ref, Next: []finding.Command{planning.RescueOf(v.PV.Ref)},
			Reason: fmt.Sprintf("PV %s still has its PVC, %s, and --to is for a PV that has lost it. To keep that name:", name, v.PVC.Ref),
		}}
		return choice, nil
	case to.Name != "":
		v = volumeOf(s, name, to)
	}
	if r.isWell(v) {
		return Choice{}, nil
	}
	return r.one(s, v.PV.Ref, v), nil
}

// ofNamespace chooses all that was deleted in a namespace. If that is gone or going, so is every PVC.
func (r Request) ofNamespace(s *check.Pass) (all Choice, _ error) {
	namespace, gone := r.Target.Name, r.NamespaceGone
	volumes := volumesIn(s, namespace)
	if len(volumes) == 0 && (!s.Listed[snapshot.KindPV] || !s.Listed[snapshot.KindPVC]) {
		return Choice{}, fmt.Errorf("you are not allowed to list both the PVs and the PVCs of namespace %s", namespace)
	}
	if gone && len(volumes) > 0 {
		return Choice{Rescues: []Rescue{{Subject: r.Target, Bindings: pvcsOf(volumes), NamespaceGone: true}}}, nil
	} else if gone {
		return Choice{}, fmt.Errorf("namespace %q is gone or is being deleted, and no PV is left of it", namespace)
	}
	covered := map[snapshot.Ref]bool{}
	for _, v := range volumes {
		if !v.wasDeleted() || v.isUndecided() || covered[v.PVC.Ref] {
			continue
		}
		choice, err := r.ofPVC(s, v.PVC.Ref)
		if err != nil {
			return Choice{}, err
		}
		all.add(choice)
		covered[v.PVC.Ref] = true
		for _, chosen := range choice.Rescues {
			for _, pvc := range chosen.Bindings {
				covered[pvc] = true
			}
		}
	}
	// A PV that lost its PVC earlier may have been meant to. One that is retained can wait until nothing else is left.
	released := slices.DeleteFunc(volumes, func(v volume) bool {
		return v.pv == nil || covered[v.PVC.Ref] || !v.pv.Released() ||
			v.pv.Retained() && len(covered) > 0
	})
	if len(released) > 0 {
		all.add(r.chooseNone(s, r.Target, releasedPVs, released))
	}
	return all, nil
}

// one returns the rescue of a volume and of those that go with it.
func (r Request) one(s *check.Pass, subject snapshot.Ref, v volume) Choice {
	chosen := Rescue{Subject: subject, Bindings: pvcsOf([]volume{v}), NamespaceGone: r.NamespaceGone}
	chosen.Bindings = pvcsOf(chosen.volumes(s))
	return Choice{Rescues: []Rescue{chosen}}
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
		if _, bound := volumeBoundTo(s, pvc); bound {
			pvcs[pvc.PV] = pvc.Ref
		}
	}
	for _, pv := range s.PVs.All() {
		name := original(s, pv.Name)
		pvcs[name] = pvcOf(s, name)
	}
	for _, pv := range slices.Sorted(maps.Keys(pvcs)) {
		if pvcs[pv].Namespace == namespace {
			all = append(all, volumeOf(s, pv, pvcs[pv]))
		}
	}
	return all
}

// onlyProtect keeps the disk of a volume that would lose it, while the user decides.
func (r Request) onlyProtect(s *check.Pass, v volume) Choice {
	if v.pv == nil || r.isWell(v) || v.pv.Retained() && !v.wasDeleted() {
		return Choice{}
	}
	choice := r.one(s, v.PV.Ref, v)
	choice.Rescues[0].OnlyProtect = true
	return choice
}

const (
	severalPVs  = "several PVs have been bound to PVC %s, and unmoor chooses none: %s. Name the PV that you mean:"
	releasedPVs = "these PVs of namespace %s lost their PVCs earlier, which may have been meant: %s. Name each that you want back:"
)

// chooseNone lists the candidates in a sentence of the given format.
func (r Request) chooseNone(s *check.Pass, subject snapshot.Ref, format string, candidates []volume) (choice Choice) {
	age := func(t time.Time) string { return duration.HumanDuration(s.Now.Sub(t)) }
	var listed []string
	var next []finding.Command
	for _, v := range candidates {
		words := v.PV.Name + " (of which only the backup is left)"
		if pv := v.pv; pv != nil {
			words = fmt.Sprintf("%s (of PVC %s, %s, %s old, %s", pv.Name, v.PVC.Name, pv.Size, age(pv.Created), pv.Phase)
			if !pv.PhaseSince.IsZero() {
				words += " for " + age(pv.PhaseSince)
			}
			if pv.Rescue != nil {
				words += ", in an unfinished rescue"
			}
			words += ")"
		}
		listed, next = append(listed, words), append(next, planning.RescueOf(v.PV.Ref))
		choice.add(r.onlyProtect(s, v))
	}
	choice.Unchosen = []Unchosen{{subject, fmt.Sprintf(format, subject, strings.Join(listed, "; ")), next}}
	return choice
}
