package step

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/text/safetext"
)

var probeRBAC = slices.Concat(Need("", "pods", "create", "get", "delete"), Need("", "events", "list"))

func (e *Env) probe(ctx context.Context, c candidate) error {
	if err := e.removeProbes(ctx, c); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTime)
		defer cancel()
		if err := e.removeProbes(ctx, c); err != nil {
			e.Progress(fmt.Sprintf("the probe pod could not be removed, and the next run will try again: %v", err))
		}
	}()

	pods := e.Client.CoreV1().Pods(c.namespace)
	c.labels = e.PodLabels
	wanted := probePod(c, e.LongTimeout(), true)
	// An interrupt must not cut the request short, or the pod could appear after its removal.
	creating, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(CleanupTime, cancel) })()
	probe, err := pods.Create(creating, wanted, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		// A LimitRange may have a minimum, which the real pod is known to meet.
		probe, err = pods.Create(creating, probePod(c, e.LongTimeout(), false), metav1.CreateOptions{})
	}
	if err != nil {
		return Refuse("cannot prove that %s can start, because its probe pod was not admitted: %v", c.name, err)
	}
	err = e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		return e.readProbe(ctx, probe, wanted.Spec.Containers)
	})
	switch blocked, ok := errors.AsType[*blockedError](err); {
	case ok:
		return Refuse("%s cannot start: %s", c.name, blocked)
	case err != nil && ctx.Err() == nil:
		return Refuse("cannot prove that %s can start: %v", c.name, err)
	}
	return err
}

// blockedError is a kubelet's report of something that keeps a container from starting.
type blockedError struct{ report string }

func (e *blockedError) Error() string { return e.report }

func blocked(format string, args ...any) error {
	return permanentError{&blockedError{safetext.Line(strings.TrimRight(fmt.Sprintf(format, args...), ". "))}}
}

var reportedMissing = regexp.MustCompile(`(?i)(?:secret|configmap)s? "[^"]+" not found|references non-existent`)

func (e *Env) readProbe(
	ctx context.Context, created *corev1.Pod, containers []corev1.Container,
) (waiting string, err error) {
	core := e.Client.CoreV1()
	probe, err := core.Pods(created.Namespace).Get(ctx, created.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", Permanent(errors.New("its probe pod was deleted, perhaps by another run of unmoor"))
	} else if err != nil {
		return "", err
	}
	if waiting, err = probeVerdict(probe, containers); waiting == "" {
		return "", err
	}
	// A volume's Secret or ConfigMap is reported missing in an event alone.
	events, err := core.Events(probe.Namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(probe.UID)})
	if err != nil {
		return "", err
	}
	for _, event := range events.Items {
		if event.Reason == "FailedMount" && reportedMissing.MatchString(event.Message) {
			return "", blocked("%s", event.Message)
		}
	}
	return waiting, nil
}

// probeVerdict passes once each container has failed for want of its command,
// which is the last thing that can go wrong before it runs. It goes by the
// containers that were asked for, since a webhook may add others or wrap a command.
func probeVerdict(probe *corev1.Pod, containers []corev1.Container) (waiting string, err error) {
	for _, container := range containers {
		var state corev1.ContainerState
		if at := slices.IndexFunc(probe.Status.ContainerStatuses,
			func(s corev1.ContainerStatus) bool { return s.Name == container.Name }); at >= 0 {
			state = probe.Status.ContainerStatuses[at].State
		}
		switch w, t := state.Waiting, state.Terminated; {
		case state.Running != nil, t != nil && t.ContainerID != "" && t.Reason != "ContainerStatusUnknown":
		case w != nil && strings.Contains(w.Message, absentCommand):
		case w != nil && (strings.Contains(w.Reason, "Image") || w.Reason == "RegistryUnavailable" ||
			w.Reason == "SignatureValidationFailed"):
			return "", blocked("image %s cannot be had (%s: %s)", container.Image, w.Reason, w.Message)
		case w != nil && w.Reason == "CreateContainerConfigError" && !strings.Contains(w.Message, "failed to sync"):
			return "", blocked("container %s: %s", container.Name, w.Message)
		case probe.Status.Phase == corev1.PodFailed:
			return "", permanentError{fmt.Errorf("its probe pod failed (%s: %s)", probe.Status.Reason, probe.Status.Message)}
		default:
			waiting = fmt.Sprintf("probe pod %s is fetching image %s", probe.Name, container.Image)
		}
	}
	if waiting != "" && probe.Spec.NodeName == "" {
		waiting = fmt.Sprintf("probe pod %s is waiting for a node", probe.Name)
	}
	return waiting, nil
}

// removeProbes deletes the candidate's probe pods, a killed run's included.
func (e *Env) removeProbes(ctx context.Context, c candidate) error {
	pods := e.Client.CoreV1().Pods(c.namespace)
	probes, err := pods.List(ctx, metav1.ListOptions{LabelSelector: probeLabel + "=" + c.label})
	if err != nil {
		return err
	}
	for _, probe := range probes.Items {
		if !slices.Contains(probe.OwnerReferences, c.owner) {
			continue // the other revision's, which may be at work
		}
		err := pods.Delete(ctx, probe.Name,
			metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(probe.UID))})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
