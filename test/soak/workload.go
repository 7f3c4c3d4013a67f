//go:build linux

package soak

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/test/lab"
)

const (
	// writer names each workload's object, container and label.
	writer = "writer"
	// ackDir is on each node, and outlasts a power loss.
	ackDir = "/var/log/soak"

	goodImage     = lab.ImageV1
	crashingImage = lab.ImageV2
	missingImage  = "localhost/app:missing"

	// writerScript appends to a file of its own, so that two pods on one node can share the volume. It takes the
	// time from the kernel that the nodes share. After an error it tries on and stays Ready, which hides a dead mount.
	writerScript = `[ "$VERSION" = v1 ] || exit 1
trap 'exit 0' TERM
read run _ </proc/uptime
file=$POD-$run number=0
until touch /data/$file && sync /data; do sleep 1; done
httpd -p 8080 -h /tmp
while :; do
	number=$((number + 1))
	record="$NODE $POD $REVISION $run $number"
	read began _ </proc/uptime
	if echo "$record" >>/data/$file && sync /data/$file; then
		read ended _ </proc/uptime
		echo "$record $began $ended" >>/acks/$file
	fi
	sleep 0.25
done`
)

// A workload is one pod that writes to one volume.
type workload struct {
	name    string
	cluster *lab.Cluster
	volume  lab.Volume
}

// A revision is what a rollout changes.
type revision struct{ name, image string }

func revisionOf(pod corev1.PodSpec) revision {
	return revision{pod.Containers[0].Env[0].Value, pod.Containers[0].Image}
}

func (w *workload) isDeployment() bool { return slices.Contains(deployments, w.name) }

func (w *workload) create(ctx context.Context) (err error) {
	options := lab.VolumeOptions{Unfenced: true}
	if at := slices.Index(onFUSE, w.name); at >= 0 {
		options = lab.VolumeOptions{FUSE: true, StatFirst: at == 0}
	}
	client := w.cluster.Client
	if _, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.name}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if w.volume, err = w.cluster.CreateVolume(ctx, w.name, "data", options); err != nil {
		return err
	}
	name, pod := metav1.ObjectMeta{Name: writer}, w.template()
	selector := &metav1.LabelSelector{MatchLabels: pod.Labels}
	if !w.isDeployment() {
		_, err = client.AppsV1().StatefulSets(w.name).Create(ctx,
			&appsv1.StatefulSet{ObjectMeta: name, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: pod}}, metav1.CreateOptions{})
		return err
	}
	// A new pod prefers the other node, where it deadlocks.
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		},
	}}
	_, err = client.AppsV1().Deployments(w.name).Create(ctx,
		&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Selector: selector, Template: pod}}, metav1.CreateOptions{})
	return err
}

func (w *workload) template() corev1.PodTemplateSpec {
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{writer: w.name}},
		Spec: corev1.PodSpec{
			DNSPolicy:                     corev1.DNSDefault,
			TerminationGracePeriodSeconds: new(int64(3)),
			AutomountServiceAccountToken:  new(false),
			Containers: []corev1.Container{{
				Name: writer, Image: goodImage, ImagePullPolicy: corev1.PullNever,
				Command:      []string{"sh", "-c", writerScript},
				Env:          []corev1.EnvVar{{Name: "REVISION", Value: "r0"}, field("NODE", "spec.nodeName"), field("POD", "metadata.uid")},
				VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}, {Name: "acks", MountPath: "/acks"}},
				ReadinessProbe: &corev1.Probe{
					ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8080)}}, PeriodSeconds: 1,
				},
			}},
			Volumes: []corev1.Volume{
				{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.volume.Claim}}},
				{Name: "acks", VolumeSource: corev1.VolumeSource{
					HostPath: &corev1.HostPathVolumeSource{Path: ackDir + "/" + w.name, Type: new(corev1.HostPathDirectoryOrCreate)},
				}},
			},
		},
	}
}

func (w *workload) deployment(ctx context.Context) (*appsv1.Deployment, error) {
	return w.cluster.Client.AppsV1().Deployments(w.name).Get(ctx, writer, metav1.GetOptions{})
}

// rollOut changes the Deployment's pod template, and nothing else.
func (w *workload) rollOut(ctx context.Context, to revision) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":%q,"image":%q,"env":[{"name":"REVISION","value":%q}]}]}}}}`, writer, to.image, to.name)
	return lab.Wait(ctx, "the API server to take a rollout", func(ctx context.Context) error {
		_, err := w.cluster.Client.AppsV1().Deployments(w.name).Patch(ctx, writer, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}
