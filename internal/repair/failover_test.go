package repair

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/fence"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/snapshot"
)

func TestAFailoverEndsNoClaimThatItsPlanDidNotName(t *testing.T) {
	w := newWorld(t)
	f, long := w.facts, w.facts.Now.Add(-time.Hour)
	w.settings = check.Settings{Fenced: []string{"b"}}
	f.Nodes.Get("", "b").Ready = "Unknown"
	f.Attachments.All()[0].Adopted = false
	pod := f.Pods.Get("shop", "db")
	pod.Node, pod.Phase, pod.Mounted, pod.Deleted = "b", "Running", true, long
	f.Volumes.Get("", "pv").Modes = snapshot.AccessModes{"ReadWriteOnce"}
	step := w.step(t, finding.TaintNode)
	guard := func(step finding.Step) error {
		_, err := w.guard(t.Context(), step.Target.Node.Ref, step, func(*check.Scene, finding.Target) bool { return false })
		return err
	}
	if err := guard(step); err != nil {
		t.Fatal(err)
	}

	// Kubernetes has deleted this pod, and only its record keeps the claim.
	inBank := func(kind snapshot.Kind) snapshot.Meta {
		return snapshot.Meta{Ref: snapshot.Ref{Kind: kind, Namespace: "bank", Name: "ledger"}, UID: "uid", Deleted: long}
	}
	f.Claims.Put(&snapshot.Claim{Meta: inBank(snapshot.KindClaim), Phase: "Bound"})
	f.Pods.Put(&snapshot.Pod{Meta: inBank(snapshot.KindPod), Node: "b", Phase: "Running", Volumes: []snapshot.PodVolume{{Claim: "ledger"}}})
	if err := guard(step); !IsRefusal(err) || !strings.Contains(err.Error(), "bank/ledger") || !strings.Contains(err.Error(), "fix node/b --fenced b") {
		t.Errorf("got %v", err)
	}
	if err := guard(w.step(t, finding.TaintNode)); err != nil {
		t.Errorf("a plan that names the claim: %v", err)
	}
}

func TestEveryMachineOfANodesNameMustBeOff(t *testing.T) {
	w := newWorld(t)
	for _, a := range []struct{ name, driver, id string }{{"1", driver, "i-new"}, {"2", driver, "i-old"}, {"3", driver, "i-old"}, {"4", "other", "b"}} {
		meta := snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindAttachment, Name: a.name}}
		w.facts.Attachments.Put(&snapshot.Attachment{Meta: meta, Node: "b", Driver: a.driver, NodeID: a.id})
	}
	for _, off := range [][]string{{"i-old"}, {"i-new"}, {"b"}, {"i-old", "i-new"}} {
		err := AskFence(t.Context(), func(_ context.Context, m fence.Machine) error {
			if !slices.Contains(off, m.NodeID) {
				return errors.New("it is running")
			}
			return nil
		}, w.scene(), "b")
		if (err == nil) != (len(off) == 2) {
			t.Errorf("with %q off: %v", off, err)
		}
	}
}

func TestAnEarlierMachineIsAskedAboutWithoutTheNodesProviderID(t *testing.T) {
	for present, want := range map[string][]fence.Machine{
		"i-old": {{Node: "b", ProviderID: "aws:///node", NodeID: "i-old"}},
		"i-new": {{Node: "b", ProviderID: "aws:///node"}, {Node: "b", NodeID: "i-old"}},
	} {
		w := newWorld(t)
		a := w.facts.Attachments.All()[0]
		a.Driver, a.NodeID, w.facts.Nodes.Get("", "b").ProviderID = driver, "i-old", "aws:///node"
		meta := snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindCSINode, Name: "b"}}
		w.facts.CSINodes.Put(&snapshot.CSINode{Meta: meta, Drivers: []snapshot.NodeDriver{{Name: driver, NodeID: present}}})
		if got := machinesOf(w.scene(), "b"); !slices.Equal(got, want) {
			t.Errorf("with %s as the node: asked about %+v", present, got)
		}
	}
}
