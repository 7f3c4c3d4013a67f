package repair

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/test/fakeapi"
)

func TestAFailoverEndsNoClaimThatItsPlanDidNotName(t *testing.T) {
	w := newWorld(t)
	f, long := w.facts, w.facts.Now.Add(-time.Hour)
	w.settings = check.Settings{Fenced: []string{"b"}}
	f.Nodes.Get("", "b").Ready = "Unknown"
	f.Attachments.All()[0].Adopted = false
	pod := f.Pods.Get("shop", "db")
	pod.Node, pod.Phase, pod.Mounted, pod.Deleted = "b", "Running", true, long
	f.PVs.Get("", "pv").Modes = snapshot.AccessModes{"ReadWriteOnce"}
	planned := w.step(t, "taint-node")
	guard := func(planned finding.Step) error {
		_, err := w.guard(t.Context(), step.Attempt{Planned: planned})
		return err
	}
	if err := guard(planned); err != nil {
		t.Fatal(err)
	}

	// Kubernetes has deleted this pod, and only its record keeps the claim.
	inBank := func(kind snapshot.Kind) snapshot.Meta {
		return snapshot.Meta{Ref: snapshot.Ref{Kind: kind, Namespace: "bank", Name: "ledger"}, UID: "uid", Deleted: long}
	}
	f.PVCs.Put(&snapshot.PVC{Meta: inBank(snapshot.KindPVC), Phase: "Bound"})
	f.Pods.Put(&snapshot.Pod{Meta: inBank(snapshot.KindPod), Node: "b", Phase: "Running", Volumes: []snapshot.PodVolume{{PVC: "ledger"}}})
	if err := guard(planned); !step.IsRefusal(err) || !strings.Contains(err.Error(), "bank/ledger") || !strings.Contains(err.Error(), "fix node/b --fenced b") {
		t.Errorf("got %v", err)
	}
	if err := guard(w.step(t, "taint-node")); err != nil {
		t.Errorf("a plan that names the claim: %v", err)
	}
}

func TestAnAnswerAgesFromWhenItWasAskedFor(t *testing.T) {
	for takes, want := range map[time.Duration]int{time.Second: 1, offFor: 2} {
		w, asked := newWorld(t), 0
		w.Heartbeat = func(context.Context, string) (cluster.Heartbeat, error) { return cluster.Heartbeat{Missed: true}, nil }
		w.Fence = fakeapi.Fence(func() bool { asked++; time.Sleep(takes); return true })
		synctest.Test(t, func(t *testing.T) {
			err := errors.Join(w.awaitSilent(t.Context(), trace.NodeObject(w.scene(), "b")), w.stillOff(t.Context(), w.scene(), "b"))
			time.Sleep(time.Second)
			if err = errors.Join(err, w.stillOff(t.Context(), w.scene(), "b")); err != nil || asked != want {
				t.Errorf("a check that takes %s was asked %d times: %v", takes, asked, err)
			}
		})
	}
}

func TestAStepThatHasBecomeRiskierIsRefused(t *testing.T) {
	risks := []finding.Risk{finding.Safe, finding.Disruptive, finding.Lossy, finding.Fenced}
	for _, agreed := range risks {
		for _, now := range risks {
			untaint := func(risk finding.Risk) finding.Step { return step.New(step.UntaintNode{}, finding.Step{Risk: risk}) }
			_, err := compare(untaint(agreed), untaint(now), finding.Finding{})
			if covered := now == agreed || now == finding.Safe; step.IsRefusal(err) == covered {
				t.Errorf("planned as %s, and now %s: got %v", agreed, now, err)
			}
		}
	}
}
