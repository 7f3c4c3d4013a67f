package attaching

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/cause/holding"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

// planReattach has the attacher repeat its call. Deleting the attachment would
// do it too, by way of a forced detach and a minute's wait for the controller.
// It returns the nodes that could show the disk to be elsewhere.
func planReattach(s *check.Pass, a *snapshot.VolumeAttachment, chain trace.Chain, c *check.Match) (toInspect []string) {
	if c.Obstacle = trace.CannotAttach(s, chain.PV, a.Node); c.Obstacle != "" {
		return nil
	}
	modes, _ := chain.ModesAndDriver()
	if modes.OneNode() || takesDisk(chain.PV) != "" {
		toInspect = []string{check.EveryNode}
		if modes.OneNode() {
			c.Obstacle = mayBeElsewhere(s, chain.PV, a.Node)
		}
		if c.Obstacle != "" || !mayAttach(s, chain.PV, a.Node, c) {
			c.Advice = []finding.Advice{askTheProvider}
			return toInspect
		}
	}
	planned := markOverridden(step.New(step.Reattach{PV: trace.ObjectOf(&chain.PV.Meta), VolumeAttachment: trace.ObjectOf(&a.Meta)}, finding.Step{
		Summary: fmt.Sprintf("Mark %s as not attached, so that its driver attaches the disk to %s again.", a.Arg(), a.Node),
		ByHand:  finding.Kubectl("patch", a.Arg(), "--subresource=status", "--type=merge", "-p", `{"status":{"attached":false}}`),
	}), chain.PV)
	planning.Offer(s, c, chain.PV.Ref, append(finding.Plan{planned}, planning.AwaitWorkload(s, chain, nil)...),
		releasedFlag(s)...)
	return toInspect
}

// mayBeElsewhere says why a node other than the named one may have the disk, or nothing.
func mayBeElsewhere(s *check.Pass, pv *snapshot.PV, node string) string {
	shown := hostsWith(s, pv)
	for _, host := range s.Hosts {
		if host.Name != node && (slices.Contains(shown, host.Name) || len(trace.MountsOf(host, pv)) > 0) {
			return fmt.Sprintf("Node %s has this disk, and may be writing to it.", host.Name)
		}
	}
	switch {
	case len(s.AttachmentsOf(pv.Name)) > 1, slices.ContainsFunc(s.NodesListing(pv), func(n *snapshot.Node) bool {
		return n.Name != node
	}):
		return "Another node has a VolumeAttachment for this volume too, and may be writing to it."
	case !s.Listed[snapshot.KindVolumeAttachment]:
		return "The VolumeAttachments were not all seen, and another node may have one of this volume."
	}
	return ""
}

// planRelease frees a dangling disk from the one node that has it. It returns the nodes that could show more.
func planRelease(s *check.Pass, chain trace.Chain, named holding.Holder, c *check.Match) (toInspect []string) {
	if !s.Live || chain.PV == nil || !chain.PV.CSI || !s.Listed[snapshot.KindVolumeAttachment] {
		return nil
	}
	var candidates []string
	switch {
	case named.Node != nil:
		candidates, toInspect = []string{named.Node.Name}, []string{named.Node.Name}
		// The disk may have moved since the error.
		if takesDisk(chain.PV) != "" {
			toInspect = append(toInspect, check.EveryNode)
		}
	case named.Machine != "":
		c.Obstacle = "Kubernetes can have a disk detached only from a node of its own, and that machine is not known to be one."
		return nil
	default:
		toInspect = []string{check.EveryNode}
		if candidates = hostsWith(s, chain.PV); candidates == nil {
			candidates = releasedNodes(s)
		}
	}
	elsewhere := slices.ContainsFunc(candidates, func(node string) bool {
		return node != c.About.Node && !slices.Contains(s.Uninspected, node)
	})
	if named.Node == nil && !elsewhere && noHostHas(s, chain.PV) {
		// The error may be older than a detach, such as that of a run that was killed.
		if mayAttach(s, chain.PV, c.About.Node, c) {
			retries := retryAttaches(s, chain)
			for i := range retries {
				if step.Is[step.RetryAttach](retries[i]) {
					retries[i] = markOverridden(retries[i], chain.PV)
				}
			}
			planning.Offer(s, c, chain.PV.Ref, append(retries, planning.AwaitWorkload(s, chain, nil)...), releasedFlag(s)...)
		}
		return toInspect
	}
	if len(candidates) != 1 || candidates[0] == c.About.Node {
		c.Obstacle = "The error does not name the machine that has the disk, and no single node was seen to have it."
		c.FixWith = planning.FixOf(chain.PV.Ref, s.HelperFlags()...)
		if len(s.Helper) == 0 {
			c.Obstacle = "The error does not name the machine that has the disk. With --image, unmoor looks for it on the nodes."
		} else {
			c.Obstacle += " Ask the provider which it is. If that is a node, and nothing there uses the disk, assert that with --released."
			c.FixWith = planning.FixOf(chain.PV.Ref, append([]string{"--released", "NODE"}, s.Helper...)...)
		}
		return toInspect
	}
	release{chain, candidates[0], nil}.plan(s, c)
	return toInspect
}

// releasedNodes returns the nodes given with --released.
// Of several, those that could not be looked at were given for that reason.
func releasedNodes(s *check.Pass) []string {
	if len(s.Released) < 2 {
		return s.Released
	}
	return slices.DeleteFunc(slices.Clone(s.Released), func(node string) bool {
		return slices.Contains(s.Uninspected, node)
	})
}

// hostsWith returns the nodes on which a disk was seen that has the volume's identity.
func hostsWith(s *check.Pass, pv *snapshot.PV) (names []string) {
	for _, host := range s.Hosts {
		if _, verdict := host.Suspects(pv.AsDevice(nil)); verdict == device.Verified {
			names = append(names, host.Name)
		}
	}
	return names
}

func noHostHas(s *check.Pass, pv *snapshot.PV) bool {
	return len(s.Hosts) > 0 && !slices.ContainsFunc(s.Hosts, func(host *snapshot.Host) bool {
		_, verdict := host.Suspects(pv.AsDevice(nil))
		return verdict != device.Absent
	})
}

// retryAttaches cuts the back-offs of the attacher and the attach/detach controller short.
func retryAttaches(s *check.Pass, chain trace.Chain) (plan finding.Plan) {
	for _, a := range s.AttachmentsOf(chain.Name) {
		if !a.Adopted && !a.Attached {
			retry := step.RetryAttach{
				PV: trace.ObjectOf(&chain.PV.Meta), VolumeAttachment: trace.ObjectOf(&a.Meta), TakesDisk: takesDisk(chain.PV) != "",
			}
			plan = append(plan, step.New(retry, finding.Step{
				TakesDisk: retry.TakesDisk,
				Summary:   fmt.Sprintf("Have the attach to %s tried again at once.", a.Node),
				ByHand:    finding.Kubectl("annotate", "--overwrite", a.Arg(), "retried=now"),
			}))
			if node := s.Nodes.Get("", a.Node); node != nil && wait.Reportable(chain.PV) {
				plan = append(plan, step.NewReportAttached(node, chain.PV, a))
			}
		}
	}
	return plan
}
