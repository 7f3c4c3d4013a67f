package step

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// kubeletAnswersIn is generous: a kubelet reports on a new pod as soon as its watch shows that.
const kubeletAnswersIn = 8 * time.Second

// ProbeKubelet refuses if the kubelet of a deleted Node is running. Such a kubelet makes no Lease, but still reports
// on any pod that names its node. It calls alongside at each poll. asked is false if the pod was not admitted.
func (e *Env) ProbeKubelet(
	ctx context.Context, node string, alongside func(context.Context) error,
) (asked bool, err error) {
	p := &kubeletProbe{Env: e, node: node, began: time.Now()}
	defer p.remove(ctx)
	err = e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (waiting string, err error) {
		if err = alongside(ctx); err == nil {
			waiting, err = p.poll(ctx)
		}
		if err != nil {
			p.since = time.Time{} // the kubelet could not have answered either
		}
		return waiting, err
	})
	return !p.barred, err
}

type kubeletProbe struct {
	*Env
	node, pod string
	// since is when the unbroken wait for an answer began.
	began, since time.Time
	barred       bool
}

// bars tells a refusal of the pod from a fault that may pass. A webhook that stays down may have run on the lost node.
func (p *kubeletProbe) bars(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsInternalError(err) && strings.Contains(err.Error(), "webhook") &&
			time.Since(p.began) >= snapshot.LeaseOverdue
}

func (p *kubeletProbe) poll(ctx context.Context) (waiting string, err error) {
	pods := p.Client.CoreV1().Pods(metav1.NamespaceSystem)
	var pod *corev1.Pod
	if p.pod != "" {
		pod, err = pods.Get(ctx, p.pod, metav1.GetOptions{})
	}
	// Kubernetes deletes a missing node's pods every minute or so.
	if p.pod == "" || apierrors.IsNotFound(err) {
		pod, err = pods.Create(ctx, p.spec(), metav1.CreateOptions{})
		if p.barred = p.bars(err); p.barred {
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
	if time.Since(p.since) >= kubeletAnswersIn {
		return "", nil
	}
	return fmt.Sprintf("node %s was deleted and has no Lease, so making sure that its kubelet does not answer "+
		"a probe pod, which takes %s", p.node, kubeletAnswersIn), nil
}

// spec is a pod that any kubelet rejects at once, since no node has the label.
// It meets the strictest level of Pod Security.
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
