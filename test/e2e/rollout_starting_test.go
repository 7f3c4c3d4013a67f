//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// migration runs until a test calls endMigration, and from then on exits with the code that was given.
const migration = `trap 'exit 143' TERM; until [ -s /data/end ]; do sleep 1; done; exit $(cat /data/end)`

// migrator is a container like the app's, with no probe.
func migrator(p *corev1.PodTemplateSpec) corev1.Container {
	c := *p.Spec.Containers[0].DeepCopy()
	c.Name, c.Command, c.ReadinessProbe = "migrate", []string{"sh", "-c", migration}, nil
	return c
}

// migrating waits for the container's first run in the new revision, and returns its pod.
func (d deadlock) migrating(container string) (pod string) {
	d.t.Helper()
	must(d.t, d.Wait(d.t.Context(), "the first run of container "+container, func(ctx context.Context) error {
		pods, err := d.Pods(ctx)
		for _, p := range pods {
			for _, s := range append(p.Status.InitContainerStatuses, p.Status.ContainerStatuses...) {
				if s.Name == container && s.State.Running != nil && s.RestartCount == 0 && !isReady(&p) && p.DeletionTimestamp == nil {
					pod = p.Name
					return nil
				}
			}
		}
		return errors.Join(err, errors.New("it is not running"))
	}))
	return pod
}

func isReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (d deadlock) endMigration(pod, container string, code int) {
	d.t.Helper()
	d.kubectl("exec", pod, "-c", container, "--", "sh", "-c", fmt.Sprintf("echo %d > /data/end", code))
}

// timesOut runs fix, which must stop waiting and leave the new revision. It returns the two commands that fix printed.
func (d deadlock) timesOut(args []string, because string) (keepWaiting, undo []string) {
	d.t.Helper()
	repairs := d.run(1, append(args, "-o", "json")...).document().Repairs
	if len(repairs) != 1 || repairs[0].Result != repair.Failed || len(repairs[0].Next) != 2 ||
		!strings.Contains(repairs[0].Reason, because) {
		d.t.Fatalf("got %+v, want a wait that timed out because %q", repairs, because)
	}
	if image := d.deployment().Spec.Template.Spec.Containers[0].Image; image != lab.ImageV2 {
		d.t.Fatalf("the Deployment was rolled back to %s", image)
	}
	return strings.Fields(repairs[0].Next[0])[1:], strings.Fields(repairs[0].Next[1])[1:]
}

func TestFixLetsAnInitContainerFinish(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{NewRevision: func(p *corev1.PodTemplateSpec) {
		p.Spec.InitContainers = []corev1.Container{migrator(p)}
	}})
	keepWaiting, _ := d.timesOut(d.fix("--timeout", "25s"), "not rolled back")
	pod := d.migrating("migrate")
	d.timesOut(d.fix("--timeout", "1s"), "container migrate of pod "+pod+" is in its first run")
	d.endMigration(pod, "migrate", 0)
	d.run(0, keepWaiting...)
	d.serves("v2")
}

func TestACrashDoesNotEndAnotherContainersMigration(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{NewRevision: func(p *corev1.PodTemplateSpec) {
		p.Spec.Containers = append(p.Spec.Containers, migrator(p))
		crashes(p)
	}})
	strategy := d.deployment().Spec.Strategy
	d.timesOut(d.fix("--timeout", "1s"), "not rolled back")
	pod := d.migrating("migrate")
	must(t, d.Wait(t.Context(), "the app to crash twice", func(ctx context.Context) error {
		now, err := d.cluster.Client.CoreV1().Pods(d.Namespace).Get(ctx, pod, metav1.GetOptions{})
		if err == nil && now.Status.ContainerStatuses[0].RestartCount < 2 {
			return errors.New("not yet")
		}
		return err
	}))
	_, undo := d.timesOut(d.fix("--timeout", "1s"), "container migrate of pod "+pod+" is in its first run")
	d.run(0, undo...)
	d.serves("v1")
	d.wantRolledBack(strategy)
}

// slowAttach keeps the attacher from reporting an attach of the app's disk, until the returned function is called.
func (d deadlock) slowAttach() (finish func()) {
	policy := manifest(d.t, fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {resourceRules: [
    {apiGroups: [storage.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [volumeattachments/status]}]},
  validations: [{expression: "object.spec.source.persistentVolumeName != '%[2]s' || !object.status.attached"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
  spec: {policyName: %[1]s, validationActions: [Deny]}}`, d.Namespace, d.Volume.Name))
	d.kubectl("create", "--validate=false", "-f", policy)
	return func() { d.kubectl("delete", "-f", policy) }
}

func TestFixWaitsForADiskThatIsStillAttaching(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	finish := d.slowAttach()
	d.timesOut(d.fix("--timeout", "20s"), "not rolled back")
	must(t, d.Wait(t.Context(), "the attach to begin", func(context.Context) error {
		if holder := d.cluster.Cloud.Holder(d.Volume.Handle); holder != d.Away().Name {
			return fmt.Errorf("the disk is with %q", holder)
		}
		return nil
	}))
	d.timesOut(d.fix("--timeout", "1s"), "to attach PV")
	finish()
	d.run(0, d.fix()...)
	d.serves("v2")
}
