package cluster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const leaseNamespace = "kube-node-lease"

var (
	pods         = snapshot.KindPod.Resource()
	pvcs         = snapshot.KindPVC.Resource()
	events       = snapshot.KindEvent.Resource()
	deployments  = snapshot.KindDeployment.Resource()
	replicaSets  = snapshot.KindReplicaSet.Resource()
	pvs          = snapshot.KindPV.Resource()
	nodes        = snapshot.KindNode.Resource()
	leases       = snapshot.KindLease.Resource()
	attachments  = snapshot.KindVolumeAttachment.Resource()
	csiNodes     = snapshot.KindCSINode.Resource()
	csiDrivers   = snapshot.KindCSIDriver.Resource()
	classes      = snapshot.KindStorageClass.Resource()
	statefulSets = snapshot.KindStatefulSet.Resource()
	daemonSets   = snapshot.KindDaemonSet.Resource()
	jobs         = snapshot.KindJob.Resource()
	cronJobs     = snapshot.KindCronJob.Resource()
	controllers  = snapshot.KindReplicationController.Resource()
	namespaces   = snapshot.KindNamespace.Resource()

	// facts are the kinds that a snapshot holds.
	facts = []snapshot.Resource{
		pods, pvcs, replicaSets, deployments, events, pvs, attachments, nodes, leases,
		csiNodes, csiDrivers, classes,
	}
	// workloads are the kinds that own pods.
	workloads = []snapshot.Resource{deployments, replicaSets, statefulSets, daemonSets, jobs, cronJobs, controllers}
	// targets are what a TYPE/NAME may name.
	targets = slices.Concat([]snapshot.Resource{pods, pvcs, pvs, attachments, nodes, namespaces}, workloads)
)

func (q query) path() string {
	api := path.Join("/apis", q.resource.Group, q.resource.Version)
	if q.resource.Group == "" {
		api = path.Join("/api", q.resource.Version)
	}
	if q.resource.Namespaced && q.namespace != "" {
		api = path.Join(api, "namespaces", q.namespace)
	}
	return path.Join(api, q.resource.Plural, q.name, q.subresource)
}

// Scope is the part of a cluster to look at.
type Scope struct {
	// Namespace is empty for all of them. A Target that has none is not confined to it.
	Namespace string
	// Target narrows the scope to one object's chain, if it is set.
	Target snapshot.Ref
	// Selector narrows it to the pods and PVCs that have these labels.
	Selector string
	// Roots narrows it to the chains of these PVs and PVCs, which need not exist. A Namespace stands for all its PVCs.
	Roots []snapshot.Ref
	// Former adds the PVs that were bound to those PVCs, which takes a list of all PVs. Alone follows no chain.
	Former, Alone bool
}

// Aim narrows the scope to a TYPE/NAME in kubectl's spellings.
func (s Scope) Aim(arg string) (Scope, error) {
	typed, name, _ := strings.Cut(arg, "/")
	if name == "" {
		return s, fmt.Errorf("%q is not TYPE/NAME, such as deployment/web", arg)
	}
	r, err := targetNamed(typed)
	switch {
	case err != nil:
		return s, err
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return s, fmt.Errorf("%q is not a valid name for a %s", name, r.Singular())
	case r == namespaces:
		s.Namespace = name
	default:
		s.Target = r.Ref(s.Namespace, name)
	}
	return s, nil
}

func targetNamed(typed string) (snapshot.Resource, error) {
	word, _, _ := strings.Cut(strings.ToLower(typed), ".")
	if r := snapshot.ResourceNamed(word); slices.Contains(targets, r) {
		return r, nil
	}
	var known []string
	for _, r := range targets {
		known = append(known, r.Singular())
	}
	return snapshot.Resource{}, fmt.Errorf("unknown type %q: choose from %s", typed, strings.Join(known, ", "))
}

// String returns the arguments that ask for the scope.
func (s Scope) String() string {
	words := []string{"-n", s.Namespace}
	switch {
	case s.Target.Name != "" && s.Target.Namespace == "":
		return s.Target.Arg()
	case s.Target.Name != "":
		words = append(words, s.Target.Arg())
	case s.Namespace == "":
		words = []string{"-A"}
	}
	if s.Selector != "" {
		words = append(words, "-l", s.Selector)
	}
	return strings.Join(words, " ")
}

func (s Scope) validate() error {
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		return fmt.Errorf("%q is not a valid name for a namespace", s.Namespace)
	}
	if _, err := labels.Parse(s.Selector); err != nil {
		return fmt.Errorf("%q is not a label selector: %w", s.Selector, err)
	}
	return nil
}
