//go:build linux

package scenario

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/util/retry"

	"github.com/unmoor/unmoor/test/lab"
)

// Options vary a scenario. The zero value is one replica with the default
// strategy, on a ReadWriteOnce disk.
type Options struct {
	// Namespace is where the app goes. By default a new one is made.
	Namespace string
	// Name is the name of the Deployment and of its claim. The default is "app".
	Name   string
	Volume lab.VolumeOptions
	// Deployment edits the Deployment before it is created.
	Deployment func(*appsv1.Deployment)
	// Create, if set, creates the Deployment, as a tool such as Helm would.
	Create func(*App, *appsv1.Deployment)
	// NewRevision edits the pod template of an upgrade, after its image has changed.
	NewRevision func(*corev1.PodTemplateSpec)

	// statefulSet runs the Deployment's template as a StatefulSet, which cannot be edited.
	statefulSet bool
}

// startingWith returns options that apply edit before the caller's own.
func (o Options) startingWith(edit func(*appsv1.Deployment)) Options {
	own := o.Deployment
	o.Deployment = func(d *appsv1.Deployment) {
		edit(d)
		if own != nil {
			own(d)
		}
	}
	return o
}

// An App is a Deployment whose pods mount one claim at /data.
type App struct {
	Namespace, Name string
	Volume          lab.Volume
	// Other is the volume that a stale link leads to, in the scenarios that have one.
	Other lab.Volume
	// First is the first pod that was Ready, as it was then.
	First *corev1.Pod

	cluster *lab.Cluster
	options Options
}

// Deploy creates an app that runs lab.ImageV1, waits until it is Ready, and
// stores a marker on its volume.
func Deploy(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
	a := &App{Namespace: options.Namespace, Name: cmp.Or(options.Name, "app"), cluster: cluster, options: options}
	var err error
	if a.Namespace == "" {
		if a.Namespace, err = cluster.CreateNamespace(ctx, "lab"); err != nil {
			return nil, err
		}
	}
	if a.Volume, err = cluster.CreateVolume(ctx, a.Namespace, a.Name, options.Volume); err != nil {
		return nil, err
	}
	deployment := a.manifest()
	if options.Volume.Block {
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.VolumeMounts, container.VolumeDevices = nil, []corev1.VolumeDevice{{Name: "data", DevicePath: markerFile}}
	}
	if options.Deployment != nil {
		options.Deployment(deployment)
	}
	if err := a.create(ctx, deployment); err != nil {
		return nil, err
	}
	if err := a.Wait(ctx, "a Ready pod of "+a.Name, func(ctx context.Context) (err error) {
		a.First, err = a.ReadyPod(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	if err := a.Store(ctx, markerFile, a.Volume.Handle); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *App) create(ctx context.Context, d *appsv1.Deployment) error {
	if a.options.statefulSet {
		_, err := a.cluster.Client.AppsV1().StatefulSets(a.Namespace).Create(ctx, &appsv1.StatefulSet{
			ObjectMeta: d.ObjectMeta,
			Spec:       appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template},
		}, metav1.CreateOptions{})
		return err
	}
	if a.options.Create != nil {
		a.options.Create(a, d)
	} else if _, err := a.deployments().Create(ctx, d, metav1.CreateOptions{}); err != nil {
		return err
	}
	return a.WaitRolledOut(ctx)
}

// Home returns the node of the first pod.
func (a *App) Home() *lab.Node { return a.cluster.Node(a.First.Spec.NodeName) }

// Away returns the other node.
func (a *App) Away() *lab.Node {
	if a.First.Spec.NodeName == lab.NodeA {
		return a.cluster.Node(lab.NodeB)
	}
	return a.cluster.Node(lab.NodeA)
}

func (a *App) deployments() appsclient.DeploymentInterface {
	return a.cluster.Client.AppsV1().Deployments(a.Namespace)
}

// Upgrade starts a rollout to lab.ImageV2, with the edits of Options.NewRevision.
func (a *App) Upgrade(ctx context.Context) error {
	return a.Edit(ctx, func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].Image = lab.ImageV2
		if a.options.NewRevision != nil {
			a.options.NewRevision(&d.Spec.Template)
		}
	})
}

// Scale sets the number of replicas.
func (a *App) Scale(ctx context.Context, replicas int32) error {
	return a.Edit(ctx, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
}

// Edit changes the Deployment.
func (a *App) Edit(ctx context.Context, edit func(*appsv1.Deployment)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		deployment, err := a.deployments().Get(ctx, a.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(deployment)
		_, err = a.deployments().Update(ctx, deployment, metav1.UpdateOptions{})
		return err
	})
}

// Pods returns the app's pods of every revision.
func (a *App) Pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := a.cluster.Client.CoreV1().Pods(a.Namespace).List(ctx, metav1.ListOptions{LabelSelector: appLabel + "=" + a.Name})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// ReadyPod returns a pod that is Ready and is not being deleted.
func (a *App) ReadyPod(ctx context.Context) (*corev1.Pod, error) {
	pods, err := a.Pods(ctx)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		if serves(&pod) {
			return &pod, nil
		}
	}
	return nil, fmt.Errorf("none of the %d pods of %s/%s is Ready", len(pods), a.Namespace, a.Name)
}

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// IsSuccessor reports whether the pod is a Ready pod of the app, other than the first.
func (a *App) IsSuccessor(pod *corev1.Pod) bool {
	return pod.Labels[appLabel] == a.Name && pod.UID != a.First.UID && serves(pod)
}

// Node returns the node of a Ready pod.
func (a *App) Node(ctx context.Context) (*lab.Node, error) {
	pod, err := a.ReadyPod(ctx)
	if err != nil {
		return nil, err
	}
	return a.cluster.Node(pod.Spec.NodeName), nil
}

// Exec runs a command in a Ready pod and returns its standard output.
func (a *App) Exec(ctx context.Context, argv ...string) (string, error) {
	pod, err := a.ReadyPod(ctx)
	if err != nil {
		return "", err
	}
	return a.cluster.Exec(ctx, a.Namespace, pod.Name, argv...)
}

// Store has a Ready pod write a file and sync it.
func (a *App) Store(ctx context.Context, path, content string) error {
	// Not sync(1), which would wait for every filesystem of the host.
	_, err := a.Exec(ctx, "sh", "-c", `printf %s "$1" | dd of="$0" conv=fsync`, path, content)
	return err
}

// markerFile is the device itself, if the volume is a raw block volume.
const markerFile = "/data/marker"

// CheckMarker checks that a Ready pod can read what Deploy stored.
func (a *App) CheckMarker(ctx context.Context) error {
	read := []string{"cat", markerFile}
	if a.options.Volume.Block {
		read = []string{"head", "-c", strconv.Itoa(len(a.Volume.Handle)), markerFile}
	}
	got, err := a.Exec(ctx, read...)
	if err == nil && got != a.Volume.Handle {
		return fmt.Errorf("%s holds %q, want %q", markerFile, got, a.Volume.Handle)
	}
	return err
}
