package snapshot

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// View is a finished snapshot with the indexes that lead along the chain.
type View struct {
	*Snapshot
	users       map[diskKey][]*Pod
	podsOf      map[Ref][]*Pod
	podsOn      map[string][]*Pod
	revisions   map[Ref][]*ReplicaSet
	attachments map[string][]*VolumeAttachment
	messages    map[string][]*Message
	podRows     map[string][]*PodRow

	attachedTo map[string][]*VolumeAttachment
	attachedAt map[[2]string][]*VolumeAttachment
	pvcsOf     map[string][]*PVC
	pvsNaming  map[Ref][]*PV
	plugins    map[[2]string][]*Pod
	listedBy   map[string][]*Node
	declared   declaredIndex
	// wanted has each node with the unique name of each volume that a pod there wants.
	wanted func() map[[2]string]bool
	// LastHeartbeat is the newest renewal of any node's Lease.
	LastHeartbeat time.Time
}

// diskKey identifies storage that pods can share: a PVC, or a disk named inline.
type diskKey struct{ namespace, claim, disk string }

func keyOf(pod *Pod, volume PodVolume) diskKey {
	if volume.PVC != "" {
		return diskKey{namespace: pod.Namespace, claim: volume.PVC}
	}
	return diskKey{disk: volume.Disk}
}

// Index builds the view. The snapshot must not change afterwards.
func (s *Snapshot) Index() *View {
	v := &View{
		Snapshot:    s,
		users:       map[diskKey][]*Pod{},
		podsOf:      map[Ref][]*Pod{},
		podsOn:      groupBy(s.Pods.All(), func(p *Pod) string { return p.Node }),
		revisions:   groupBy(s.ReplicaSets.All(), func(r *ReplicaSet) Ref { return r.Owner }),
		attachments: groupBy(s.Attachments.All(), func(a *VolumeAttachment) string { return a.PV }),
		messages:    groupBy(s.Messages, func(m *Message) string { return m.Pod.Name }),
		podRows:     groupBy(s.PodRows, func(p *PodRow) string { return p.Pod.Name }),
		attachedTo:  groupBy(s.Attachments.All(), func(a *VolumeAttachment) string { return a.Node }),
		attachedAt:  groupBy(s.Attachments.All(), func(a *VolumeAttachment) [2]string { return [2]string{a.PV, a.Node} }),
		pvcsOf:      groupBy(s.PVCs.All(), func(c *PVC) string { return c.PV }),
		pvsNaming:   groupBy(s.PVs.All(), (*PV).FormerPVC),
		plugins:     map[[2]string][]*Pod{},
		listedBy:    map[string][]*Node{},
	}
	v.wanted = sync.OnceValue(v.indexWanted)
	v.indexNodes()
	v.indexManifests()
	for _, pod := range s.Pods.All() {
		if key := [2]string{pod.Node, pod.Plugin}; pod.Plugin != "" {
			v.plugins[key] = append(v.plugins[key], pod)
		}
		v.podsOf[pod.Owner] = append(v.podsOf[pod.Owner], pod)
		for _, volume := range pod.Volumes {
			key := keyOf(pod, volume)
			// A pod may name one PVC twice.
			if users := v.users[key]; key != (diskKey{}) && (len(users) == 0 || users[len(users)-1] != pod) {
				v.users[key] = append(users, pod)
			}
		}
	}
	for _, revisions := range v.revisions {
		slices.SortStableFunc(revisions, func(a, b *ReplicaSet) int {
			return cmp.Or(cmp.Compare(b.Revision, a.Revision), b.Created.Compare(a.Created))
		})
	}
	return v
}

func (v *View) indexNodes() {
	for _, node := range v.Nodes.All() {
		for _, volume := range slices.Concat(node.InUse, node.Attached) {
			if listing := v.listedBy[volume]; len(listing) == 0 || listing[len(listing)-1] != node {
				v.listedBy[volume] = append(listing, node)
			}
		}
	}
	for _, lease := range v.Leases.All() {
		if lease.Renewed.After(v.LastHeartbeat) {
			v.LastHeartbeat = lease.Renewed
		}
	}
}

func groupBy[K comparable, T any](all []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, one := range all {
		groups[key(one)] = append(groups[key(one)], one)
	}
	return groups
}

// Users returns every pod that names the same PVC or disk as this volume of pod.
func (v *View) Users(pod *Pod, volume PodVolume) []*Pod { return v.users[keyOf(pod, volume)] }

// UsersOfPVC returns every pod that names the PVC.
func (v *View) UsersOfPVC(claim Ref) []*Pod {
	return v.users[diskKey{namespace: claim.Namespace, claim: claim.Name}]
}

// PodsOf returns the pods that owner controls directly.
func (v *View) PodsOf(owner Ref) []*Pod { return v.podsOf[owner] }

// PodsOn returns the pods that were seen on the named node.
func (v *View) PodsOn(node string) []*Pod { return v.podsOn[node] }

// Revisions returns a Deployment's ReplicaSets, newest first.
func (v *View) Revisions(d *Deployment) []*ReplicaSet {
	return slices.DeleteFunc(slices.Clone(v.revisions[d.Ref]), func(r *ReplicaSet) bool {
		return !Compatible(r.OwnerUID, d.UID)
	})
}

// AttachmentsOf returns the VolumeAttachments of the named PV.
func (v *View) AttachmentsOf(volume string) []*VolumeAttachment {
	if volume == "" {
		return nil
	}
	return v.attachments[volume]
}

// AttachmentOn returns the PV's VolumeAttachment to the node, or nil.
func (v *View) AttachmentOn(volume, node string) *VolumeAttachment {
	if there := v.attachedAt[[2]string{volume, node}]; volume != "" && len(there) > 0 {
		return there[0]
	}
	return nil
}

// AttachmentsOn returns the VolumeAttachments to the named node.
func (v *View) AttachmentsOn(node string) []*VolumeAttachment { return v.attachedTo[node] }

// PVCOf returns the PVC that names the PV, or nil if none was seen.
func (v *View) PVCOf(volume string) *PVC {
	if claims := v.pvcsOf[volume]; volume != "" && len(claims) > 0 {
		return claims[0]
	}
	return nil
}

// PVsNaming returns the PVs that are, or were, bound to a PVC of this name.
func (v *View) PVsNaming(pvc Ref) []*PV { return v.pvsNaming[pvc] }

// OrphanedUsers returns the pods that may still have a PV mounted though its PVC has gone, as when a finalizer was
// removed. Another PVC may have taken the name since.
func (v *View) OrphanedUsers(pv *PV) []*Pod {
	pvc := v.PVCs.Get(pv.PVC.Namespace, pv.PVC.Name)
	return slices.DeleteFunc(slices.Clone(v.UsersOfPVC(pv.PVC)), func(pod *Pod) bool {
		releasedFirst := !pv.PhaseSince.IsZero() && pv.PhaseSince.Before(pod.Since)
		hasThis := pvc == nil || pvc.PV != pv.Name && pod.Predates(pvc) && !releasedFirst
		return !pod.Mounted || !hasThis
	})
}

// FormerPVC returns the PVC that a PV is or was bound to. For a backup, that is the original's.
func (v *PV) FormerPVC() Ref {
	if original := v.BackupOf(); original != nil {
		return original.PVC
	}
	return v.PVC
}

// NodesListing returns the nodes whose status has the volume as attached or in use.
func (v *View) NodesListing(pv *PV) []*Node { return v.listedBy[pv.UniqueName()] }

// Plugins returns the pods that serve a CSI driver on a node.
func (v *View) Plugins(node, driver string) []*Pod { return v.plugins[[2]string{node, driver}] }

// MessagesAbout returns the messages that name the pod.
func (v *View) MessagesAbout(pod Ref) []*Message {
	return slices.DeleteFunc(slices.Clone(v.messages[pod.Name]), func(m *Message) bool { return !m.Pod.MayBe(pod) })
}

// PodRowsOf returns each place where text shows the pod, in the order read.
func (v *View) PodRowsOf(pod Ref) []*PodRow {
	return slices.DeleteFunc(slices.Clone(v.podRows[pod.Name]), func(s *PodRow) bool { return !s.Pod.MayBe(pod) })
}
