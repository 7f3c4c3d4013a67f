package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// queriesFor asks for an object, and for those that refer to it.
func (r *reading) queriesFor(ref snapshot.Ref) []query {
	kind := ref.Kind.Resource()
	itself := query{resource: kind, namespace: ref.Namespace, name: ref.Name}
	// No selector finds the pods of a PVC.
	allPods := query{resource: pods, namespace: ref.Namespace}
	switch {
	case ref.Kind == kindDisk:
		return []query{allPods}
	case ref.Kind == kindPodsOnNode:
		return []query{podsOn(ref.Name)}
	case ref.Kind == kindSlots:
		return append(r.attachmentsOf(nodes.Ref("", ref.Name)), query{resource: csiNodes, name: ref.Name})
	case ref.Kind == kindListers:
		return []query{{resource: nodes}}
	case !slices.Contains(facts, kind):
		return nil
	case kind == pvcs:
		return []query{itself, allPods}
	case kind == pvs, kind == nodes && r.isTarget(ref):
		return append(r.attachmentsOf(ref), itself)
	case kind == deployments && !r.isTarget(ref):
		return []query{itself, allPods, {resource: replicaSets, namespace: ref.Namespace}}
	case kind == classes, kind == csiDrivers:
		// There are few, and a check may say which ones do exist.
		return []query{itself.whole()}
	default:
		return []query{itself}
	}
}

// attachmentsOf asks for those of a volume or a node, which no selector finds.
func (r *reading) attachmentsOf(ref snapshot.Ref) []query {
	if r.named == nil {
		return []query{{resource: attachments}}
	}
	r.into.Listed[snapshot.KindVolumeAttachment] = true // even if there is none to ask for
	var queries []query
	for _, name := range r.named(ref) {
		queries = append(queries, query{resource: attachments, name: name})
	}
	return queries
}

func podsOn(node string) query {
	return query{resource: pods, fields: fields.OneTermEqualSelector("spec.nodeName", node).String()}
}

// links returns the next objects along the chain, in both directions. Some may have no name.
func (r *reading) links(v *snapshot.View, ref snapshot.Ref) []snapshot.Ref {
	next := podRefs(v.PodsOf(ref))
	switch ref.Kind {
	case snapshot.KindPod:
		if pod := v.Pods.Get(ref.Namespace, ref.Name); pod != nil {
			next = append(next, podLinks(pod)...)
		}
	case snapshot.KindPVC:
		next = append(next, podRefs(v.UsersOfPVC(ref))...)
		if pvc := v.PVCs.Get(ref.Namespace, ref.Name); pvc != nil {
			next = append(next, pvs.Ref("", pvc.PV), classes.Ref("", pvc.Class), csiDrivers.Ref("", pvc.Provisioner))
			if pvc.PV == "" {
				next = append(next, nodes.Ref("", pvc.SelectedNode), classes.Ref("", anyName))
			}
		}
	case kindDisk:
		next = append(next, podRefs(v.Users(nil, snapshot.PodVolume{Disk: ref.Name}))...)
	case snapshot.KindPV:
		next = append(next, volumeLinks(v, ref.Name)...)
	case snapshot.KindVolumeAttachment:
		if a := v.Attachments.Get("", ref.Name); a != nil {
			next = append(next, attachmentLinks(a)...)
		}
	case kindSlots:
		next = slotTakers(v, ref.Name)
	case kindListers:
		if pv := v.PVs.Get("", ref.Name); pv != nil {
			for _, node := range v.NodesListing(pv) {
				next = append(next, node.Ref)
			}
		}
	case snapshot.KindNode:
		next = append(next, leases.Ref(leaseNamespace, ref.Name), csiNodes.Ref("", ref.Name))
		if r.isTarget(ref) {
			next = append(next, attachmentRefs(v.AttachmentsOn(ref.Name))...)
			next = append(next, snapshot.Ref{Kind: kindPodsOnNode, Name: ref.Name})
		}
	case kindPodsOnNode:
		next = podRefs(v.PodsOn(ref.Name))
	case snapshot.KindReplicaSet:
		if revision := v.ReplicaSets.Get(ref.Namespace, ref.Name); revision != nil && revision.Owner.Kind == snapshot.KindDeployment {
			next = append(next, revision.Owner)
		}
	case snapshot.KindDeployment:
		for _, revision := range v.Revisions(&snapshot.Deployment{Meta: snapshot.Meta{Ref: ref}}) {
			next = append(next, revision.Ref)
		}
	case snapshot.KindStorageClass:
		for _, class := range v.Classes.All() {
			next = append(next, class.Ref, csiDrivers.Ref("", class.Provisioner))
		}
	case snapshot.KindCSIDriver:
		for _, driver := range v.CSIDrivers.All() {
			next = append(next, driver.Ref)
		}
	default:
	}
	return next
}

const (
	// anyName leads to a kind that is read whole, where there is no name to go by.
	anyName = "*"
	// kindDisk is a disk that pods name themselves, with no PVC.
	kindDisk snapshot.Kind = "Disk"
	// kindPodsOnNode is the pods of every namespace on one node.
	kindPodsOnNode snapshot.Kind = "PodsOnNode"
	// kindSlots is the VolumeAttachments of one node, if they fill it.
	kindSlots snapshot.Kind = "Slots"
	// kindListers is the nodes whose status has one volume.
	kindListers snapshot.Kind = "Listers"
)

func podLinks(pod *snapshot.Pod) []snapshot.Ref {
	next := []snapshot.Ref{nodes.Ref("", pod.Node)}
	if pod.Owner.Kind == snapshot.KindReplicaSet && len(pod.Volumes) > 0 {
		next = append(next, pod.Owner)
	}
	for _, volume := range pod.Volumes {
		next = append(next, pvcs.Ref(pod.Namespace, volume.PVC), csiDrivers.Ref("", volume.Driver))
		if volume.Disk != "" {
			next = append(next, snapshot.Ref{Kind: kindDisk, Namespace: pod.Namespace, Name: volume.Disk})
		}
	}
	return next
}

func volumeLinks(v *snapshot.View, name string) []snapshot.Ref {
	next := attachmentRefs(v.AttachmentsOf(name))
	if pv := v.PVs.Get("", name); pv != nil {
		return slices.Concat(next, rescueLinks(pv), []snapshot.Ref{pv.PVC, csiDrivers.Ref("", pv.Driver)})
	}
	if v.PVCOf(name) == nil {
		// Nothing says which namespace it serves, so the way to its pods is by their node.
		for _, attachment := range v.AttachmentsOf(name) {
			next = append(next, snapshot.Ref{Kind: kindPodsOnNode, Name: attachment.Node})
		}
	}
	return next
}

func attachmentLinks(a *snapshot.VolumeAttachment) []snapshot.Ref {
	next := []snapshot.Ref{pvs.Ref("", a.PV), nodes.Ref("", a.Node), csiDrivers.Ref("", a.Driver)}
	if a.PV == "" {
		next = append(next, snapshot.Ref{Kind: kindPodsOnNode, Name: a.Node})
	}
	if !a.Attached {
		next = append(next, snapshot.Ref{Kind: kindSlots, Name: a.Node})
		if a.AttachError.Message != "" {
			next = append(next, snapshot.Ref{Kind: kindListers, Name: a.PV})
		}
	}
	return next
}

func slotTakers(v *snapshot.View, node string) []snapshot.Ref {
	taken := v.AttachmentsOn(node)
	full := func(driver snapshot.NodeDriver) bool { return driver.Limit > 0 && len(taken) > driver.Limit }
	if slices.ContainsFunc(v.DriversOn(node), full) {
		return attachmentRefs(taken)
	}
	return nil
}

func podRefs(all []*snapshot.Pod) []snapshot.Ref {
	refs := make([]snapshot.Ref, len(all))
	for i, pod := range all {
		refs[i] = pod.Ref
	}
	return refs
}

func attachmentRefs(all []*snapshot.VolumeAttachment) []snapshot.Ref {
	refs := make([]snapshot.Ref, len(all))
	for i, attachment := range all {
		refs[i] = attachment.Ref
	}
	return refs
}
