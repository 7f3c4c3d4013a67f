package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

const (
	// mostKubelets bounds the load on the API server, which relays every answer.
	mostKubelets = 100
	// kubeletsAtOnce leaves room for the others while some do not answer.
	kubeletsAtOnce = 25
	// kubeletsAnswer is the time for all of them together.
	kubeletsAnswer = 10 * time.Second
	// measuredWithin is how long a kubelet takes, by default, to measure a new pod's volumes.
	measuredWithin = 3 * time.Minute
)

var (
	errNoProxy        = errors.New("reading a kubelet's statistics needs the RBAC permission get nodes/proxy")
	errSlowKubelet    = fmt.Errorf("the kubelet did not answer within %s", kubeletsAnswer)
	errSilentKubelet  = errors.New("the node is not answering")
	errManyKubelets   = fmt.Errorf("only %d kubelets are asked at a time. Give -n or a TYPE/NAME", mostKubelets)
	errNotMeasured    = errors.New("the kubelet has no statistics, which not every driver gives")
	errNotYetMeasured = errors.New("the pod is new, and the kubelet has no statistics yet")
)

// A mounter is a pod through which a PVC can be measured.
type mounter struct {
	pvc *snapshot.PVC
	pod *snapshot.Pod
}

// volumeStats asks one kubelet about each PVC that a pod of the scope may write to, or for an inventory has mounted.
func (f further) volumeStats(ctx context.Context) (more addition) {
	missed := map[string][]snapshot.Ref{}
	miss := func(m mounter, why error) { missed[why.Error()] = append(missed[why.Error()], m.pvc.Ref) }
	var asked []string
	byNode := map[string][]mounter{}
	for _, m := range f.mounters() {
		switch node := m.pod.Node; {
		case f.silent(node):
			miss(m, errSilentKubelet)
		case byNode[node] != nil:
			byNode[node] = append(byNode[node], m)
		case len(asked) == mostKubelets:
			miss(m, errManyKubelets)
		default:
			asked, byNode[node] = append(asked, node), []mounter{m}
		}
	}
	summaries, failures := f.summaries(ctx, asked)
	for i, node := range asked {
		for _, m := range byNode[node] {
			stats, measured := summaries[i][snapshot.KindVolumeStats.Resource().Ref(m.pvc.Namespace, m.pvc.Name)]
			switch {
			case measured:
				more.objects = append(more.objects, stats)
			case failures[i] != nil:
				miss(m, failures[i])
			case f.view.Now.Sub(m.pod.Since) > measuredWithin:
				miss(m, errNotMeasured)
			case f.inventory:
				miss(m, errNotYetMeasured)
			}
		}
	}
	for _, why := range slices.Sorted(maps.Keys(missed)) {
		which := fmt.Sprintf("PVC %s is", missed[why][0])
		if others := len(missed[why]) - 1; others > 0 {
			which = fmt.Sprintf("PVC %s and %d more are", missed[why][0], others)
		}
		more.unseen = append(more.unseen, fmt.Sprintf("whether %s full: %s", which, why))
	}
	return more
}

// mounters returns one for each PVC. Pods that are not Ready come first, since a full volume may be the reason.
func (f further) mounters() (all []mounter) {
	rank := func(pod *snapshot.Pod) int {
		switch {
		case f.silent(pod.Node):
			return 2
		case pod.Ready:
			return 1
		}
		return 0
	}
	candidates := f.view.Pods.All()
	slices.SortStableFunc(candidates, func(a, b *snapshot.Pod) int { return cmp.Compare(rank(a), rank(b)) })
	taken := map[*snapshot.PVC]bool{}
	for _, pod := range candidates {
		// A node that was inspected has shown its mounts' space itself.
		if f.inventory && len(f.nodes) > 0 && !slices.Contains(f.nodes, pod.Node) {
			continue
		}
		if !pod.Mounted || pod.Finished() || pod.Node == "" || f.view.HostOf(pod.Node) != nil || !f.covers(pod.Ref) {
			continue
		}
		for _, volume := range pod.Volumes {
			pvc := f.view.PVCs.Get(pod.Namespace, volume.PVC)
			if pvc != nil && !taken[pvc] && !pvc.Block && (f.inventory || !pod.OnlyReads(pvc)) {
				all, taken[pvc] = append(all, mounter{pvc, pod}), true
			}
		}
	}
	return all
}

func (f further) silent(name string) bool {
	node, lease := f.view.Nodes.Get("", name), f.view.Leases.Get("", name)
	return node == nil && f.view.Listed[snapshot.KindNode] || node != nil && node.Ready == "Unknown" ||
		lease != nil && f.began.Sub(lease.Renewed) > 2*snapshot.LeaseOverdue
}

// summaries asks the kubelets through the API server. The first refusal ends the asking.
func (f further) summaries(ctx context.Context, names []string) ([]map[snapshot.Ref]object.Parsed, []error) {
	ctx, cancel := context.WithTimeoutCause(ctx, kubeletsAnswer, errSlowKubelet)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(kubeletsAtOnce)
	found, failures := make([]map[snapshot.Ref]object.Parsed, len(names)), make([]error, len(names))
	for i, name := range names {
		group.Go(func() (err error) {
			found[i], err = f.summary(ctx, name)
			switch {
			case apierrors.IsForbidden(err):
				failures[i] = errNoProxy
				return errNoProxy
			case err != nil:
				failures[i] = cmp.Or(context.Cause(ctx),
					fmt.Errorf("the kubelet of %s gave no statistics: %w", name, err))
			}
			return nil
		})
	}
	_ = group.Wait() // each has its own failure
	return found, failures
}

func (f further) summary(ctx context.Context, node string) (map[snapshot.Ref]object.Parsed, error) {
	if !isSegment(node) {
		return nil, errors.New("that is not a node's name")
	}
	q := query{resource: nodes, name: node, subresource: "proxy/stats/summary"}
	raw, err := request[jsontext.Value](ctx, f.Cluster, q, "")
	if err != nil {
		return nil, err
	}
	all, err := object.ParseSummary(raw, node)
	byName := map[snapshot.Ref]object.Parsed{}
	for _, one := range all {
		byName[one.Ref()] = one
	}
	return byName, err
}
