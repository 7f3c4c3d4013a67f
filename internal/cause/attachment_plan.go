package cause

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/kubelet"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// planReattach has the attacher repeat its call. Deleting the attachment would
// do it too, by way of a forced detach and a minute's wait for the controller.
// It returns the nodes that could show the disk to be elsewhere.
func planReattach(s *check.Scene, a *snapshot.Attachment, chain chain, c *check.Case) (visit []string) {
	if c.Obstacle = cannotAttach(s, chain.volume, a.Node); c.Obstacle != "" {
		return nil
	}
	if modes, _ := chain.modesAndDriver(); modes.OneNode() {
		visit = []string{check.EveryNode}
		if c.Obstacle = mayBeElsewhere(s, chain.volume, a.Node); c.Obstacle != "" {
			c.Advice = []finding.Advice{{Text: "Ask the provider which machine has the disk, and see on that one what uses it:", Commands: []string{listDisks}}}
			return visit
		}
	}
	step := finding.Step{
		Action: finding.Reattach, Risk: finding.Safe, Target: finding.Target{Volume: objectOf(&chain.volume.Meta), Attachment: objectOf(&a.Meta)},
		Summary: fmt.Sprintf("Mark %s as not attached, so that its driver attaches the disk to %s again. Nothing is detached.", a.Arg(), a.Node),
		Command: s.Kubectl("patch", a.Arg(), "--subresource=status", "--type=merge", "-p", `{"status":{"attached":false}}`),
	}
	offer(s, c, chain.volume.Ref, append(finding.Plan{step}, awaitWorkload(s, chain, nil)...))
	return visit
}

// mayBeElsewhere says why a node other than the named one may have the disk, or nothing.
func mayBeElsewhere(s *check.Scene, volume *snapshot.Volume, node string) string {
	shown := hostsWith(s, volume)
	for _, host := range s.Hosts {
		if host.Name != node && (slices.Contains(shown, host.Name) || len(mountsOf(host, volume)) > 0) {
			return fmt.Sprintf("Node %s has this disk, and may be writing to it.", host.Name)
		}
	}
	switch {
	case len(s.AttachmentsOf(volume.Name)) > 1, slices.ContainsFunc(s.NodesListing(volume), func(n *snapshot.Node) bool { return n.Name != node }):
		return "Another node has a record of this volume too, and may be writing to it."
	case !s.Listed[snapshot.KindAttachment]:
		return "The VolumeAttachments were not all seen, and another node may have one of this volume."
	}
	return ""
}

// planRelease frees a dangling disk from the one node that has it. It returns the nodes that could show more.
func planRelease(s *check.Scene, chain chain, named holder, c *check.Case) (visit []string) {
	if !s.Live || chain.volume == nil || !chain.volume.CSI || !s.Listed[snapshot.KindAttachment] {
		return nil
	}
	var candidates []string
	switch {
	case named.node != nil:
		candidates, visit = []string{named.node.Name}, []string{named.node.Name}
	case named.machine != "":
		c.Obstacle = "Kubernetes can have a disk detached only from a node of its own, and that machine is not known to be one."
		return nil
	default:
		visit = []string{check.EveryNode}
		if candidates = hostsWith(s, chain.volume); candidates == nil {
			candidates = s.Released
		}
	}
	if len(candidates) == 0 && noHostHas(s, chain.volume) {
		// The error may be older than a detach, such as that of a run that was killed.
		offer(s, c, chain.volume.Ref, append(retryAttaches(s, chain), awaitWorkload(s, chain, nil)...))
		return visit
	}
	if len(candidates) != 1 || candidates[0] == c.About.Node {
		c.Obstacle = "The error does not name the machine that has the disk, and no single node was seen to have it."
		c.Fix = fixOf(s, chain.volume.Ref, s.HelperFlags()...)
		if len(s.Helper) == 0 {
			c.Obstacle = "The error does not name the machine that has the disk. With --image, unmoor looks for it on the nodes."
		} else {
			c.Obstacle += " Ask the provider which it is. If that is a node, and nothing there uses the disk, vouch for it."
			c.Fix = fixOf(s, chain.volume.Ref, append([]string{"--released", "NODE"}, s.Helper...)...)
		}
		return visit
	}
	release{chain, candidates[0], nil}.plan(s, c)
	return visit
}

// hostsWith returns the nodes on which a disk was seen that has the volume's identity.
func hostsWith(s *check.Scene, volume *snapshot.Volume) (names []string) {
	for _, host := range s.Hosts {
		if _, verdict := host.Suspects(volume.AsDevice(nil)); verdict == device.Verified {
			names = append(names, host.Name)
		}
	}
	return names
}

func noHostHas(s *check.Scene, volume *snapshot.Volume) bool {
	return len(s.Hosts) > 0 && !slices.ContainsFunc(s.Hosts, func(host *snapshot.Host) bool {
		_, verdict := host.Suspects(volume.AsDevice(nil))
		return verdict != device.Absent
	})
}

// releaseUnderWay finds the attachment that an earlier step or run made, to carry on from it.
func releaseUnderWay(s *check.Scene, adopted *snapshot.Attachment) check.Verdict {
	chain := chainOfVolume(s, adopted.Volume)
	if chain.volume == nil {
		return check.Verdict{}
	}
	found := attachmentCase(adopted)
	found.Confidence, found.Summary = finding.Certain, "unmoor has begun to release {volume} from {node}, where it was attached unknown to Kubernetes"
	found.Evidence = []finding.Evidence{stateAt(adopted.Source, adopted.Created, "it has the annotation %s", snapshot.AdoptedAnnotation)}
	chain.draw(&found, "refused", leftBranch(adopted, "being released"))
	if s.Live {
		release{chain, adopted.Node, adopted}.plan(s, &found)
	}
	return check.Found(found)
}

// release is the freeing of a volume from the node that has it. adopted is nil until the first step has made it.
type release struct {
	chain
	node    string
	adopted *snapshot.Attachment
}

// inUse returns the evidence that the node uses the disk, which nobody's word overrides, and otherwise whether it is proven not to.
func (r release) inUse(s *check.Scene) (evidence string, idle bool) {
	if r.wantedOn(r.node) || slices.ContainsFunc(s.NodesListing(r.volume), func(n *snapshot.Node) bool { return n.Name == r.node }) {
		return "a pod there wants it, or its kubelet lists it", false
	}
	host := s.HostOf(r.node)
	if host == nil {
		return "", false
	}
	if mounts := mountsOf(host, r.volume); len(mounts) > 0 {
		return "it is mounted at " + mounts[0].Point, false
	}
	disks, verdict := host.Suspects(r.volume.AsDevice(r.adopted))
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

// mountedElsewhere names another node that can write to a one-node volume, or nothing.
func (r release) mountedElsewhere(s *check.Scene) string {
	modes, _ := r.modesAndDriver()
	for _, host := range s.Hosts {
		for _, m := range mountsOf(host, r.volume) {
			if modes.OneNode() && host.Name != r.node && !cutOff(host, m) {
				return fmt.Sprintf("Node %s has the volume mounted at %s.", host.Name, m.Point)
			}
		}
	}
	return ""
}

// inspected reports whether the node answers, and its disks were seen.
func (r release) inspected(s *check.Scene) bool {
	host := s.HostOf(r.node)
	return host != nil && host.Disks != nil && silenceOf(s, r.node, nil) == nil
}

const onYourWord = "on your word that nothing there uses it"

func (r release) plan(s *check.Scene, c *check.Case) {
	target := finding.Target{Node: nodeObject(s, r.node), Volume: objectOf(&r.volume.Meta), Driver: r.volume.Driver, Handle: r.volume.Handle}
	name := "volumeattachment/" + kubelet.AttachmentName(r.volume.Handle, r.volume.Driver, r.node)
	vouched := slices.Contains(s.Released, r.node)
	evidence, idle := r.inUse(s)
	elsewhere := r.mountedElsewhere(s)
	switch {
	case r.adopted != nil && r.adopted.Deleting():
		// The driver has been told, and that cannot be taken back.
		offer(s, c, r.volume.Ref, slices.Concat(finding.Plan{{
			Action: finding.ReleaseAttachment, Risk: finding.Safe, Target: target,
			Summary: fmt.Sprintf("Wait until the driver has detached the disk from %s.", r.node),
			Command: s.Kubectl("wait", "--for=delete", name),
		}}, retryAttaches(s, r.chain), awaitWorkload(s, r.chain, nil)))
		return
	case evidence != "":
		c.Obstacle = fmt.Sprintf("Node %s is using the disk: %s.", r.node, evidence)
	case elsewhere != "":
		c.Obstacle = elsewhere + " Some drivers detach a disk from whichever node has it."
	case target.Node.UID == "":
		c.Obstacle = fmt.Sprintf("There is no node %s, or it could not be read.", r.node)
	case r.volume.Deleting() && r.adopted == nil:
		c.Obstacle = cannotAttach(s, r.volume, r.node)
	case !idle && vouched && len(s.Helper) > 0 && !r.inspected(s):
		c.Obstacle = fmt.Sprintf("Node %s could not be looked at, so nothing checks your word that it has let go of the disk. "+
			"Without an image, your word stands alone.", r.node)
		c.Fix = fixOf(s, r.volume.Ref, "--released", r.node)
	case !idle && !vouched:
		c.Obstacle = fmt.Sprintf("Nothing proves that node %s has let go of the disk. Look there, and if nothing uses it, vouch for that.", r.node)
		c.Fix = fixOf(s, r.volume.Ref, append([]string{"--released", r.node}, s.Helper...)...)
		if len(s.Helper) == 0 {
			c.Obstacle += " With --image, unmoor looks for itself."
		}
	default:
		proof, flags := "which shows the disk unused", []string(nil)
		if !idle {
			proof, flags = onYourWord, []string{"--released", r.node}
		}
		offer(s, c, r.volume.Ref, slices.Concat(r.steps(s, target, name, proof), retryAttaches(s, r.chain), awaitWorkload(s, r.chain, nil)), flags...)
		return
	}
	// Making the record may itself have attached the disk. Only its use shows that the node had it before.
	// One that has attached nothing would take the disk as soon as the other node let go.
	if r.adopted != nil && (evidence != "" || elsewhere != "" && !r.adopted.Attached) {
		c.Plan = finding.Plan{{
			Action: finding.WithdrawAttachment, Risk: finding.Safe, Target: target,
			Summary: fmt.Sprintf("Remove %s, which unmoor made, without a detach. If Kubernetes may count on it, remove only unmoor's mark.", name),
			Command: s.Kubectl("patch", name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`) + " && " + s.Kubectl("delete", name),
		}}
		if evidence == "" && mayBeAttaching(r.adopted, s.Now) {
			c.Plan[0].Awaits = "the driver may still be attaching the disk to " + r.node // which would end with no record of it
		}
	}
}

// notFinal are the answers after which a driver may go on with the call.
var notFinal = regexp.MustCompile(`code = (?:DeadlineExceeded|Aborted|Canceled|Unavailable|ResourceExhausted)`)

// mayBeAttaching reports whether the driver may be at work on a record that is not attached. The attacher adds its finalizer
// before it calls the driver. Some drivers never give a final answer, and a record that stays is a danger too.
func mayBeAttaching(a *snapshot.Attachment, now time.Time) bool {
	const longestAttach = 2 * time.Minute // what Kubernetes itself waits for one
	answer := a.AttachError.Message
	return len(a.Finalizers) > 0 && (answer == "" || notFinal.MatchString(answer) && now.Sub(a.Created) < longestAttach)
}

func (r release) steps(s *check.Scene, target finding.Target, name, proof string) finding.Plan {
	detach := finding.Step{
		Action: finding.ReleaseAttachment, Risk: finding.Safe, Target: target, Vouched: proof == onYourWord,
		Summary: fmt.Sprintf("Look again, and delete unmoor's VolumeAttachment. The driver then detaches the disk from %s, %s.", r.node, proof),
		Command: s.Kubectl("delete", name),
	}
	// The driver's answer may say which device the disk is, so it is waited for.
	if a := r.adopted; a == nil || !a.Attached && a.AttachError.Message == "" {
		detach.Awaits = "the driver has yet to confirm the attachment to " + r.node
	}
	if r.adopted != nil {
		return finding.Plan{detach}
	}
	return finding.Plan{{
		Action: finding.AdoptAttachment, Risk: finding.Safe, Target: target,
		Summary: fmt.Sprintf("In a VolumeAttachment marked as unmoor's, record that %s is attached to %s, %s.", r.volume.Arg(), r.node, proof),
		Command: s.Kubectl("get", name),
	}, detach}
}

// retryAttaches cuts the attacher's back-off, of up to five minutes, short.
func retryAttaches(s *check.Scene, chain chain) (plan finding.Plan) {
	for _, a := range s.AttachmentsOf(chain.name) {
		if !a.Adopted && !a.Attached {
			plan = append(plan, finding.Step{
				Action: finding.RetryAttach, Risk: finding.Safe, Target: finding.Target{Volume: objectOf(&chain.volume.Meta), Attachment: objectOf(&a.Meta)},
				Summary: fmt.Sprintf("Have the attach to %s tried again at once.", a.Node),
				Command: s.Kubectl("annotate", "--overwrite", a.Arg(), "retried=now"),
			})
		}
	}
	return plan
}
