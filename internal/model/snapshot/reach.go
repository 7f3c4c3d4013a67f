package snapshot

import "slices"

// Focus is the part of a cluster that was asked about. The zero value is all of it.
type Focus struct {
	// Namespace is set if one whole namespace was asked about.
	Namespace string `json:"namespace,omitempty"`
	// Roots are the objects that were named or selected, and what stands between
	// a workload and its pods or PVCs where no other fact shows that.
	Roots []Ref `json:"roots,omitempty"`
	// Missing were named too, and do not exist or may not be read.
	Missing []Ref `json:"missing,omitempty"`
}

// Whole reports whether nothing is left out.
func (f Focus) Whole() bool { return f.Namespace == "" && len(f.Roots) == 0 }

// Reach tells the troubles of the focus from those of its neighbours.
type Reach struct {
	view  *View
	focus Focus
	// own is the roots and the pods that they stand for.
	own map[Ref]bool
	// storage is their PVCs, PVs and VolumeAttachments.
	storage map[Ref]bool
	// awaited is the nodes, drivers and classes that one of them is waiting on.
	awaited map[Ref]bool
}

// Reach follows the chains from the focus.
func (v *View) Reach() *Reach { return v.ReachOf(v.Focus) }

// ReachOf follows the chains from another focus than the snapshot's own.
func (v *View) ReachOf(focus Focus) *Reach {
	r := &Reach{view: v, focus: focus, own: map[Ref]bool{}, storage: map[Ref]bool{}, awaited: map[Ref]bool{}}
	for _, root := range focus.Roots {
		r.addRoot(root)
	}
	if namespace := focus.Namespace; namespace != "" {
		for _, pvc := range v.PVCs.All() {
			if pvc.Namespace == namespace {
				r.addPVC(pvc.Ref, "")
			}
		}
		for _, pod := range v.Pods.All() {
			if pod.Namespace == namespace {
				r.addPods(pod)
			}
		}
	}
	return r
}

// Covers reports whether a trouble is the focus's own. The first of the things
// that it involves is its subject.
func (r *Reach) Covers(involved []Ref) bool {
	focus := r.focus
	has := func(kinds ...Kind) bool {
		return slices.ContainsFunc(involved, func(ref Ref) bool { return slices.Contains(kinds, ref.Kind) })
	}
	touches := func(set map[Ref]bool) bool {
		return slices.ContainsFunc(involved, func(ref Ref) bool { return set[ref] })
	}
	inNamespace := func(ref Ref) bool { return ref.Namespace != "" && ref.Namespace == focus.Namespace }
	switch {
	case focus.Whole(), touches(r.own), slices.ContainsFunc(involved, inNamespace), r.storage[involved[0]]:
		return true
	case has(KindPod):
		// It says whom it hits, and sharing a node or volume with them is no trouble.
		return false
	case has(KindPVC, KindPV, KindVolumeAttachment):
		return touches(r.storage)
	default:
		return touches(r.awaited)
	}
}

func (r *Reach) addRoot(root Ref) {
	v := r.view
	r.own[root] = true
	switch root.Kind {
	case KindPod:
		if pod := v.Pods.Get(root.Namespace, root.Name); pod != nil {
			r.addPods(pod)
		}
	case KindPVC:
		r.addPVC(root, "")
		r.addPods(v.UsersOfPVC(root)...)
	case KindPV:
		r.addPV(root.Name, "")
		if pvc := v.PVCOf(root.Name); pvc != nil {
			r.addRoot(pvc.Ref)
		}
	case KindVolumeAttachment:
		if attachment := v.Attachments.Get("", root.Name); attachment != nil {
			r.addAttached(attachment)
		}
	case KindNode:
		for _, attachment := range v.AttachmentsOn(root.Name) {
			r.own[attachment.Ref] = true
		}
		r.addPods(v.PodsOn(root.Name)...)
	default:
		r.addPods(v.PodsOf(root)...)
		for _, revision := range v.revisions[root] {
			r.own[revision.Ref] = true
			r.addPods(v.PodsOf(revision.Ref)...)
		}
	}
}

// addAttached adds the pods that a VolumeAttachment serves or keeps waiting.
func (r *Reach) addAttached(attachment *VolumeAttachment) {
	r.addPV(attachment.PV, attachment.Node)
	if pvc := r.view.PVCOf(attachment.PV); pvc != nil {
		for _, pod := range r.view.UsersOfPVC(pvc.Ref) {
			if pod.Node == attachment.Node || pvc.Requested.OneNode() {
				r.own[pod.Ref] = true
			}
		}
	}
}

func (r *Reach) addPods(pods ...*Pod) {
	for _, pod := range pods {
		r.own[pod.Ref] = true
		waits := len(pod.Volumes) > 0 && (pod.Starting() || pod.Deleting() || pod.Unreachable)
		if waits {
			r.awaited[Ref{Kind: KindNode, Name: pod.Node}] = true
			r.awaited[Ref{Kind: KindCSINode, Name: pod.Node}] = true
		}
		for _, volume := range pod.Volumes {
			driver := volume.Driver
			if volume.PVC != "" {
				driver = r.addPVC(Ref{Kind: KindPVC, Namespace: pod.Namespace, Name: volume.PVC}, pod.Node)
			}
			if waits {
				r.awaited[Ref{Kind: KindCSIDriver, Name: driver}] = true
			}
		}
	}
}

// addPVC returns the driver of the PVC's PV, if it is known.
func (r *Reach) addPVC(ref Ref, node string) (driver string) {
	r.storage[ref] = true
	pvc := r.view.PVCs.Get(ref.Namespace, ref.Name)
	switch {
	case pvc == nil:
		return ""
	case pvc.PV == "":
		r.awaited[Ref{Kind: KindStorageClass, Name: pvc.Class}] = true
		r.awaited[Ref{Kind: KindCSIDriver, Name: pvc.Provisioner}] = true
		return pvc.Provisioner
	}
	if pv := r.addPV(pvc.PV, node); pv != nil {
		return pv.Driver
	}
	return pvc.Provisioner
}

// addPV leaves out a shared volume's VolumeAttachments to other nodes, if a node is given.
func (r *Reach) addPV(name, node string) *PV {
	r.storage[Ref{Kind: KindPV, Name: name}] = true
	pv := r.view.PVs.Get("", name)
	if node != "" && pv != nil && !pv.Modes.OneNode() {
		if attachment := r.view.AttachmentOn(name, node); attachment != nil {
			r.storage[attachment.Ref] = true
		}
		return pv
	}
	for _, attachment := range r.view.AttachmentsOf(name) {
		r.storage[attachment.Ref] = true
	}
	return pv
}
