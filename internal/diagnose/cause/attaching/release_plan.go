package attaching

import (
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// releaseUnderWay finds the attachment that an earlier step or run made, to carry on from it.
func releaseUnderWay(s *check.Pass, adopted *snapshot.VolumeAttachment) check.Result {
	chain := trace.ChainOfPV(s, adopted.PV)
	if chain.PV == nil {
		return check.Result{}
	}
	found := trace.AttachmentMatch(adopted)
	found.Confidence, found.Summary = finding.Certain,
		"unmoor has begun to release {volume} from {node}, where it was attached unknown to Kubernetes"
	found.Evidence = []finding.Evidence{
		trace.StateAt(adopted.Source, adopted.Created, "it has the annotation %s", snapshot.AdoptedAnnotation),
	}
	chain.Draw(&found, "refused", trace.LeftBranch(adopted, "being released"))
	if s.Live {
		release{chain, adopted.Node, adopted}.plan(s, &found)
	}
	return check.Found(found)
}

// release is the freeing of a volume from the node that has it. adopted is nil until the first step has made it.
type release struct {
	trace.Chain
	node    string
	adopted *snapshot.VolumeAttachment
}

// inUse returns the evidence that the node uses the disk, which no manual override counts against, and
// otherwise whether it is proven not to.
func (r release) inUse(s *check.Pass) (evidence string, idle bool) {
	if r.WantedOn(r.node) || slices.ContainsFunc(s.NodesListing(r.PV),
		func(n *snapshot.Node) bool { return n.Name == r.node }) {
		return "a pod there wants it, or its kubelet lists it", false
	}
	host := s.HostOf(r.node)
	if host == nil {
		return "", false
	}
	if mounts := trace.MountsOf(host, r.PV); len(mounts) > 0 {
		return "it is mounted at " + mounts[0].Point, false
	}
	disks, verdict := host.Suspects(r.PV.AsDevice(r.adopted))
	idle = verdict == device.Absent || len(disks) > 0 && (verdict == device.Verified || verdict == device.Slot)
	for _, disk := range disks {
		usage := host.Usage[disk.Name]
		if usage.InUse == device.InUseYes {
			return usage.Users[0].Text, false
		}
		idle = idle && usage.InUse == device.InUseNo
	}
	return "", idle
}

// underAnotherName reports whether the node that is said to have the disk may have it where its driver would not look.
func (r release) underAnotherName(s *check.Pass) bool {
	host := s.HostOf(r.node)
	if host == nil || !driver.Of(r.PV).Habits.DetachesByDeviceName {
		return false
	}
	_, verdict := host.Suspects(r.PV.AsDevice(nil))
	return verdict == device.Absent
}

// mountedElsewhere names another node that can write to a one-node volume, or nothing.
func (r release) mountedElsewhere(s *check.Pass) string {
	modes, _ := r.ModesAndDriver()
	for _, host := range s.Hosts {
		for _, m := range trace.MountsOf(host, r.PV) {
			if modes.OneNode() && host.Name != r.node && !trace.CutOff(host, m) {
				return fmt.Sprintf("Node %s has the volume mounted at %s.", host.Name, m.Point)
			}
		}
	}
	return ""
}

// inspected reports whether the node answers, and its disks were seen.
func (r release) inspected(s *check.Pass) bool {
	host := s.HostOf(r.node)
	return host != nil && host.Disks != nil && trace.SilenceOf(s, r.node, nil) == nil
}

const onOverride = "going by --released, which says that nothing there uses it"

func (r release) plan(s *check.Pass, c *check.Match) {
	disk := step.Dangling{
		Node: trace.NodeObject(s, r.node), PV: trace.ObjectOf(&r.PV.Meta), Driver: r.PV.Driver, Handle: r.PV.Handle,
	}
	name := "volumeattachment/" + kubelet.AttachmentName(r.PV.Handle, r.PV.Driver, r.node)
	overridden := slices.Contains(s.Released, r.node)
	evidence, idle := r.inUse(s)
	elsewhere, undetachable := r.mountedElsewhere(s), r.cannotDetach(s)
	// Making the VolumeAttachment is an attach. It takes nothing from another machine if this node has the disk.
	mayTake := r.adopted == nil && takesDisk(r.PV) != "" && !slices.Contains(hostsWith(s, r.PV), r.node)
	switch {
	case r.adopted != nil && r.adopted.Deleting():
		planning.Offer(s, c, r.PV.Ref, r.awaitDetach(s, disk, name))
		return
	case evidence != "":
		c.Obstacle = fmt.Sprintf("Node %s is using the disk: %s.", r.node, evidence)
	case elsewhere != "":
		c.Obstacle = elsewhere + " Some drivers detach a disk from whichever node has it."
	case disk.Node.UID == "":
		c.Obstacle = fmt.Sprintf("There is no node %s, or it could not be read.", r.node)
	case r.PV.Deleting() && r.adopted == nil:
		c.Obstacle = trace.CannotAttach(s, r.PV, r.node)
	case undetachable != "":
		c.Obstacle = undetachable
	case r.adopted == nil && !mayTake && r.underAnotherName(s):
		r.planRetry(s, c)
		return
	case mayTake && idle:
		c.Obstacle = fmt.Sprintf("Node %s does not show this disk, so another machine may have it. %s", r.node,
			takesDisk(r.PV))
		c.Advice = []finding.Advice{askTheProvider}
	case !idle && overridden && len(s.Helper) > 0 && !r.inspected(s):
		c.Obstacle = fmt.Sprintf("Node %s could not be looked at, so nothing confirms --released for it. "+
			"Without an image, --released is taken on trust.", r.node)
		c.FixWith = planning.FixOf(r.PV.Ref, "--released", r.node)
	case !idle && !overridden:
		c.Obstacle = fmt.Sprintf("Nothing proves that node %s has let go of the disk. Look there, and if nothing uses it, assert that with --released.", r.node)
		c.FixWith = planning.FixOf(r.PV.Ref, append([]string{"--released", r.node}, s.Helper...)...)
		if mayTake {
			c.Obstacle += " " + takesDisk(r.PV) + " So ask the provider too whether that is still " + r.node + "."
		}
		if len(s.Helper) == 0 {
			c.Obstacle += " With --image, unmoor looks for itself."
		}
	case mayTake && !sawOtherNodes(s, r.PV, r.node, c):
	default:
		proof, flags := "which shows the disk unused", []string(nil)
		if !idle {
			proof, flags = onOverride, releasedFlag(s)
		}
		steps := r.steps(disk, name, proof, s.Now)
		if mayTake {
			steps[0] = markOverridden(steps[0], r.PV)
		}
		planning.Offer(s, c, r.PV.Ref, slices.Concat(steps, r.retries(s), planning.AwaitWorkload(s, r.Chain, nil)), flags...)
		return
	}
	// Making the VolumeAttachment may itself have attached the disk, and only its use shows that the node had
	// it before. So it stays,
	// unless it does harm: the attacher keeps trying one that is not attached, and a controller manager
	// detaches one that is not inline.
	if a := r.adopted; a != nil && (evidence != "" || undetachable != "" || !a.Attached || !a.Inline) {
		c.Plan = finding.Plan{step.New(step.WithdrawAttachment{Dangling: disk}, finding.Step{
			Summary: fmt.Sprintf("Remove %s, which unmoor made, without a detach. If Kubernetes may count on it, remove only unmoor's annotation.", name),
			ByHand:  finding.Kubectl("patch", name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).And(finding.Kubectl("delete", name)),
		})}
		if evidence == "" && !a.Attached && mayBeAttaching(a, s.Now) {
			c.Plan[0].Awaits = "the driver may still be attaching the disk to " + r.node // which would end with no record of it
		}
	}
}

// planRetry is for a disk that the driver could not detach. It may have been detached since the error.
func (r release) planRetry(s *check.Pass, c *check.Match) {
	plan := retryAttaches(s, r.Chain)
	if len(plan) == 0 {
		return
	}
	plan[0].Summary += fmt.Sprintf(" Node %s has no disk under the device name that driver %s gives this volume, and the "+
		"driver detaches only by that name. If the attach fails again, the disk is there under another name and may be "+
		"in use: check that, and detach it through the provider.", r.node, r.PV.Driver)
	planning.Offer(s, c, r.PV.Ref, append(plan, planning.AwaitWorkload(s, r.Chain, nil)...))
}

// awaitDetach is for a driver that has been told, which cannot be undone.
func (r release) awaitDetach(s *check.Pass, disk step.Dangling, name string) finding.Plan {
	plan := finding.Plan{step.New(step.ReleaseAttachment{Dangling: disk}, finding.Step{
		Summary: fmt.Sprintf("Wait until the driver has detached the disk from %s.", r.node),
		ByHand:  finding.Kubectl("wait", "--for=delete", name),
	})}
	return slices.Concat(plan, r.retries(s), planning.AwaitWorkload(s, r.Chain, nil))
}

// retries follow the detach. Unless the disk was attached here it may be in use on any machine, and some
// drivers would take it.
func (r release) retries(s *check.Pass) finding.Plan {
	unconfirmed := r.adopted != nil && !r.adopted.Attached && (r.adopted.Deleting() || r.adopted.AttachError.Message != "")
	if unconfirmed && takesDisk(r.PV) != "" {
		return nil
	}
	return retryAttaches(s, r.Chain)
}

// cannotDetach says why the attacher would not call the driver, or nothing. Once it has, a detach needs no CSINode.
func (r release) cannotDetach(s *check.Pass) string {
	a := r.adopted
	registered := slices.ContainsFunc(s.DriversOn(r.node), func(d snapshot.NodeDriver) bool {
		return d.Name == r.PV.Driver
	})
	switch {
	case a != nil && a.Detaches():
	case a != nil && a.AttachError.Message != "":
		return fmt.Sprintf("The attacher has not called driver %s, so it would not detach the disk from %s. Its error is: %s",
			r.PV.Driver, r.node, a.AttachError.Message)
	case a != nil && a.Attached:
		return fmt.Sprintf("%s lacks the attacher's finalizer, so deleting it would not detach the disk from %s.", a.Arg(),
			r.node)
	case !registered && (s.CSINodes.Get("", r.node) != nil || s.Listed[snapshot.KindCSINode]):
		return fmt.Sprintf("CSINode %s does not list driver %s, so the attacher cannot detach the disk from that node. "+
			"Start the driver's node plugin there, or detach the disk through the provider.", r.node, r.PV.Driver)
	}
	return ""
}

// mayBeAttaching reports whether the driver may be at work on a record that is not attached.
// The attacher adds its finalizer
// before it calls the driver. Some drivers never give a final answer, and a record that stays is a danger too.
func mayBeAttaching(a *snapshot.VolumeAttachment, now time.Time) bool {
	const longestAttach = 2 * time.Minute // what Kubernetes itself waits for one
	return a.Detaches() && (a.AttachError.Message == "" ||
		a.AttachError.Unfinished() && now.Sub(a.Created) < longestAttach)
}

func (r release) steps(disk step.Dangling, name, proof string, now time.Time) finding.Plan {
	detach := step.New(step.ReleaseAttachment{Dangling: disk}, finding.Step{
		Overridden: proof == onOverride,
		Summary:    fmt.Sprintf("Look again, and delete unmoor's VolumeAttachment. The driver then detaches the disk from %s, %s.", r.node, proof),
		ByHand:     finding.Kubectl("delete", name),
	})
	// The driver's answer may say which device the disk is, so it is waited for.
	if a := r.adopted; a == nil || !a.Attached && (a.AttachError.Message == "" || mayBeAttaching(a, now)) {
		detach.Awaits = "the driver has yet to confirm the attachment to " + r.node
	}
	if r.adopted != nil {
		return finding.Plan{detach}
	}
	return finding.Plan{step.New(step.AdoptAttachment{Dangling: disk}, finding.Step{
		TakesDisk: takesDisk(r.PV) != "",
		Summary: fmt.Sprintf("Create a VolumeAttachment, annotated as unmoor's, which says that %s is attached to %s, %s.", r.PV.Arg(),
			r.node, proof),
		ByHand: finding.Kubectl("get", name),
	}), detach}
}
