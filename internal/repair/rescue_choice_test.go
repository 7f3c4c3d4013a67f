package repair_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause/rescue"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/fakeapi"
)

// oldPV had the PVC's name once, and a rescue of it was begun.
const oldPV = `{kind: PersistentVolume, status: {phase: Released},
 metadata: {name: old, annotations: {unmoor.io/rescue: '{"version":1,"reclaimPolicy":"Retain"}'}},
 spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: data, uid: ancient}}}`

// protect runs the first plan, and returns the choice and what is then said of the data.
func protect(t *testing.T, c *fakeapi.Storage, target snapshot.Ref, planned func()) (_ rescue.Choice, safety string) {
	t.Helper()
	r := rescueRun{}.rescuer(t, c)
	choice, pass, err := r.Find(t.Context(), target, snapshot.Ref{})
	if err != nil {
		t.Fatal(err)
	}
	planned()
	for _, one := range choice.Rescues {
		r.Protect(t.Context(), one.Finding(pass, one.Protect(pass)))
		now, err := r.Look(t.Context(), one)
		if err != nil {
			t.Fatal(err)
		}
		safety += one.Safety(now)
	}
	return choice, safety
}

func TestAPVCThatLooksWellIsRescuedIfItsNamespaceIsGoing(t *testing.T) {
	for _, target := range []snapshot.Ref{dataPVC, dataPV, {Kind: snapshot.KindNamespace, Name: "shop"}} {
		run(t, target.Arg(), func(t *testing.T) {
			c := fakeapi.InUse(t, "Deployment")
			c.Merge("namespaces//shop", "{status: {phase: Terminating}}")
			c.Merge("pods/shop/db-1", "{metadata: {finalizers: [unmoor.io/rescue]}}")
			c.Denied = "create leases"
			got := rescueRun{target: target}.on(t.Context(), t, c)
			if !c.Has(fakeapi.PV, `Policy":"Retain"`) || c.Has("pods/", snapshot.RescueFinalizer) {
				t.Errorf("it ended with %q, after %v", got, c.Changes())
			}
		})
	}
}

func TestNoRescueGivesAPVToAPVCThatOnlyNamesIt(t *testing.T) {
	run(t, "another namespace", func(t *testing.T) {
		c := fakeapi.InUse(t, "Deployment")
		c.Add(oldPV + `
---
{kind: Namespace, metadata: {name: other}}
---
{kind: PersistentVolumeClaim, metadata: {name: x, namespace: other}, spec: {volumeName: old}, status: {phase: Pending}}`)
		got := rescueRun{target: snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "other", Name: "x"}}.on(t.Context(), t, c)
		if len(c.Changes()) > 0 {
			t.Errorf("it ended with %q, after %v", got, c.Changes())
		}
	})
}

func TestARescueChoosesNoneOfSeveralPVs(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *fakeapi.Storage{
		"Released": released, "Terminating": deletions["PVC of a StatefulSet"].cluster,
	} {
		run(t, name, func(t *testing.T) {
			c := start(t)
			c.Add(oldPV)
			choice, _ := protect(t, c, dataPVC, func() {})
			if len(choice.Unchosen) != 1 || len(choice.Unchosen[0].Next) != 2 || !c.Has(fakeapi.PV, `Policy":"Retain"`) ||
				slices.ContainsFunc(choice.Rescues, func(r rescue.Rescue) bool { return !r.OnlyProtect }) {
				t.Errorf("got %+v", choice)
			}
		})
	}
}

func TestARescueThatChoosesNothingStillKeepsTheDisk(t *testing.T) {
	elsewhere := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: "shop", Name: "copy"}
	for name, request := range map[string]rescueRun{
		"--all":       {target: snapshot.Ref{Kind: snapshot.KindNamespace, Name: "shop"}},
		"several PVs": {target: dataPVC},
		"--to":        {target: dataPV, to: elsewhere},
	} {
		run(t, name, func(t *testing.T) {
			c := deletions["PVC of a Deployment"].cluster(t)
			if c.Controllers = nil; name != "--to" { // its finalizer was removed, and the disk is still attached
				c.Remove(fakeapi.PVC)
				c.Merge(fakeapi.PV, "{status: {phase: Released}}")
			}
			if name == "several PVs" {
				c.Add(oldPV)
			}
			r := request.rescuer(t, c)
			choice, pass, err := r.Find(t.Context(), request.target, request.to)
			for _, one := range choice.Rescues {
				r.Protect(t.Context(), one.Finding(pass, one.Protect(pass)))
			}
			if err != nil || len(choice.Unchosen) != 1 || !c.Has(fakeapi.PV, `Policy":"Retain"`) {
				t.Errorf("got %+v, %v", choice, err)
			}
			again, _, _ := r.Find(t.Context(), request.target, request.to)
			if slices.ContainsFunc(again.Rescues, func(r rescue.Rescue) bool { return !r.OnlyProtect }) {
				t.Errorf("a second run chooses %+v", again.Rescues)
			}
		})
	}
}

// The finalizer of the PV's PVC was removed, so its disk lasts only as long as the pod.
func TestARescueKeepsADiskThatOnlyItsPodHolds(t *testing.T) {
	for _, pvc := range []string{"wal", "data"} {
		run(t, "of PVC "+pvc, func(t *testing.T) {
			c := deletions["PVC of a StatefulSet"].cluster(t)
			c.Add(`{kind: PersistentVolume, metadata: {name: held}, status: {phase: Released},
 spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: ` + pvc + `, uid: gone}}}`)
			c.Merge("pods/shop/db-1", `{spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}},
 {name: other, persistentVolumeClaim: {claimName: `+pvc+`}}]}}`)
			if _, safety := protect(t, c, dataPVC, func() {}); c.Has("persistentvolumes/", `ReclaimPolicy":"Delete"`) {
				t.Errorf("it says %q, of %s", safety, c.JSON("persistentvolumes/"))
			}
		})
	}
}

func TestARescueCallsTheDataSafeOnlyIfItIs(t *testing.T) {
	for says, meanwhile := range map[string]func(*fakeapi.Storage){
		"The data is safe": func(*fakeapi.Storage) {},
		"is NOT safe":      func(c *fakeapi.Storage) { c.Denied = "patch persistentvolumes" },
		"PV pv has gone":   func(c *fakeapi.Storage) { c.Remove("pods/shop/db-1") },
		"may have asked for the disk": func(c *fakeapi.Storage) {
			c.Controllers = nil // a slow provisioner
			c.Merge(fakeapi.PV, "{status: {phase: Released}}")
		},
	} {
		run(t, says, func(t *testing.T) {
			c := deletions["PVC of a Deployment"].cluster(t)
			_, got := protect(t, c, dataPVC, func() { meanwhile(c) })
			if !strings.Contains(got, says) || strings.Contains(got, "data is safe") != (says == "The data is safe") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestARescueFromABackupAloneIsUnproved(t *testing.T) {
	run(t, "the PV was never retained", func(t *testing.T) {
		c := deletions["both of a StatefulSet"].cluster(t)
		c.Denied = "patch persistentvolumes"
		choice, _ := protect(t, c, dataPVC, func() {})
		c.Denied = ""
		c.Remove("statefulsets/shop/db")
		c.Remove("pods/shop/db-1")
		one, r := choice.Rescues[0], rescueRun{}.rescuer(t, c)
		before, _ := r.Look(t.Context(), one)
		rescueRun{target: dataPVC}.on(t.Context(), t, c)
		after, _ := r.Look(t.Context(), one)
		if _, done := one.Result(before, after); !done || len(one.Unproved(before, after)) != 1 {
			t.Errorf("after %v, done is %t and these are unproved: %v", c.Changes(), done, one.Unproved(before, after))
		}
	})
}
