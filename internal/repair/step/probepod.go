package step

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// probeLabel marks a probe pod. Its value is the UID of the Deployment, or of the pod that is to be replaced.
	probeLabel = "unmoor.io/probe"
	// absentCommand is in no image. A runtime finds that out only after it has the image.
	absentCommand = "/unmoor-probe/runs-nothing"
)

// confiningAnnotations do the work of a security context. Any other annotation may have a webhook add a sidecar.
var confiningAnnotations = []string{"openshift.io/required-scc", "io.kubernetes.cri-o.userns-mode"}

// candidate is a pod that has yet to show that it can start.
type candidate struct {
	name, namespace, label string
	// owner takes the probe pod with it, if unmoor is killed and never run again.
	owner metav1.OwnerReference
	spec  *corev1.PodSpec
	// annotations are the candidate's own, and labels are added to the probe.
	annotations, labels map[string]string
}

// probePod returns a pod that needs the images, Secrets and ConfigMaps of the candidate,
// and none of its storage. The kubelet reads the Secrets, so unmoor never does.
// It has none of the workload's labels, so no Service or controller adopts it.
func probePod(c candidate, lifetime time.Duration, small bool) *corev1.Pod {
	model := c.spec
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "unmoor-probe-",
			Namespace:    c.namespace,
			Labels:       map[string]string{probeLabel: c.label, "sidecar.istio.io/inject": "false"},
			Annotations:  map[string]string{"linkerd.io/inject": "disabled"},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64((lifetime + time.Minute).Seconds())),
			TerminationGracePeriodSeconds: new(int64(0)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			DNSPolicy:                     corev1.DNSDefault,

			// Where it runs, as whom and how isolated decide which images it can pull, and whether it is admitted.
			NodeName:              model.NodeName,
			NodeSelector:          model.NodeSelector,
			Tolerations:           model.Tolerations,
			RuntimeClassName:      model.RuntimeClassName,
			OS:                    model.OS,
			ServiceAccountName:    model.ServiceAccountName,
			ImagePullSecrets:      model.ImagePullSecrets,
			SecurityContext:       model.SecurityContext,
			HostUsers:             model.HostUsers,
			HostNetwork:           model.HostNetwork,
			HostPID:               model.HostPID,
			HostIPC:               model.HostIPC,
			ShareProcessNamespace: model.ShareProcessNamespace,
		},
	}
	if c.owner.Name != "" {
		pod.OwnerReferences = []metav1.OwnerReference{c.owner}
	}
	if !small {
		pod.Spec.Resources = model.Resources
	}
	confining := slices.Clone(confiningAnnotations)
	maps.Copy(pod.Labels, c.labels)
	if model.Affinity != nil {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: model.Affinity.NodeAffinity}
	}
	for _, container := range slices.Concat(model.InitContainers, model.Containers) {
		confining = append(confining, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+container.Name)
		probe := probeContainer(container, small)
		for _, mount := range container.VolumeMounts {
			volume, ok := configVolume(model, mount.Name)
			if !ok || slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				continue
			}
			// The kubelet sets up only the volumes that a container mounts.
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
			probe.VolumeMounts = append(probe.VolumeMounts,
				corev1.VolumeMount{Name: mount.Name, MountPath: "/unmoor-volumes/" + mount.Name, ReadOnly: true})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, probe)
	}
	for _, key := range confining {
		if value, set := c.annotations[key]; set {
			pod.Annotations[key] = value
		}
	}
	return pod
}

func probeContainer(model corev1.Container, small bool) corev1.Container {
	probe := corev1.Container{
		Name:            model.Name,
		Image:           model.Image,
		ImagePullPolicy: model.ImagePullPolicy,
		Command:         []string{absentCommand},
		SecurityContext: model.SecurityContext,
		EnvFrom:         model.EnvFrom,
		Env: slices.DeleteFunc(slices.Clone(model.Env), func(env corev1.EnvVar) bool {
			return env.ValueFrom == nil || env.ValueFrom.SecretKeyRef == nil && env.ValueFrom.ConfigMapKeyRef == nil
		}),
		Resources: corev1.ResourceRequirements{Requests: model.Resources.Requests, Limits: model.Resources.Limits},
	}
	if small {
		// The node may be full, and a quota may insist on some figure.
		probe.Resources = corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("4Mi"),
			},
			Limits: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
			},
		}
	}
	return probe
}

// configVolume returns the named volume if it comes from Secrets, ConfigMaps or an image.
func configVolume(model *corev1.PodSpec, name string) (corev1.Volume, bool) {
	at := slices.IndexFunc(model.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if at < 0 {
		return corev1.Volume{}, false
	}
	volume := *model.Volumes[at].DeepCopy()
	if projected := volume.Projected; projected != nil {
		projected.Sources = slices.DeleteFunc(projected.Sources, func(s corev1.VolumeProjection) bool {
			return s.Secret == nil && s.ConfigMap == nil
		})
		return volume, len(projected.Sources) > 0
	}
	return volume, volume.Secret != nil || volume.ConfigMap != nil || volume.Image != nil
}
