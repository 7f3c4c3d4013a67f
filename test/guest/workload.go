//go:build linux

package guest

import (
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
)

// NFSPod makes a PV, a PVC and a pod of this name in the default namespace, and waits until the pod runs.
func (k *Cluster) NFSPod(name string, e *Export, subdirectory, options, script string) *corev1.Pod {
	k.t.Helper()
	k.NFSClaim(name, e, subdirectory, options)
	return k.RunPod(name, PodSpec(name, script))
}

// NFSClaim makes a PV of the kubelet's own NFS plugin, and a PVC in the default namespace, both of this name.
func (k *Cluster) NFSClaim(name string, e *Export, subdirectory, options string) {
	k.t.Helper()
	source := &corev1.NFSVolumeSource{Server: e.Server.Address, Path: k.mkdir(path.Join(e.Dir, subdirectory))}
	must(k.t, k.control.BindVolume(k.t.Context(), metav1.NamespaceDefault, name, corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		MountOptions:           nfsOptions(options),
		PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: source},
	}))
}

// StagedNFSClaim is NFSClaim with a staging mount, which the test cluster's CSI driver makes.
func (k *Cluster) StagedNFSClaim(name string, e *Export, subdirectory, options string) {
	k.t.Helper()
	k.mkdir(path.Join(e.Dir, subdirectory))
	k.stagedClaim(name, e.Source(subdirectory), "nfs", corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, MountOptions: nfsOptions(options),
	})
}

// DiskClaim is StagedNFSClaim for a device with ext4 on it.
func (k *Cluster) DiskClaim(name, device string) {
	k.t.Helper()
	k.stagedClaim(name, device, "ext4", corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{NodeName}},
			}}},
		}},
	})
}

func (k *Cluster) stagedClaim(name, source, filesystem string, spec corev1.PersistentVolumeSpec) {
	k.t.Helper()
	files, link := k.node.Disk(name)
	for file, content := range files {
		k.WriteFile(file, content)
	}
	k.Must("ln -s " + quote(source) + " " + quote(link) + "; sync -f /var")
	if !k.hasDriver {
		k.startDriver()
	}
	spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: lab.DiskDriver, VolumeHandle: name, FSType: filesystem}
	must(k.t, k.control.BindVolume(k.t.Context(), metav1.NamespaceDefault, name, spec))
}

func (k *Cluster) startDriver() {
	k.t.Helper()
	k.Must("systemd-run -q -u driver " + strings.Join(k.node.Driver, " "))
	k.hasDriver = true
}

// PodSpec returns a pod that runs a script with busybox's sh, with a PVC at /data and a grace period of a second.
func PodSpec(claim, script string) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "app", Image: lab.ImageV1, Command: []string{"sh", "-c", script},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
		}},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}}},
		AutomountServiceAccountToken:  new(false),
		DNSPolicy:                     corev1.DNSDefault,
		TerminationGracePeriodSeconds: new(int64(1)),
	}
}

// RunPod makes a pod in the default namespace, and waits until it runs.
func (k *Cluster) RunPod(name string, spec corev1.PodSpec) *corev1.Pod {
	k.t.Helper()
	pods := k.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	pod, err := pods.Create(k.t.Context(), pod, metav1.CreateOptions{})
	must(k.t, err)
	k.Until(2*time.Minute, "pod "+name+" to run", func() bool {
		pod, err = pods.Get(k.t.Context(), name, metav1.GetOptions{})
		must(k.t, err)
		return pod.Status.Phase == corev1.PodRunning
	})
	return pod
}

// Gone reports whether the API server no longer has the pod. Another of its name does not count.
func (k *Cluster) Gone(pod *corev1.Pod) bool {
	k.t.Helper()
	now, err := k.Client.CoreV1().Pods(pod.Namespace).Get(k.t.Context(), pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true
	}
	must(k.t, err)
	return now.UID != pod.UID
}

// WaitGone waits until the pod is Gone.
func (k *Cluster) WaitGone(pod *corev1.Pod, limit time.Duration) {
	k.t.Helper()
	k.Until(limit, "pod "+pod.Name+" to go", func() bool { return k.Gone(pod) })
}
