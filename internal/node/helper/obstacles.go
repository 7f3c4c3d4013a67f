package helper

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/text/safetext"
)

// reach is how many nodes an obstacle stands in front of.
type reach int

const (
	oneNode reach = iota
	everyNode
	// likelyEveryNode is for what can differ between nodes and seldom does, such as an image pull.
	likelyEveryNode
	// fullNode is a node with no room for the helper's requests.
	fullNode
)

// An obstacleError says in one sentence what stopped a helper, and what to do.
type obstacleError struct {
	reach reach
	text  string
}

func (o *obstacleError) Error() string {
	return safetext.Line(strings.Join(strings.Fields(o.text), " "))
}

func stopped(r reach, format string, args ...any) error {
	return &obstacleError{r, fmt.Sprintf(format, args...)}
}

// checkRights asks beforehand, so that no pod is made that could not be used or removed.
func (p *Pods) checkRights(ctx context.Context) error {
	lacking := []string{"create pods", "get pods", "delete pods", "create pods/attach"}
	api := p.client.AuthorizationV1().SelfSubjectAccessReviews()
	var reviews sync.WaitGroup
	for i, right := range lacking {
		asked := &authorizationv1.ResourceAttributes{Namespace: p.options.Namespace}
		asked.Verb, asked.Resource, _ = strings.Cut(right, " ")
		asked.Resource, asked.Subresource, _ = strings.Cut(asked.Resource, "/")
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}
		reviews.Go(func() {
			answer, err := api.Create(ctx, review, metav1.CreateOptions{})
			if err != nil || answer.Status.Allowed { // after an error, the requests themselves will tell
				lacking[i] = ""
			}
		})
	}
	reviews.Wait()
	if lacking = slices.DeleteFunc(lacking, func(right string) bool { return right == "" }); len(lacking) > 0 {
		return stopped(everyNode, "RBAC does not let you %s in namespace %s, which a helper pod needs: ask for that, "+
			"or name another namespace with --helper-namespace",
			strings.Join(lacking, ", "), p.options.Namespace)
	}
	return ctx.Err()
}

// checkNode finds what would otherwise show only as a pod that does not start.
func (p *Pods) checkNode(ctx context.Context, name string) error {
	found, err := p.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return stopped(oneNode, "there is no node %s to start a helper pod on", name)
	case err != nil:
		return ctx.Err() // a user who may not read nodes may still start pods on them
	}
	switch info := found.Status.NodeInfo; {
	case info.OperatingSystem != "" && info.OperatingSystem != "linux":
		return stopped(oneNode, "%s runs %s, and a helper pod needs Linux", name, info.OperatingSystem)
	case p.payload != nil && info.Architecture != "" && info.Architecture != p.payload.architecture:
		return stopped(oneNode, "%s is %s, and the binary that --carrier-image would send is %s: use --image, "+
			"or an unmoor built for %[2]s",
			name, info.Architecture, p.payload.architecture)
	}
	return nil
}

// notCreated explains why the API server did not take the pod.
func (p *Pods) notCreated(err error) error {
	const elsewhere = "name another namespace with --helper-namespace"
	namespace, said := p.options.Namespace, err.Error()
	if _, reason, ok := strings.Cut(said, " is forbidden: "); ok {
		said = reason // without the pod's name, which differs from node to node
	}
	switch {
	case apierrors.IsNotFound(err):
		return stopped(everyNode, "namespace %s does not exist, so no helper pod can start there: create it, or %s",
			namespace, elsewhere)
	case strings.Contains(said, "violates PodSecurity"):
		return stopped(everyNode, "Pod Security forbids the privileged helper pod in namespace %s: "+
			"pass --helper-namespace with one that is labelled pod-security.kubernetes.io/enforce=privileged", namespace)
	case strings.Contains(said, "exceeded quota"), strings.Contains(said, "failed quota"):
		// This run's other helpers may be what fills it.
		return stopped(likelyEveryNode, "a quota in namespace %s stops the helper pod (%s): raise it, or %s",
			namespace, said, elsewhere)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return stopped(likelyEveryNode, "the API server refuses the helper pod in namespace %s (%s): have it exempted, "+
			"or %s", namespace, said, elsewhere)
	}
	return fmt.Errorf("cannot create a helper pod in namespace %s: %w", namespace, err)
}

// notRunning explains why a pod will never run, or runs no more. It is nil if it does, or may yet.
func (p *Pods) notRunning(pod *corev1.Pod) error {
	state, nodeName := stateOf(pod), pod.Spec.NodeName
	if waiting := state.Waiting; waiting != nil {
		switch waiting.Reason {
		case "InvalidImageName":
			return stopped(everyNode, "%q is not an image name: correct %s", p.image(), p.imageFlag())
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
			return stopped(likelyEveryNode, "cannot pull the helper's image %s (%s): "+
				"give %s one that the nodes have or can pull", p.image(), waiting.Message, p.imageFlag())
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return p.wrongImage(waiting.Message)
		}
	}
	switch reason := pod.Status.Reason; {
	case reason == "DeadlineExceeded":
		return stopped(oneNode, "the helper pod on %s reached its deadline: run unmoor again", nodeName)
	case reason == "OutOfcpu", reason == "OutOfmemory":
		return stopped(fullNode, "the kubelet on %s has no room for the helper pod (%s): run unmoor on the node itself",
			nodeName, pod.Status.Message)
	case reason != "" && pod.Status.Phase == corev1.PodFailed:
		return stopped(oneNode, "the kubelet on %s rejected the helper pod (%s: %s): run unmoor on the node itself",
			nodeName, reason, pod.Status.Message)
	case state.Terminated != nil:
		return p.wrongImage(fmt.Sprintf("%s, exit code %d: %.300s",
			state.Terminated.Reason, state.Terminated.ExitCode, strings.TrimSpace(state.Terminated.Message)))
	}
	return nil
}

func (p *Pods) wrongImage(said string) error {
	need := "an image whose entrypoint is this version of unmoor, and --carrier-image one with a shell"
	if p.payload != nil {
		need = "an image with sh, head, wc, chmod and sleep"
	}
	return stopped(likelyEveryNode, "the helper did not start from %s (%s): %s takes %s",
		p.image(), said, p.imageFlag(), need)
}

func (p *Pods) imageFlag() string {
	if p.payload != nil {
		return "--carrier-image"
	}
	return "--image"
}

func stateOf(pod *corev1.Pod) corev1.ContainerState {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName {
			return status.State
		}
	}
	return corev1.ContainerState{}
}
