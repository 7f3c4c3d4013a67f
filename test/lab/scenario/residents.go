//go:build linux

package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/lab"
)

// Residents starts apps on one node, and leaves only the other open to their
// replacements. The caller then breaks the node, at a moment of its own choosing.
func Residents(ctx context.Context, cluster *lab.Cluster, node string, starts ...Func) ([]*App, error) {
	other := lab.NodeA
	if node == other {
		other = lab.NodeB
	}
	if err := scheduleOn(ctx, cluster, node, other); err != nil {
		return nil, err
	}
	apps := make([]*App, len(starts))
	var group errgroup.Group
	for i, start := range starts {
		group.Go(func() (err error) {
			apps[i], err = start(ctx, cluster, Options{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return apps, scheduleOn(ctx, cluster, other, node)
}

// Resident starts an app on a node of [lab.Cluster.AddNode], and cordons that. Its replacements go to node-a.
func Resident(start Func, node *lab.Node) Func {
	prefer := func(name string, weight int32) corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: weight, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{name}},
			},
		}}
	}
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		app, err := start(ctx, cluster, options.startingWith(func(d *appsv1.Deployment) {
			pod := &d.Spec.Template.Spec
			pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: lab.AddedTaint, Value: node.Name})
			pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
					prefer(node.Name, 100), prefer(lab.NodeA, 1),
				},
			}}
		}))
		if err != nil {
			return nil, err
		}
		if app.Home() != node {
			return nil, fmt.Errorf("%s started on %s, want %s", app.First.Name, app.Home().Name, node.Name)
		}
		_, err = cluster.Kubectl(ctx, "cordon", node.Name)
		return app, err
	}
}

// Pinned keeps all of an app's pods on one node.
func Pinned(start Func, node string) Func {
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		return start(ctx, cluster, options.startingWith(func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		}))
	}
}

// Apps for [Residents] and [Resident].
var (
	// StatefulSet is [Deploy] with a StatefulSet.
	StatefulSet = asStatefulSet(Deploy)
	// WritingDeployment and WritingStatefulSet write to their disks all the time: see [App.WaitWrite].
	WritingDeployment  = with(keepWriting)
	WritingStatefulSet = asStatefulSet(WritingDeployment)
	// Tolerant is on EBS, and stays on a node that is tainted out-of-service.
	Tolerant = onEBS(with(func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeOutOfService, Operator: corev1.TolerationOpExists}}
	}))
)

func keepWriting(d *appsv1.Deployment) {
	const count = `while sleep 0.5; do n=$((n+1)); echo $n | dd of=/data/next conv=fsync 2>/dev/null && mv /data/next /data/count; done & `
	d.Spec.Template.Spec.Containers[0].Command = []string{"sh", "-c", count + appScript}
}

// WaitWrite waits until the first pod has synced one more write. It needs neither the kubelet nor the node's network.
func (a *App) WaitWrite(ctx context.Context) error {
	mounts, err := a.Home().PodMounts(a.Volume)
	if len(mounts) == 0 {
		return cmp.Or(err, fmt.Errorf("%s does not have %s mounted", a.Home().Name, a.Volume.Name))
	}
	var first string
	return a.Wait(ctx, a.First.Name+" to write", func(context.Context) error {
		count, err := os.ReadFile(a.Home().HostPath(mounts[0].Mountpoint + "/count"))
		if first = cmp.Or(first, string(count)); err == nil && string(count) == first {
			return errors.New("its count stays at " + first)
		}
		return err
	})
}
