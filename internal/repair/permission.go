package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// permission is one thing that RBAC must allow.
type permission struct {
	verb, group, resource, namespace string
	// placed is false until the namespace, or that there is none, has been settled.
	placed bool
}

// describe words permissions, with the verbs of one resource together.
func describe(needs []permission) []string {
	var words []string
	for i, p := range needs {
		same := func(other permission) bool { return other.resource == p.resource && other.namespace == p.namespace }
		if slices.ContainsFunc(needs[:i], same) {
			continue
		}
		var verbs []string
		for _, other := range needs[i:] {
			if same(other) {
				verbs = append(verbs, other.verb)
			}
		}
		word := strings.Join(verbs, "/") + " " + p.resource
		if p.namespace != "" {
			word += " in namespace " + p.namespace
		} else {
			word += " across the cluster"
		}
		words = append(words, word)
	}
	return words
}

// need returns permissions in the namespace of whatever a step acts on.
func need(group, resource string, verbs ...string) []permission {
	needs := make([]permission, len(verbs))
	for i, verb := range verbs {
		needs[i] = permission{verb: verb, group: group, resource: resource}
	}
	return needs
}

func clusterWide(group, resource string, verbs ...string) []permission {
	return in("", need(group, resource, verbs...))
}

func leaseOfNodes(verb string) []permission {
	return in(corev1.NamespaceNodeLease, need("coordination.k8s.io", "leases", verb))
}

// in places the permissions that have no place yet.
func in(namespace string, needs []permission) []permission {
	needs = slices.Clone(needs)
	for i := range needs {
		if !needs[i].placed {
			needs[i].namespace, needs[i].placed = namespace, true
		}
	}
	return needs
}

// denied returns those of the permissions that the user lacks.
func (r *Runner) denied(ctx context.Context, needs []permission) ([]string, error) {
	var denied []permission
	for i, p := range needs {
		if slices.Contains(needs[:i], p) {
			continue
		}
		resource, subresource, _ := strings.Cut(p.resource, "/")
		review, err := r.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: p.namespace, Verb: p.verb, Group: p.group, Resource: resource, Subresource: subresource,
			}},
		}, metav1.CreateOptions{})
		if err != nil {
			return nil, fmt.Errorf("cannot check your permissions: %w", err)
		}
		if !review.Status.Allowed {
			denied = append(denied, p)
		}
	}
	return describe(denied), nil
}

// permitted asks for everything before the first change: a repair that finds
// out half-way that it may not put things back has made matters worse.
func (r *Runner) permitted(ctx context.Context, needs []permission) error {
	denied, err := r.denied(ctx, needs)
	if err != nil || len(denied) == 0 {
		return err
	}
	namespace := needs[0].namespace
	if namespace == "" || slices.ContainsFunc(needs, func(p permission) bool { return p.namespace != namespace }) {
		return refuse("you are not allowed to %s", strings.Join(denied, ", "))
	}
	suffix := " in namespace " + namespace
	return refuse("you are not allowed to %s%s; the built-in admin role there has all that this needs",
		strings.ReplaceAll(strings.Join(denied, ", "), suffix, ""), suffix)
}
