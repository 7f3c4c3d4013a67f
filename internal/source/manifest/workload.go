package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

// workloadKinds are the pod, and the kinds that make pods.
var workloadKinds = []snapshot.Kind{
	snapshot.KindPod, snapshot.KindDeployment, snapshot.KindReplicaSet, snapshot.KindStatefulSet,
	snapshot.KindDaemonSet, snapshot.KindJob, snapshot.KindCronJob, snapshot.KindReplicationController,
	snapshot.KindDeploymentConfig, snapshot.KindRollout,
}

// IsWorkload reports whether the kind is the pod, or makes pods.
func IsWorkload(kind snapshot.Kind) bool { return slices.Contains(workloadKinds, kind) }

// draft is a workload whose replica count an autoscaler may yet change.
type draft struct {
	*snapshot.Workload
	limits object.RollingUpdate
	// borrows is the Deployment whose pod template an Argo Rollout takes over.
	borrows string
}

func (r *reading) addWorkload(o Object) error {
	// A dump of a cluster has the pods and revisions that the others have made.
	if slices.ContainsFunc(items(o.Node, "metadata", "ownerReferences"), func(owner *yaml.Node) bool {
		return IsWorkload(snapshot.Kind(text(owner, "kind"))) && isTrue(owner, "controller")
	}) {
		return nil
	}
	d := draft{Workload: &snapshot.Workload{Declared: declare(o)}}
	_, spec := Find(o.Node, "spec")
	if isNull(spec) {
		return nil
	}
	suspended, counter := isTrue(spec, "suspend") || has(o.Node, "status", "completionTime") || runsAlone(o), "replicas"
	switch o.Kind {
	case snapshot.KindCronJob:
		_, spec = Find(spec, "jobTemplate", "spec")
		if isNull(spec) {
			return nil
		}
		fallthrough
	case snapshot.KindJob:
		counter = "parallelism"
	default:
	}
	replicas, err := number(o, spec, counter, 1)
	if err != nil {
		return err
	}
	completions, err := number(o, spec, "completions", replicas)
	d.Replicas, d.ReplicasAt = min(replicas, completions), o.locate(spec, counter)
	if suspended {
		d.Replicas = 0
	} else if o.Kind == snapshot.KindDaemonSet {
		d.Replicas, d.ReplicasAt = 2, o.locate(o.Node, "kind")
	}
	d.MostReplicas = d.Replicas

	_, template := Find(spec, "template")
	if o.Kind == snapshot.KindPod {
		template = o.Node
	}
	if err := cmp.Or(err, d.readStrategy(o, spec), readPod(o, d.Workload, spec, template)); err != nil {
		return err
	}
	if o.Kind == snapshot.KindDaemonSet && d.Node != "" {
		d.Replicas, d.MostReplicas = 1, 1
	}
	d.borrows = text(spec, "workloadRef", "name")
	r.drafts = append(r.drafts, d)
	return nil
}

// runsAlone reports whether it is a Helm hook that runs only before the release's workloads exist, or after they
// are gone.
func runsAlone(o Object) bool {
	hooks := strings.Fields(strings.ReplaceAll(text(o.Node, "metadata", "annotations", "helm.sh/hook"), ",", " "))
	return (o.Kind == snapshot.KindJob || o.Kind == snapshot.KindPod) && len(hooks) > 0 &&
		!slices.ContainsFunc(hooks, func(hook string) bool { return hook != "pre-install" && hook != "post-delete" })
}

func number(o Object, n *yaml.Node, key string, usual int) (int, error) {
	written := text(n, key)
	if !has(n, key) {
		return usual, nil
	}
	if isVariable(written) {
		return 0, unfilled(o, n, key)
	}
	// Helm prints a number from a values file as a float.
	value, err := strconv.ParseFloat(written, 64)
	if err != nil || value < 0 || value > 1<<31-1 || value != float64(int(value)) {
		return 0, fmt.Errorf("%s: %s is %q, and must be a whole number", o.locate(n, key), key, written)
	}
	return int(value), nil
}

func (d *draft) readStrategy(o Object, spec *yaml.Node) error {
	_, strategy := Find(spec, "strategy")
	rolling := &snapshot.Rolling{At: o.locate(o.Node, "spec", "strategy")}
	var limits *yaml.Node
	switch kind := text(strategy, "type"); {
	case isVariable(kind):
		return unfilled(o, strategy, "type")
	case o.Kind == snapshot.KindDeployment && kind != "Recreate":
		_, limits = Find(strategy, "rollingUpdate")
	case o.Kind == snapshot.KindDeploymentConfig && (kind == "" || kind == "Rolling"):
		_, limits = Find(strategy, "rollingParams")
		// OpenShift sets the one that is left out to zero.
		if zero := intstr.FromInt32(0); has(limits, "maxSurge") != has(limits, "maxUnavailable") &&
			!slices.Contains([]string{"0", "0%"}, cmp.Or(text(limits, "maxSurge"), text(limits, "maxUnavailable"))) {
			d.limits = object.RollingUpdate{MaxSurge: &zero, MaxUnavailable: &zero}
		}
	case o.Kind == snapshot.KindRollout:
		_, limits = Find(strategy, "canary")
		rolling.Keeps = keptByArgo(strategy)
	default:
		return nil
	}
	d.Rollout = rolling
	return cmp.Or(limit(o, limits, "maxSurge", &d.limits.MaxSurge),
		limit(o, limits, "maxUnavailable", &d.limits.MaxUnavailable))
}

func keptByArgo(strategy *yaml.Node) string {
	partly := func(step *yaml.Node) bool {
		weight := text(step, "setWeight")
		return weight != "" && weight != "0" && weight != "100" || has(step, "setCanaryScale") || has(step, "experiment")
	}
	switch {
	case has(strategy, "blueGreen"):
		return "a blue-green rollout"
	case has(strategy, "canary", "trafficRouting"):
		return "a canary with traffic routing"
	case slices.ContainsFunc(items(strategy, "canary", "steps"), partly):
		return "a canary step"
	}
	return ""
}

func limit(o Object, limits *yaml.Node, key string, into **intstr.IntOrString) error {
	if !has(limits, key) {
		return nil
	}
	written := text(limits, key)
	if isVariable(written) {
		return unfilled(o, limits, key)
	}
	count, err := strconv.ParseUint(strings.TrimSuffix(written, "%"), 10, 31)
	if err != nil {
		return fmt.Errorf("%s: %s is %q, and must be a whole number or a percentage", o.locate(limits, key), key, written)
	}
	*into = new(intstr.FromInt32(int32(count)))
	if strings.HasSuffix(written, "%") {
		*into = new(intstr.FromString(written))
	}
	return nil
}

// scaler is an autoscaler, and the workload that it is for.
type scaler struct {
	target      snapshot.Ref
	least, most int
	at          snapshot.Location
}

func (r *reading) addScaler(o Object) error {
	_, spec := Find(o.Node, "spec")
	if isNull(spec) {
		return nil
	}
	leastKey, mostKey, usualLeast, usualMost := "minReplicas", "maxReplicas", 1, 1
	if o.Kind == snapshot.KindScaledObject {
		leastKey, mostKey, usualLeast, usualMost = "minReplicaCount", "maxReplicaCount", 0, 100
	}
	least, err := number(o, spec, leastKey, usualLeast)
	most, mostErr := number(o, spec, mostKey, usualMost)
	if err := cmp.Or(err, mostErr); err != nil {
		return err
	}
	kind := cmp.Or(snapshot.Kind(text(spec, "scaleTargetRef", "kind")), snapshot.KindDeployment)
	r.scalers = append(r.scalers, scaler{
		target: snapshot.Ref{Kind: kind, Namespace: r.into.Manifests.NamespaceOf(declare(o).Ref), Name: text(spec, "scaleTargetRef", "name")},
		least:  least, most: most, at: o.locate(spec, mostKey),
	})
	return nil
}

// link applies the autoscalers, gives each Rollout its borrowed template, and resolves the strategies.
func (r *reading) link() {
	m := &r.into.Manifests
	named := map[snapshot.Ref][]*snapshot.Workload{}
	for _, d := range r.drafts {
		name := snapshot.Ref{Kind: d.Kind, Namespace: m.NamespaceOf(d.Ref), Name: d.Name}
		named[name] = append(named[name], d.Workload)
	}
	find := func(name snapshot.Ref, from snapshot.Location) *snapshot.Workload {
		if len(named[name]) == 0 {
			return nil
		}
		return snapshot.Nearest(named[name], from, func(w *snapshot.Workload) snapshot.Location { return w.At })
	}
	for _, s := range r.scalers {
		if w := find(s.target, s.at); w != nil {
			w.Replicas, w.MostReplicas, w.ReplicasAt, w.Autoscaled = min(max(w.Replicas, s.least, 1), s.most), s.most, s.at, true
		}
	}
	lent := map[*snapshot.Workload]bool{}
	for _, d := range r.drafts {
		if lender := find(snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: m.NamespaceOf(d.Ref), Name: d.borrows}, d.At); lender != nil && d.borrows != "" {
			d.PodTemplate, lent[lender] = lender.PodTemplate, true
		} else if d.borrows != "" {
			r.into.AddUnseen(fmt.Sprintf("Deployment %s, whose pod template Rollout %s uses (%s)", d.borrows, d.Ref, d.At))
		}
	}
	for _, d := range r.drafts {
		if d.Rollout != nil {
			d.Rollout.MaxUnavailable = d.limits.Unavailable(d.Replicas)
		}
		if !lent[d.Workload] && d.MostReplicas > 0 {
			m.Workloads = append(m.Workloads, d.Workload)
		}
	}
}
