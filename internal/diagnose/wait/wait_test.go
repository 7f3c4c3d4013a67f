package wait_test

import (
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	ebs, gce, azure = "ebs.csi.aws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com"

	timedOut   = "rpc error: code = DeadlineExceeded desc = context deadline exceeded"
	inUse      = "rpc error: code = Internal desc = VolumeInUse"
	throttled  = "rpc error: code = Unavailable desc = RequestLimitExceeded"
	gceBackOff = `rpc error: code = Internal desc = ControllerPublish not permitted on node "a" due to backoff condition`
)

// scene is a pod that has waited on node a for five minutes, and whose disk is attached there but not reported.
type scene struct {
	*snapshot.Snapshot
	pod  *snapshot.Pod
	pv   *snapshot.PV
	a    *snapshot.VolumeAttachment
	node *snapshot.Node
}

func newScene() scene {
	s := scene{Snapshot: snapshot.New()}
	s.Now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	s.Listed = map[snapshot.Kind]bool{snapshot.KindPod: true, snapshot.KindVolumeAttachment: true}
	meta := func(kind snapshot.Kind, namespace, name string) snapshot.Meta {
		return snapshot.Meta{Ref: snapshot.Ref{Kind: kind, Namespace: namespace, Name: name}, Created: s.ago(300)}
	}
	s.pod = &snapshot.Pod{
		Meta: meta(snapshot.KindPod, "shop", "db"), Node: "a", Since: s.ago(300),
		Volumes: []snapshot.PodVolume{{PVC: "data"}},
	}
	s.pv = &snapshot.PV{
		Meta: meta(snapshot.KindPV, "", "pv"), Driver: ebs, Handle: "vol-1", Modes: []string{"ReadWriteOnce"},
	}
	s.a = &snapshot.VolumeAttachment{
		Meta: meta(snapshot.KindVolumeAttachment, "", "to-a"), PV: "pv", Node: "a", Driver: ebs, Attached: true,
	}
	s.a.Finalizers = []string{snapshot.AttacherFinalizer}
	s.node = &snapshot.Node{Meta: meta(snapshot.KindNode, "", "a"), Ready: "True", InUse: []string{s.pv.UniqueName()}}
	s.Pods.Put(s.pod)
	s.PVs.Put(s.pv)
	s.Attachments.Put(s.a)
	s.Nodes.Put(s.node)
	s.PVCs.Put(&snapshot.PVC{Meta: meta(snapshot.KindPVC, "shop", "data"), PV: "pv"})
	s.Nodes.Put(&snapshot.Node{Meta: meta(snapshot.KindNode, "", "b"), Ready: "True"})
	return s
}

func (s scene) ago(seconds time.Duration) time.Time { return s.Now.Add(-seconds * time.Second) }

func (s scene) use(driver string) {
	s.pv.Driver, s.a.Driver = driver, driver
	s.node.InUse = []string{s.pv.UniqueName()}
}

func (s scene) fail(message string, secondsAgo time.Duration) {
	s.a.Attached, s.a.AttachError = false, snapshot.Failure{Message: message, At: s.ago(secondsAgo)}
}

func (s scene) event(text string, secondsAgo time.Duration) {
	s.Messages = append(s.Messages, &snapshot.Message{
		About: snapshot.About{Pod: s.pod.Ref}, Quotes: []snapshot.Quote{{Text: text}},
		Last: snapshot.LogTime{Time: s.ago(secondsAgo)},
	})
}

func (s scene) attachToB() *snapshot.VolumeAttachment {
	other := *s.a
	other.Name, other.Node, other.Attached = "to-b", "b", true
	s.Attachments.Put(&other)
	return &other
}

func (s scene) addPodOnB() {
	other := *s.pod
	other.Name, other.Node = "other", "b"
	s.Pods.Put(&other)
}

func TestTheWaitThatHoldsIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(scene)
		on     finding.Party
		within int
	}{
		"the first call runs":  {func(s scene) { s.a.Attached = false }, finding.OnCloud, 0},
		"no attacher":          {func(s scene) { s.a.Attached, s.a.Finalizers = false, nil }, finding.OnAttacher, 0},
		"a fresh timeout":      {func(s scene) { s.fail(timedOut, 3) }, finding.OnCloud, 0},
		"an old timeout":       {func(s scene) { s.fail(timedOut, 45) }, finding.OnAttacher, 212},
		"prompted since":       {func(s scene) { s.fail(timedOut, 45); s.a.Prompted = s.ago(5) }, finding.OnCloud, 0},
		"prompted before":      {func(s scene) { s.fail(timedOut, 45); s.a.Prompted = s.ago(60) }, finding.OnAttacher, 255},
		"throttled":            {func(s scene) { s.fail(throttled, 3) }, finding.OnAttacher, 296},
		"a driver's back-off":  {func(s scene) { s.use(gce); s.fail(gceBackOff, 10) }, finding.OnDriver, 290},
		"attached":             {func(s scene) { s.event("AttachVolume.Attach failed", 50) }, finding.OnController, 72},
		"Events were dropped":  {func(s scene) { s.event("AttachVolume.Attach failed", 200) }, finding.OnController, 122},
		"reported":             {func(s scene) { s.node.Attached = s.node.InUse }, finding.OnKubelet, 0},
		"nothing can be read":  {func(s scene) { s.Listed = nil }, "", 0},
		"a pod keeps the disk": {func(s scene) { s.attachToB(); s.addPodOnB(); s.fail(inUse, 3) }, "", 0},
		"a mount has failed": {func(s scene) {
			s.node.Attached = s.node.InUse
			s.event("MountVolume.MountDevice failed", 100)
		}, finding.OnKubelet, 22},
		"a mount failed at first": {func(s scene) {
			s.node.Attached = s.node.InUse
			s.event("MountVolume.SetUp failed", 298)
		}, finding.OnKubelet, 0},
		"the detach is unnoticed": {func(s scene) {
			s.Attachments, s.pv.CSI = snapshot.Table[*snapshot.VolumeAttachment]{}, true
			s.event("Multi-Attach error", 100)
			s.Messages[0].Volume = "pv"
		}, finding.OnController, 60},
		"the old node detaches": {func(s scene) { s.attachToB().Deleted = s.Now; s.fail(inUse, 3) }, finding.OnCloud, 0},
		"the old node unmounts": {func(s scene) {
			s.attachToB()
			s.a.Attached, s.Nodes.Get("", "b").InUse = false, s.node.InUse
		}, finding.OnKubelet, 0},
	} {
		s := newScene()
		c.edit(s)
		if got := wait.OfPod(s.Index(), s.pod); got.On != c.on || got.WithinSeconds != c.within {
			t.Errorf("%s: got %+v, want %q within %d s", name, got, c.on, c.within)
		}
	}
}

// The driver gives each call the same answer, after the given time.
func TestPromptsAreSpacedByTheirAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		answer string
		takes  time.Duration
		want   int
	}{
		"after each timeout":  {timedOut, 15 * time.Second, 19},
		"never during a call": {timedOut, 25 * time.Second, 12},
		"turned away at once": {"code = Aborted desc = in progress", 0, 35},
		"a final error":       {inUse, 0, 13},
		"throttled":           {throttled, 0, 4},
		"out of quota":        {"code = ResourceExhausted", 0, 4},
		"a driver's back-off": {gceBackOff, 0, 30},
	} {
		s, got := newScene(), 0
		s.use(gce)
		s.fail(c.answer, 0)
		var prompts wait.Prompts
		var answerDue time.Time
		for end := s.Now.Add(5 * time.Minute); s.Now.Before(end); s.Now = s.Now.Add(time.Second) {
			if !answerDue.IsZero() && s.Now.After(answerDue) {
				s.fail(c.answer, 0)
				answerDue = time.Time{}
			}
			if prompts.Due(s.a, s.Now) {
				prompts.Add(s.a, s.Now)
				got, answerDue = got+1, s.Now.Add(c.takes)
			}
		}
		if got != c.want {
			t.Errorf("%s: %d prompts in five minutes, want %d", name, got, c.want)
		}
	}
}

func TestAWaitPromptsNoAttachThatCouldTakeADisk(t *testing.T) {
	for name, c := range map[string]struct {
		edit        func(scene)
		freed, want bool
	}{
		"EBS":                       {func(scene) {}, false, true},
		"force-attach":              {func(s scene) { s.pv.ForceAttach = true }, false, false},
		"Azure":                     {func(s scene) { s.use(azure) }, false, false},
		"Azure, just freed":         {func(s scene) { s.use(azure) }, true, true},
		"Azure, a call under way":   {func(s scene) { s.use(azure); s.fail(timedOut, 3) }, false, true},
		"Azure, an old timeout":     {func(s scene) { s.use(azure); s.fail(timedOut, 200) }, false, false},
		"Azure, a detach":           {func(s scene) { s.use(azure); s.a.Deleted = s.Now }, false, true},
		"another node still has it": {func(s scene) { s.attachToB().Deleted = s.Now }, true, false},
	} {
		s := newScene()
		s.fail(inUse, 3)
		c.edit(s)
		if got := wait.MayPrompt(s.Index(), s.pv, s.a, c.freed); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAnAttachIsReportedOnlyIfNoSecondNodeCanGetTheDisk(t *testing.T) {
	const notWaiting, twice, rival = "no pod on a is waiting", "not known to refuse a second attach", "another node"
	for name, c := range map[string]struct {
		edit func(scene)
		why  string
	}{
		"EBS":                 {func(scene) {}, ""},
		"for many nodes":      {func(s scene) { s.use("x.example"); s.pv.Modes[0] = "ReadWriteMany"; s.attachToB() }, ""},
		"an unknown driver":   {func(s scene) { s.use("x.example") }, twice},
		"Azure":               {func(s scene) { s.use(azure) }, twice},
		"force-attach":        {func(s scene) { s.pv.ForceAttach = true }, twice},
		"Cinder":              {func(s scene) { s.use("cinder.csi.openstack.org") }, twice},
		"attached elsewhere":  {func(s scene) { s.attachToB() }, rival},
		"wanted elsewhere":    {func(s scene) { s.addPodOnB() }, rival},
		"out of service":      {func(s scene) { s.node.OutOfService = true }, "out-of-service"},
		"not all were read":   {func(s scene) { s.Listed = nil }, "could not all be read"},
		"not attached":        {func(s scene) { s.a.Attached = false }, notWaiting},
		"being detached":      {func(s scene) { s.a.Deleted = s.Now }, notWaiting},
		"unmoor's own":        {func(s scene) { s.a.Adopted = true }, notWaiting},
		"not in use":          {func(s scene) { s.node.InUse = nil }, notWaiting},
		"the node is lost":    {func(s scene) { s.node.Ready = "Unknown" }, notWaiting},
		"the pod was deleted": {func(s scene) { s.pod.Deleted = s.Now }, notWaiting},
	} {
		s := newScene()
		c.edit(s)
		if got := wait.WhyNotReport(s.Index(), s.a); !strings.Contains(got, c.why) || (got == "") != (c.why == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.why)
		}
	}
}
