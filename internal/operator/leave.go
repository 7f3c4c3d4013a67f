package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/snapshot"
)

// Leave stops the controller's Deployment, and then finishes or takes back what it had begun. It fails
// if anything of unmoor's is still on a node or an attachment after the time, or a rollout is half done.
func Leave(ctx context.Context, o Options, deployment string, within time.Duration) error {
	c, err := newController(o)
	if err != nil {
		return err
	}
	c.examiner.Settings.Leaving, c.enqueue = true, func(snapshot.Ref) {}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer c.underWay.wait()
	defer cancel()
	if err := c.stopLeader(ctx, deployment); err != nil {
		return fmt.Errorf("cannot stop the controller: %w", err)
	}
	var left []string
	var failure error
	if wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		if now, err := c.finishBegun(ctx); ctx.Err() == nil {
			left, failure = now, err
		}
		return ctx.Err() == nil && failure == nil && len(left) == 0, nil
	}) != nil {
		return errors.Join(failure, fmt.Errorf("the controller is stopped, and unmoor could not safely finish its work:\n  %s\n"+
			"Uninstall again once that is mended. helm uninstall --no-hooks leaves it as it is", strings.Join(left, "\n  ")))
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: leaderLease}}
	return errors.Join(c.sweep(ctx), client.IgnoreNotFound(c.api.Delete(ctx, lease)))
}

// stopLeader returns once no controller is left that could begin a repair.
func (c *controller) stopLeader(ctx context.Context, name string) error {
	api := c.examiner.Cluster.Client
	deployments := api.AppsV1().Deployments(c.Namespace)
	if _, err := deployments.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{}, "scale"); client.IgnoreNotFound(err) != nil {
		return err
	}
	version, since := "", time.Now()
	return wait.PollUntilContextCancel(ctx, time.Second/2, false, func(ctx context.Context) (bool, error) {
		if d, err := deployments.Get(ctx, name, metav1.GetOptions{}); client.IgnoreNotFound(err) != nil || d.Status.Replicas > 0 {
			return false, client.IgnoreNotFound(err)
		}
		lease, err := api.CoordinationV1().Leases(c.Namespace).Get(ctx, leaderLease, metav1.GetOptions{})
		if err != nil {
			return true, client.IgnoreNotFound(err)
		}
		if lease.ResourceVersion != version {
			version, since = lease.ResourceVersion, time.Now()
		}
		return lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" || time.Since(since) > leaderLasts, nil
	})
}

// finishBegun tends each scope that has a mark of unmoor's, and says what is left.
func (c *controller) finishBegun(ctx context.Context) (left []string, err error) {
	scopes, err := c.marked(ctx)
	if err != nil {
		return nil, err
	}
	for _, scope := range scopes {
		if _, err := c.tend(ctx, scope); err != nil {
			return nil, err
		}
		open, err := c.incidents.open(ctx, scope)
		if err != nil {
			return nil, err
		}
		// A rollout's record can outlast its meaning, so only a plan shows that there is work.
		open = slices.DeleteFunc(open, func(i v1alpha1.VolumeIncident) bool {
			return scope.Kind == snapshot.KindDeployment && len(i.Status.Plan) == 0
		})
		for _, incident := range open {
			if healing := meta.FindStatusCondition(incident.Status.Conditions, v1alpha1.Healing); healing != nil {
				left = append(left, fmt.Sprintf("%s. %s: %s", incident.Status.Summary, healing.Reason, healing.Message))
			}
		}
		if len(open) == 0 && scope.Kind != snapshot.KindDeployment {
			left = append(left, scope.Arg()+" has a mark of unmoor's. To see why: "+c.examiner.Settings.Unmoor("doctor", scope.Arg()))
		}
	}
	// A repair whose mark has gone may still have to say so.
	for _, j := range c.underWay.now() {
		if !slices.Contains(scopes, j.subject) && !j.waiting {
			left = append(left, "the repair of "+j.subject.Arg()+" is ending")
		}
	}
	return left, nil
}

func (c *controller) marked(ctx context.Context) (scopes []snapshot.Ref, err error) {
	api := c.examiner.Cluster.Client
	each := func(kind snapshot.Kind, list pager.ListPageFunc) error {
		return pager.New(list).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			object := item.(client.Object)
			scope, marked := snapshot.Ref{Kind: kind, Name: object.GetName()}, hasOwnMark(object)
			if kind == snapshot.KindReplicaSet {
				scope, marked = halfDoneRollout(object)
			}
			if marked {
				scopes = append(scopes, scope)
			}
			return nil
		})
	}
	err = errors.Join(
		each(snapshot.KindNode, pages(api.CoreV1().Nodes().List)),
		each(snapshot.KindAttachment, pages(api.StorageV1().VolumeAttachments().List)),
		each(snapshot.KindReplicaSet, pages(api.AppsV1().ReplicaSets("").List)),
	)
	return scopes, err
}

func pages[T runtime.Object](list func(context.Context, metav1.ListOptions) (T, error)) pager.ListPageFunc {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	}
}
