package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// ProbeKubelet refuses if the kubelet of a deleted Node is running. Such a kubelet makes no Lease, but still reports
// on any pod that names its node. It polls alongside too, until that has nothing to wait for either.
func (e *Env) ProbeKubelet(ctx context.Context, node string, alongside func(context.Context) (string, error)) error {
	p := &kubeletProbe{Env: e, node: node}
	defer p.remove(ctx)
	return e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		own, err := p.poll(ctx)
		if err != nil {
			p.since = time.Time{} // the kubelet could not have answered either
			return "", err
		}
		other, err := alongside(ctx)
		if own != "" {
			return own, err
		}
		return other, err
	})
}

type kubeletProbe struct {
	*Env
	node, pod string
	// since is when the unbroken wait for an answer began. barred is true if the pod was not admitted.
	since  time.Time
	barred bool
}

func (p *kubeletProbe) poll(ctx context.Context) (waiting string, err error) {
	if p.barred {
		return "", nil
	}
	pods := p.Client.CoreV1().Pods(metav1.NamespaceSystem)
	var pod *corev1.Pod
	if p.pod != "" {
		pod, err = pods.Get(ctx, p.pod, metav1.GetOptions{})
	}
	// Kubernetes deletes a missing node's pods every minute or so.
	if p.pod == "" || apierrors.IsNotFound(err) {
		pod, err = pods.Create(ctx, p.spec(), metav1.CreateOptions{})
		if _, p.barred = errors.AsType[*apierrors.StatusError](err); p.barred {
			p.Progress(fmt.Sprintf("there is no cross-check that %s is off: a deleted Node has no Lease, "+
				"and the probe pod for its kubelet was not admitted: %v", p.node, err))
			return "", nil
		}
	}
	if err != nil {
		return "", err
	}
	// Only a kubelet sets that time. The phase is also set by the collector of such pods.
	if p.pod = pod.Name; pod.Status.StartTime != nil {
		return "", Refuse("the kubelet of deleted node %s has answered a probe pod, so the machine is running "+
			"and may be writing. Power it off, or restart its kubelet so that the Node is registered again", p.node)
	}
	if p.since.IsZero() {
		p.since = time.Now()
	}
	if time.Since(p.since) >= snapshot.LeaseOverdue {
		return "", nil
	}
	return fmt.Sprintf("node %s was deleted and has no Lease, so making sure that its kubelet does not answer "+
		"a probe pod, which takes %s", p.node, snapshot.LeaseOverdue), nil
}

// spec is a pod that any kubelet rejects at once, since no node has the label. It meets the strictest Pod Security level.
func (p *kubeletProbe) spec() *corev1.Pod {
	return probePod(candidate{
		namespace: metav1.NamespaceSystem, label: "kubelet", labels: p.PodLabels,
		spec: &corev1.PodSpec{
			NodeName: p.node, NodeSelector: map[string]string{probeLabel: "runs-nowhere"},
			Containers: []corev1.Container{{
				Name: "probe", Image: "registry.k8s.io/pause:3.10", ImagePullPolicy: corev1.PullNever,
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
					Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}, p.LongTimeout(), true)
}

func (p *kubeletProbe) remove(ctx context.Context) {
	if p.pod == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTime)
	defer cancel()
	// Kubernetes deletes it, if this does not.
	_ = p.Client.CoreV1().Pods(metav1.NamespaceSystem).Delete(ctx, p.pod, *metav1.NewDeleteOptions(0))
}
