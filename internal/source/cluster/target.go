package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// workload is the part of any owner of pods that leads to them.
type workload struct {
	Metadata struct {
		Name   string `json:"name"`
		Owners []struct {
			Kind snapshot.Kind `json:"kind"`
			Name string        `json:"name"`
		} `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		Selector       jsontext.Value `json:"selector"`
		ClaimTemplates []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
		} `json:"volumeClaimTemplates"`
	} `json:"spec"`
}

func parseWorkload(raw []byte) (w workload, err error) {
	err = json.Unmarshal(raw, &w)
	return w, err
}

// selector returns the labels of the workload's pods. With none, all are listed and sorted out by owner.
func (w *workload) selector() string {
	var plain labels.Set // a ReplicationController's
	if json.Unmarshal(w.Spec.Selector, &plain) == nil {
		return plain.String()
	}
	var full metav1.LabelSelector
	if json.Unmarshal(w.Spec.Selector, &full) == nil {
		if selector, err := metav1.LabelSelectorAsSelector(&full); err == nil {
			return selector.String()
		}
	}
	return ""
}

func (r *reading) isTarget(ref snapshot.Ref) bool { return slices.Contains(r.scope.Targets, ref) }

// findTargets reads the targets. One that is absent or forbidden must not hide the others, so it is an error only
// if they all are.
func (r *reading) findTargets(ctx context.Context) error {
	focus := &r.into.Focus
	var failure error
	for _, target := range r.scope.Targets {
		err := r.findTarget(ctx, target)
		_, absent := errors.AsType[*NotFoundError](err)
		switch {
		case err == nil:
			continue
		case !absent && !apierrors.IsForbidden(err):
			return err
		case failure == nil:
			failure = err
		default:
			failure = fmt.Errorf("%w; %w", failure, err)
		}
		focus.Roots = slices.DeleteFunc(focus.Roots, func(root snapshot.Ref) bool { return root == target })
		focus.Missing = append(focus.Missing, target)
		r.into.AddUnseen(err.Error())
	}
	if len(focus.Missing) == len(r.scope.Targets) {
		return failure
	}
	return nil
}

// findTarget reads a target, and what only it can lead to.
func (r *reading) findTarget(ctx context.Context, target snapshot.Ref) error {
	kind := target.Kind.Resource()
	if !slices.Contains(targets, kind) {
		return fmt.Errorf("a %s has no chain to follow", target.Kind)
	}
	raw, err := request[jsontext.Value](ctx, r.Cluster, query{resource: kind, namespace: target.Namespace, name: target.Name}, "")
	r.into.Focus.Roots = append(r.into.Focus.Roots, target)
	switch {
	case isAbsent(err) && kind == nodes:
		return r.findDeletedNode(ctx, target)
	case isAbsent(err) && (kind == pvcs || kind == pvs):
		return r.findHalfRescued(ctx, target)
	case isAbsent(err):
		return &NotFoundError{target}
	case err != nil:
		return r.explain(target.Arg(), err)
	}
	parsed, err := r.parse(raw, kind.Kind)
	if err != nil {
		return r.explain(target.Arg(), err)
	}
	if slices.Contains(facts, kind) {
		r.put(parsed)
	}
	if !slices.Contains(workloads, kind) {
		return nil
	}
	w, err := parseWorkload(raw)
	if err != nil {
		return r.explain(target.Arg(), err)
	}
	return r.findParts(ctx, target, &w)
}

// NotFoundError means that the target does not exist.
type NotFoundError struct{ Target snapshot.Ref }

func (e *NotFoundError) Error() string {
	if e.Target.Namespace == "" {
		return e.Target.Arg() + " was not found"
	}
	return fmt.Sprintf("%s was not found in namespace %q", e.Target.Arg(), e.Target.Namespace)
}

// emptyScopeError means that a namespace does not exist, or that a selector matches nothing.
type emptyScopeError string

func (e emptyScopeError) Error() string { return string(e) }

// IsGone reports whether a read failed only because nothing that the scope asks for exists.
func IsGone(err error) bool {
	_, empty := errors.AsType[emptyScopeError](err)
	_, absent := errors.AsType[*NotFoundError](err)
	return empty || absent && !apierrors.IsForbidden(err)
}

// findDeletedNode accepts a node that is gone if it has left pods or VolumeAttachments behind.
func (r *reading) findDeletedNode(ctx context.Context, target snapshot.Ref) error {
	if err := r.require(ctx, append(r.attachmentsOf(target), podsOn(target.Name))...); err != nil {
		return err
	}
	if left := r.index(); len(left.PodsOn(target.Name)) == 0 && len(left.AttachmentsOn(target.Name)) == 0 {
		return &NotFoundError{target}
	}
	return nil
}

func (r *reading) findParts(ctx context.Context, target snapshot.Ref, w *workload) error {
	selected := func(kind snapshot.Resource) query {
		return query{resource: kind, namespace: target.Namespace, labels: w.selector()}
	}
	queries := []query{selected(pods)}
	switch target.Kind.Resource() {
	case deployments:
		queries = append(queries, selected(replicaSets))
	case statefulSets:
		// PVCs made by hand for a StatefulSet have its names, and need not have its labels.
		queries = append(queries, selected(pvcs).whole())
	case cronJobs:
		if err := r.findJobs(ctx, target); err != nil {
			return err
		}
	}
	if err := r.requirePods(ctx, queries...); err != nil {
		return err
	}
	// A StatefulSet's PVC can be what keeps its pod from being made.
	for _, template := range w.Spec.ClaimTemplates {
		name := regexp.MustCompile(`^` + regexp.QuoteMeta(template.Metadata.Name+"-"+w.Metadata.Name) + `-\d+$`)
		for _, pvc := range r.index().PVCs.All() {
			if name.MatchString(pvc.Name) {
				r.into.Focus.Roots = append(r.into.Focus.Roots, pvc.Ref)
			}
		}
	}
	return nil
}

// findJobs makes roots of a CronJob's Jobs, which own its pods.
func (r *reading) findJobs(ctx context.Context, target snapshot.Ref) error {
	all, err := list(ctx, r.Cluster, query{resource: jobs, namespace: target.Namespace}, parseWorkload)
	if err != nil {
		return r.explain(jobs.Plural, err)
	}
	for _, job := range all {
		for _, owner := range job.Metadata.Owners {
			if owner.Kind == target.Kind && owner.Name == target.Name {
				r.into.Focus.Roots = append(r.into.Focus.Roots, jobs.Ref(target.Namespace, job.Metadata.Name))
			}
		}
	}
	return nil
}
