package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

func inVersion(kind snapshot.Kind, version string) snapshot.Resource {
	resource := kind.Resource()
	resource.Version = version
	return resource
}

var (
	// addOns are the kinds that lint reads, and that a cluster need not have.
	addOns = []snapshot.Resource{
		inVersion(snapshot.KindDeploymentConfig, "v1"), inVersion(snapshot.KindRollout, "v1alpha1"),
		inVersion(snapshot.KindScaledObject, "v1alpha1"),
	}
	linted = slices.Concat(workloads, addOns,
		[]snapshot.Resource{pods, inVersion(snapshot.KindAutoscaler, "v2"), pvcs, pvs, classes, csiDrivers})
)

// Applied is what has been applied to a cluster.
type Applied struct {
	Objects []object.Applied
	// Hidden are the kinds that the user may not list.
	Hidden []snapshot.Kind
}

// Applied lists the kinds that lint reads, in one namespace or in all. It holds only the objects that keep accepts,
// which is called concurrently.
func (c *Cluster) Applied(ctx context.Context, namespace string, keep func(object.Applied) bool) (Applied, error) {
	if err := (Scope{Namespace: namespace}).validate(); err != nil {
		return Applied{}, err
	}
	lists, failures := make([][]*object.Applied, len(linted)), make([]error, len(linted))
	var group sync.WaitGroup
	for i, resource := range linted {
		group.Go(func() {
			parse := func(raw []byte) (*object.Applied, error) {
				if o, err := object.ParseApplied(raw, resource); err != nil || keep(o) {
					return &o, err
				}
				return nil, nil
			}
			lists[i], failures[i] = list(ctx, c, query{resource: resource, namespace: namespace}, parse)
			if slices.Contains(addOns, resource) && c.lacks(ctx, resource, failures[i]) {
				failures[i] = nil
			}
		})
	}
	group.Wait()
	var all Applied
	for i, resource := range linted {
		if apierrors.IsForbidden(failures[i]) {
			all.Hidden = append(all.Hidden, resource.Kind)
		} else if failures[i] != nil {
			return Applied{}, c.explain(resource.Plural, failures[i])
		}
		for _, o := range lists[i] {
			if o != nil {
				all.Objects = append(all.Objects, *o)
			}
		}
	}
	if !slices.ContainsFunc(workloads, func(r snapshot.Resource) bool { return !slices.Contains(all.Hidden, r.Kind) }) {
		return Applied{}, fmt.Errorf("cannot read any kind of workload: %w", failures[0])
	}
	return all, nil
}
