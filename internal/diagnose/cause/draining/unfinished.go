package draining

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

var unfinished = &check.Cause{
	ID: "drain-unfinished",
	AfterDrain: func(s *check.Pass, drain *snapshot.Drain) check.Result {
		h := &holdings{s: s, node: drain.Node, kept: keptOn(s)}
		h.addPods()
		// Until it is known which volumes are those of pods that stay, none can be said to be left over.
		if len(unreadChains(s, h.kept.pods)) == 0 && s.Listed[snapshot.KindPod] {
			h.addAttachments()
			h.addNodeStatus()
			h.addMounts()
		}
		result := check.Result{Matches: h.matches}
		if node := s.Nodes.Get("", drain.Node); node != nil && !node.Unschedulable {
			result.Unseen = []string{"whether a pod with a volume is about to arrive: the node is not cordoned"}
		}
		return result
	},
}

// kept is what stays on the node by design.
type kept struct {
	pods []*snapshot.Pod
	pvs  []*snapshot.PV
}

func keptOn(s *check.Pass) (k kept) {
	for _, pod := range s.PodsOn(s.Drain.Node) {
		if !stays(pod) || pod.Finished() {
			continue
		}
		k.pods = append(k.pods, pod)
		for _, chain := range trace.ChainsOfPod(s, pod) {
			if chain.PV != nil && !slices.Contains(k.pvs, chain.PV) {
				k.pvs = append(k.pvs, chain.PV)
			}
		}
	}
	return k
}

// isListedAs reports whether a name in a Node's status is that of the PV, which may be migrated to a CSI driver.
func isListedAs(pv *snapshot.PV, name string) bool {
	_, handle := snapshot.SplitUniqueName(name)
	return name != "" && pv.UniqueName() == name || pv.Disk != "" && path.Base(handle) == path.Base(pv.Disk)
}

func (k kept) hasListed(name string) bool {
	return slices.ContainsFunc(k.pvs, func(pv *snapshot.PV) bool { return isListedAs(pv, name) })
}

// accountsFor reports whether the names of an in-tree plugin, which no PV shows, are no more than its kept volumes.
func (k kept) accountsFor(name string, listed []string) bool {
	pluginOf := func(name string) string {
		plugin, _, _ := strings.Cut(strings.TrimPrefix(name, "kubernetes.io/"), "/")
		return plugin
	}
	plugin := pluginOf(name)
	names := slices.DeleteFunc(slices.Clone(listed), func(other string) bool { return pluginOf(other) != plugin })
	pvs := slices.DeleteFunc(slices.Clone(k.pvs), func(pv *snapshot.PV) bool { return pv.CSI || pv.Driver != plugin })
	return len(names) <= len(pvs)
}

func (k kept) hasPodOf(m *snapshot.Mount) bool {
	return m.PodUID != "" && slices.ContainsFunc(k.pods, func(pod *snapshot.Pod) bool {
		return m.PodUID == cmp.Or(pod.Mirrors, pod.UID)
	})
}

// hasMount reports whether a mount is that of a pod that stays, or the staging mount behind one.
func (k kept) hasMount(host *snapshot.Host, m *snapshot.Mount) bool {
	if m.PodUID != "" {
		return k.hasPodOf(m)
	}
	shows := func(pv *snapshot.PV) bool { return slices.Contains(trace.MountsOf(host, pv), m) }
	return slices.ContainsFunc(k.pvs, shows) || slices.ContainsFunc(host.Mounts, func(other *snapshot.Mount) bool {
		return k.hasPodOf(other) && other.Device == m.Device && other.Volume == m.Volume
	})
}

// holdings gathers the signs that the node has a volume. Those of one volume make one finding.
type holdings struct {
	s       *check.Pass
	node    string
	kept    kept
	matches []check.Match
}

// add takes the name of the PV, or else whatever names the volume. The first sign of a volume gives the summary.
func (h *holdings) add(volume string, link finding.Link, summary string, evidence finding.Evidence) *check.Match {
	found := check.Match{About: snapshot.About{Volume: volume, Node: h.node}, Key: volume}
	found.Subject = trace.NodeObject(h.s, h.node).Ref
	found.Related = []snapshot.Ref{found.Subject}
	if pvc := h.s.PVCOf(volume); pvc != nil {
		found.Subject, found.Fields = pvc.Ref, map[string]string{"pvc": pvc.Name, "namespace": pvc.Namespace}
		summary = strings.Replace(summary, "{volume}", "PVC {pvc}", 1)
	}
	found.Summary, found.Link, found.Confidence = summary, link, finding.Certain
	found.Evidence = []finding.Evidence{evidence}
	found.Advice = []finding.Advice{{
		Text: "Leave the machine on, and find out what holds the volume:",
		Run:  finding.Unmoor(append([]string{"doctor", "node/" + h.node}, h.s.Helper...)...),
	}}
	h.matches = append(h.matches, found)
	return &h.matches[len(h.matches)-1]
}

// addPods includes those that have finished: a pod whose unmount hangs stays Terminating in the phase Failed.
func (h *holdings) addPods() {
	for _, pod := range leaving(h.s) {
		for _, volume := range pod.Volumes {
			name := cmp.Or(volume.PVC, volume.Name)
			if pvc := h.s.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil {
				name = cmp.Or(pvc.PV, name)
			}
			found := h.add(name, finding.LinkContainer, "{pod} is still on {node}, with {volume}",
				trace.StateAt(pod.Source, pod.Since, "pod %s is %s", pod.Ref, pod.Status))
			if found.About.Pod = pod.Ref; !pod.Deleting() {
				found.Advice = []finding.Advice{{Text: "Nothing has evicted {pod}, or it came after the drain. " +
					"Leave the machine on, and drain {node} again."}}
			}
		}
	}
}

func (h *holdings) addAttachments() {
	for _, a := range h.s.AttachmentsOn(h.node) {
		// PVs with one handle share a VolumeAttachment, which names only the first.
		if pv := h.s.PVs.Get("", a.PV); pv != nil && (slices.Contains(h.kept.pvs, pv) || h.kept.hasListed(pv.UniqueName())) {
			continue
		}
		state := "still exists"
		if a.Deleting() {
			state = "is being detached"
		}
		if failure := a.LastError(); failure.Message != "" {
			state += ": " + failure.Message
		}
		h.add(cmp.Or(a.PV, a.Handle, a.Name), finding.LinkAttachment, "{volume} is still attached to {node}",
			trace.StateAt(a.Source, a.Deleted, "its VolumeAttachment %s", state))
	}
}

func (h *holdings) addNodeStatus() {
	node := h.s.Nodes.Get("", h.node)
	if node == nil {
		return
	}
	pvs := h.s.PVs.All()
	for _, list := range []struct {
		field, summary string
		link           finding.Link
		names          []string
	}{
		{"volumesInUse", "the kubelet of {node} has not unmounted {volume}", finding.LinkStagingMount, node.InUse},
		{"volumesAttached", "{volume} is still attached to {node}", finding.LinkAttachment, node.Attached},
	} {
		for _, name := range list.names {
			if h.kept.hasListed(name) || h.kept.accountsFor(name, list.names) {
				continue
			}
			volume := name
			if at := slices.IndexFunc(pvs, func(pv *snapshot.PV) bool { return isListedAs(pv, name) }); at >= 0 {
				volume = pvs[at].Name
			}
			h.add(volume, list.link, list.summary,
				finding.Evidence{Source: node.Source, Text: "status." + list.field + " lists " + name})
		}
	}
}

func (h *holdings) addMounts() {
	host := h.s.HostOf(h.node)
	if host == nil {
		return
	}
	names := map[*snapshot.Mount]string{}
	for _, pv := range h.s.PVs.All() {
		for _, m := range trace.MountsOf(host, pv) {
			names[m] = pv.Name
		}
	}
	for _, m := range host.Mounts {
		if m.Ephemeral() || h.kept.hasMount(host, m) {
			continue
		}
		link := finding.LinkPodMount
		if m.Role == kubelet.Staging {
			link = finding.LinkStagingMount
		}
		h.add(cmp.Or(names[m], m.Volume, m.Handle, m.Point), link, "{volume} is still mounted on {node}",
			trace.CiteMount(m, "is mounted"))
	}
}
