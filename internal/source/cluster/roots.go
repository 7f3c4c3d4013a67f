package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// findDeleted reads the targets of [Scope.Deleted], with the backup that a rescue may have made of each PV.
func (r *reading) findDeleted(ctx context.Context) error {
	var queries []query
	for _, root := range r.scope.Targets {
		if root.Kind == snapshot.KindNamespace {
			queries = append(queries, query{resource: pvcs, namespace: root.Name})
			continue
		}
		refs := []snapshot.Ref{root}
		if root.Kind == snapshot.KindPV {
			refs = append(refs, pvs.Ref("", snapshot.BackupName(root.Name)))
		}
		for _, ref := range refs {
			if ref.Name != "" {
				r.into.Focus.Roots = append(r.into.Focus.Roots, ref)
				queries = append(queries, query{resource: ref.Kind.Resource(), namespace: ref.Namespace, name: ref.Name})
			}
		}
	}
	if err := r.require(ctx, queries...); err != nil || !r.scope.Former {
		return err
	}
	// A Terminating PVC still names its PV, so a user who may not list PVs can do without.
	list := r.require
	if pvc := r.index().PVCs.Get(r.scope.Targets[0].Namespace, r.scope.Targets[0].Name); pvc != nil && pvc.Deleting() {
		list = r.load
	}
	if err := list(ctx, query{resource: pvs}); err != nil {
		return err
	}
	wanted := func(pvc snapshot.Ref) bool {
		return slices.Contains(r.scope.Targets, pvc) || slices.Contains(r.scope.Targets, namespaces.Ref("", pvc.Namespace))
	}
	r.into.Focus.Roots = append(r.into.Focus.Roots, r.scope.Targets...)
	for _, pvc := range r.index().PVCs.All() {
		r.into.Focus.Roots = append(r.into.Focus.Roots, pvc.Ref)
	}
	for _, pv := range r.index().PVs.All() {
		if wanted(pv.PVC) || wanted(pv.FormerPVC()) {
			r.into.Focus.Roots = append(r.into.Focus.Roots, pv.Ref)
		}
	}
	return nil
}

// rescueLinks leads from a PV to the rest of its rescue.
func rescueLinks(pv *snapshot.PV) (next []snapshot.Ref) {
	if pv.Deleting() || pv.Rescue != nil && pv.BackupOf() == nil {
		next = append(next, pvs.Ref("", snapshot.BackupName(pv.Name)))
	}
	if pv.Rescue == nil {
		return next
	}
	if original := pv.BackupOf(); original != nil {
		next = append(next, pvs.Ref("", original.Name), original.PVC)
	}
	for _, other := range pv.Rescue.With {
		next = append(next, pvs.Ref("", other), pvs.Ref("", snapshot.BackupName(other)))
	}
	for _, workload := range pv.Rescue.Workloads {
		next = append(next, workload.Ref)
	}
	return next
}

// NamespaceGone reports whether a namespace is being deleted, or does not exist.
func (c *Cluster) NamespaceGone(ctx context.Context, name string) (bool, error) {
	namespace, err := c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, c.explain(namespaces.Plural, err)
	}
	return namespace.Status.Phase == corev1.NamespaceTerminating, nil
}
