//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// deadlock is a stuck rollout on the shared cluster, and a user to work on it.
type deadlock struct {
	user
	*scenario.App
	cluster *lab.Cluster
}

func newDeadlock(t *testing.T, options scenario.Options) deadlock {
	t.Helper()
	cluster := sharedCluster(t)
	return deadlock{admin(t, cluster), stage(t, cluster, scenario.RolloutDeadlock, options), cluster}
}

func (d deadlock) command(name string, flags ...string) []string {
	return append([]string{name, "-n", d.Namespace, "deployment/" + d.Name}, flags...)
}

// fix has every permission, and asks nothing.
func (d deadlock) fix(flags ...string) []string {
	return d.command("fix", append([]string{"--allow", "disruptive", "--yes"}, flags...)...)
}

func (d deadlock) kubectl(args ...string) string {
	d.t.Helper()
	return kubectl(d.t, d.cluster, append([]string{"-n", d.Namespace}, args...)...)
}

func (d deadlock) deployment() *appsv1.Deployment {
	d.t.Helper()
	deployment, err := d.cluster.Client.AppsV1().Deployments(d.Namespace).Get(d.t.Context(), d.Name, metav1.GetOptions{})
	must(d.t, err)
	return deployment
}

// unchanged returns a check that no workload has been touched, and no pod added, since now.
func (d deadlock) unchanged() func() {
	state := func() string {
		return d.kubectl("get", "deployments,replicasets,pods", "-o",
			`jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {.metadata.deletionTimestamp} {.metadata.annotations}{"\n"}{end}`)
	}
	before := state()
	return func() {
		d.t.Helper()
		if after := state(); after != before {
			d.t.Errorf("something was changed.\nbefore:\n%safter:\n%s", before, after)
		}
	}
}

// serves checks, without waiting, that this version is Ready and has the data.
func (d deadlock) serves(version string) {
	d.t.Helper()
	got, err := d.Exec(d.t.Context(), "sh", "-c", `printf %s "$VERSION"`)
	must(d.t, err)
	if got != version {
		d.t.Errorf("version %s is serving, want %s", got, version)
	}
	must(d.t, d.CheckMarker(d.t.Context()))
	if probes := d.kubectl("get", "pods", "-l", "unmoor.io/probe", "-o", "name"); probes != "" {
		d.t.Errorf("a probe pod was left: %s", probes)
	}
}

func wantDeadlock(t *testing.T, findings []finding.Finding, waiter *corev1.Pod, confidence finding.Confidence) {
	t.Helper()
	if len(findings) != 1 {
		t.Fatalf("got %d findings, want one: %+v", len(findings), findings)
	}
	f := findings[0]
	if f.Cause != "rollout-deadlock" || f.Subject.Name != waiter.Name || f.Confidence != confidence || len(f.Plan.Needs(nil)) != 1 {
		t.Errorf("got %+v, want a %s rollout-deadlock of %s with a disruptive plan", f, confidence, waiter.Name)
	}
}

func TestDeadlockIsFoundAndFreed(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	waiter, err := d.BlockedPod(t.Context())
	must(t, err)
	wantDeadlock(t, d.explain(1, d.kubectl("describe", "pod", waiter.Name)).Findings, waiter, finding.Likely)

	d.kubectl("delete", "events", "--all")
	wantDeadlock(t, d.run(1, d.command("doctor", "-o", "json")...).document().Findings, waiter, finding.Certain)
	for _, target := range []string{"pod/" + waiter.Name, "pvc/" + d.Volume.Claim} {
		d.run(1, "doctor", "-n", d.Namespace, target).says("error[rollout-deadlock]", d.Volume.Name, "attached →", "blocked ✗ "+waiter.Name)
	}
	for _, format := range []string{"yaml", "json"} {
		dump := d.kubectl("get", "deploy,rs,pods,pvc,pv,volumeattachments", "-o", format)
		wantDeadlock(t, d.explain(1, dump).Findings, waiter, finding.Certain)
	}

	before := d.deployment()
	d.ask(d.command("fix", "--allow", "disruptive")...).says("in context "+lab.Context, "[disruptive] Scale ReplicaSet").
		answer("y").exits(0).says("maxSurge: 0", "done:")
	d.serves("v2")
	if after := d.deployment(); after.Generation != before.Generation {
		t.Errorf("the Deployment was edited: %+v", after.Spec)
	}
	d.run(0, d.command("doctor")...)
	d.run(0, d.fix()...)
}

func TestFixChangesNothingWithoutPermission(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	viewer := tenant(t, d.cluster, d.Namespace, "view")
	// This user could stop the old pod, but not put things back.
	halfway := tenant(t, d.cluster, d.Namespace, "system:aggregate-to-view")
	d.kubectl("create", "role", "halfway", "--verb", "create,delete,patch", "--resource", "pods,replicasets")
	d.kubectl("create", "rolebinding", "halfway", "--role", "halfway", "--user", "system:aggregate-to-view-"+d.Namespace)
	defer d.unchanged()()

	next := fmt.Sprintf("unmoor fix -n %s deployment/app --allow disruptive", d.Namespace)
	d.run(3, d.command("fix", "--yes")...).says(next + " --yes")
	d.run(3, d.command("fix", "--yes", "--allow", "lossy")...).says(next)
	d.run(3, d.command("fix", "--allow", "disruptive")...).says("no terminal", next+" --yes")
	d.run(3, d.command("fix", "--context", lab.Context)...).says(next + " --context " + lab.Context)
	d.ask(d.command("fix", "--allow", "disruptive")...).answer("").exits(3)
	d.run(1, d.fix("--dry-run")...).says("dry run")
	d.run(1, d.fix("--undo")...).says("nothing to undo")
	viewer.run(3, d.fix()...).says("create/delete pods", "patch replicasets")
	halfway.run(3, d.fix()...).says("patch deployments")
}

func TestFixRefusesARevisionThatCannotStart(t *testing.T) {
	t.Parallel()
	absent := corev1.LocalObjectReference{Name: "absent"}
	for name, c := range map[string]struct {
		edit func(*corev1.PodSpec)
		says string
	}{
		"image": {func(p *corev1.PodSpec) { p.Containers[0].Image = "localhost/app:typo" }, "image localhost/app:typo cannot be had"},
		"init image to pull": {func(p *corev1.PodSpec) {
			p.InitContainers = []corev1.Container{{Name: "migrate", Image: "localhost/migrate:v2"}}
		}, "image localhost/migrate:v2 cannot be had"},
		"secret volume": {func(p *corev1.PodSpec) {
			p.Volumes = append(p.Volumes, corev1.Volume{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "absent"}}})
			p.Containers[0].VolumeMounts = append(p.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "tls", MountPath: "/tls"})
		}, `secret "absent" not found`},
		"configmap in the environment": {func(p *corev1.PodSpec) {
			p.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: absent}}}
		}, `configmap "absent" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeadlock(t, scenario.Options{NewRevision: func(p *corev1.PodTemplateSpec) { c.edit(&p.Spec) }})
			defer d.unchanged()()
			d.run(3, d.fix("--timeout", "10s")...).says(c.says)
			d.serves("v1")
		})
	}
}

func TestFixRefusesWhenAnotherPodHoldsTheDiskToo(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	old, err := d.ReadyPod(t.Context())
	must(t, err)
	backup := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "backup"}, Spec: old.Spec}
	_, err = d.cluster.Client.CoreV1().Pods(d.Namespace).Create(t.Context(), backup, metav1.CreateOptions{})
	must(t, err)
	d.kubectl("wait", "--for=condition=Ready", "pod/backup", "--timeout=2m")
	defer d.unchanged()()
	d.run(3, d.fix("--timeout", "10s")...).says("backup also holds")
}

func TestFixRefusesWhenAnotherVolumeFails(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{NewRevision: func(p *corev1.PodTemplateSpec) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "host", VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: "/absent", Type: new(corev1.HostPathDirectory)},
		}})
		p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "host", MountPath: "/host"})
	}})
	must(t, d.Wait(t.Context(), "the failure to repeat", func(context.Context) error {
		if d.kubectl("get", "events", "--field-selector", "reason=FailedMount", "-o", "jsonpath={.items[?(@.count>2)].count}") == "" {
			return errors.New("not yet")
		}
		return nil
	}))
	defer d.unchanged()()
	d.run(3, d.fix("--timeout", "10s")...).says("hostPath type check failed")
}

func TestFixRefusesWithNoWayBack(t *testing.T) {
	t.Parallel()
	t.Run("the old ConfigMap is gone", func(t *testing.T) {
		t.Parallel()
		cluster := sharedCluster(t)
		ns := namespace(t, cluster)
		kubectl(t, cluster, "-n", ns, "create", "configmap", "old")
		d := newDeadlock(t, scenario.Options{
			Namespace: ns,
			Deployment: func(d *appsv1.Deployment) {
				d.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
					{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "old"}}},
				}
			},
			NewRevision: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].EnvFrom = nil },
		})
		d.kubectl("delete", "configmap", "old")
		d.run(3, d.fix()...).says("a rollback would not be possible", `configmap "old" not found`, "--no-rollback")
		d.serves("v1")
		d.run(0, d.fix("--no-rollback")...)
		d.serves("v2")
	})
	t.Run("a policy forbids the rollback", func(t *testing.T) {
		t.Parallel()
		d := newDeadlock(t, scenario.Options{})
		d.kubectl("create", "--validate=false", "-f", manifest(t, fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]},
  validations: [{expression: "request.namespace != '%[1]s'", message: only GitOps may edit}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
  spec: {policyName: %[1]s, validationActions: [Deny]}}`, d.Namespace)))
		must(t, d.Wait(t.Context(), "the policy to take effect", func(ctx context.Context) error {
			if _, err := d.cluster.Kubectl(ctx, "-n", d.Namespace, "label", "deployment/app", "a=b", "--dry-run=server"); err == nil {
				return errors.New("not yet")
			}
			return nil
		}))
		defer d.unchanged()()
		d.run(3, d.fix()...).says("a rollback would not be possible", "only GitOps may edit")
	})
}

func manifest(t testing.TB, text string) string {
	t.Helper()
	path := t.TempDir() + "/manifest.yaml"
	must(t, os.WriteFile(path, []byte("---\n"+text), 0o600))
	return path
}

func TestFixRefusesWhatChangedAfterThePlan(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	asked := d.ask(d.command("fix", "--allow", "disruptive", "--timeout", "10s")...)
	old, err := d.ReadyPod(t.Context())
	must(t, err)
	// While paused, the controller makes no ReplicaSet that would show the change.
	must(t, d.Edit(t.Context(), func(d *appsv1.Deployment) {
		d.Spec.Paused = true
		d.Spec.Template.Spec.Containers[0].Image = "localhost/app:v3"
	}))
	asked.answer("y").exits(3).says("has been changed since the plan was made")
	if still, err := d.ReadyPod(t.Context()); err != nil || still.UID != old.UID {
		t.Errorf("the old pod is not serving: %v", err)
	}
}

func TestFixLeavesAloneWhatClearedAfterThePlan(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	asked := d.ask(d.command("fix", "--allow", "disruptive", "--timeout", "10s")...)
	d.kubectl("rollout", "undo", "deployment/app")
	must(t, d.WaitRolledOut(t.Context()))
	asked.answer("y").exits(0).says("cleared")
	d.serves("v1")
}

// neverReady is a revision that runs, never serves, and is slow to stop.
func neverReady(p *corev1.PodTemplateSpec) {
	p.Spec.Containers[0].Command = []string{"sleep", "3600"}
	p.Spec.TerminationGracePeriodSeconds = new(int64(6))
}

func crashes(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Command = []string{"false"} }

// Without a readiness probe, a pod is Ready until it crashes.
func TestFixBringsTheOldRevisionBack(t *testing.T) {
	t.Parallel()
	for script, minReadySeconds := range map[string]int32{"sleep 2; exit 1": 0, "sleep 7; exit 1": 10} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			d := newDeadlock(t, scenario.Options{
				Deployment: func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = minReadySeconds },
				NewRevision: func(p *corev1.PodTemplateSpec) {
					p.Spec.Containers[0].Command, p.Spec.Containers[0].ReadinessProbe = []string{"sh", "-c", script}, nil
				},
			})
			strategy := d.deployment().Spec.Strategy
			repairs := d.run(1, d.fix("--timeout", "30s", "-o", "json")...).document().Repairs
			if len(repairs) != 1 || repairs[0].Result != repair.RolledBack {
				t.Errorf("got %+v, want one repair that was rolled back", repairs)
			}
			d.serves("v1")
			d.wantRolledBack(strategy)
		})
	}
}

func (d deadlock) wantRolledBack(strategy appsv1.DeploymentStrategy) {
	d.t.Helper()
	spec := d.deployment().Spec
	if spec.Strategy.String() != strategy.String() || spec.Template.Spec.Containers[0].Image != lab.ImageV1 {
		d.t.Errorf("the Deployment is not as it was: %+v", spec)
	}
	if left := d.kubectl("get", "deployments,replicasets", "-o", "yaml"); strings.Contains(left, "unmoor.io/") {
		d.t.Errorf("a record was left:\n%s", left)
	}
	d.run(0, d.command("doctor")...)
}

// oneRevisionAtATime fails the test if, from now on, pods of two revisions are
// scheduled and unfinished together. On one node, both would write to the disk.
func (d deadlock) oneRevisionAtATime() {
	ctx, cancel := context.WithCancel(d.t.Context())
	watch, err := d.cluster.Client.CoreV1().Pods(d.Namespace).Watch(ctx, metav1.ListOptions{LabelSelector: "app"})
	must(d.t, err)
	done := make(chan struct{})
	d.t.Cleanup(func() { cancel(); <-done })
	go func() {
		defer close(done)
		live := map[string]string{}
		for event := range watch.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				continue
			}
			delete(live, pod.Name)
			if event.Type == "DELETED" || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
				continue
			}
			live[pod.Name] = pod.Spec.Containers[0].Image
			for other, image := range live {
				if image != live[pod.Name] {
					d.t.Errorf("pods %s and %s exist together", other, pod.Name)
				}
			}
		}
	}()
}

func TestUndoOnRequest(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	strategy := d.deployment().Spec.Strategy
	d.run(0, d.fix()...)
	must(t, d.Store(t.Context(), "/data/later", "written by v2"))

	unchanged := d.unchanged()
	d.run(3, d.command("fix", "--undo", "--yes")...).says("--undo --allow disruptive")
	unchanged()

	d.oneRevisionAtATime()
	d.run(0, d.fix("--undo")...)
	d.serves("v1")
	if got, err := d.Exec(t.Context(), "cat", "/data/later"); got != "written by v2" {
		t.Errorf("read %q (%v), want what the new revision wrote", got, err)
	}
	d.wantRolledBack(strategy)

	// The owner's next server-side apply must not conflict with unmoor's edit.
	d.kubectl("apply", "--server-side", "--dry-run=server", "--validate=false", "-f", manifest(t,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}},
  template: {spec: {containers: [{name: app, image: "localhost/app:v3"}]}}}}`))
}

// kubectl copies unmoor's record to the Deployment, and deadlocks it in reverse.
func TestFixAfterKubectlRolloutUndo(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{})
	strategy := d.deployment().Spec.Strategy.String()
	d.run(0, d.fix()...)
	d.kubectl("rollout", "undo", "deployment/app")
	must(t, d.WaitBlocked(t.Context()))
	d.run(0, d.fix()...)
	d.serves("v1")
	d.run(0, d.fix("--undo")...)
	d.serves("v2")
	if got := d.deployment().Spec.Strategy.String(); got != strategy {
		t.Errorf("the strategy is %s, want %s", got, strategy)
	}
}

func TestKilledFixCanBeRunAgain(t *testing.T) {
	t.Parallel()
	t.Run("going forward", func(t *testing.T) {
		t.Parallel()
		d := newDeadlock(t, scenario.Options{})
		d.start(d.fix()...).reaches("probe pod unmoor-probe-").signal(os.Interrupt).exits(130)
		d.serves("v1")
		d.start(d.fix()...).reaches("probe pod unmoor-probe-").signal(os.Kill).exits(killed)
		d.start(d.fix()...).reaches("… the kubelet of").signal(os.Kill).exits(killed)
		d.run(0, d.fix()...)
		d.serves("v2")
	})
	t.Run("never going back", func(t *testing.T) {
		t.Parallel()
		d := newDeadlock(t, scenario.Options{NewRevision: crashes})
		d.start(d.fix("--no-rollback")...).reaches("keeps crashing").signal(os.Kill).exits(killed)
		d.run(1, d.fix("--timeout", "1s")...).says("did not become Ready")
		if image := d.deployment().Spec.Template.Spec.Containers[0].Image; image != lab.ImageV2 {
			t.Errorf("a later run went back to %s", image)
		}
	})
	t.Run("overtaken while it asked", func(t *testing.T) {
		t.Parallel()
		d := newDeadlock(t, scenario.Options{NewRevision: neverReady})
		d.start(d.fix()...).reaches("is Running, and not Ready").signal(os.Kill).exits(killed)
		d.start(d.fix("--undo")...).reaches("are stopping").signal(os.Kill).exits(killed)
		late := d.ask(d.command("fix", "--allow", "disruptive")...)
		d.run(0, d.fix()...)
		must(t, d.Upgrade(t.Context()))
		must(t, d.WaitBlocked(t.Context()))
		defer d.unchanged()()
		late.answer("y").exits(3).says("things have changed since the plan was made")
	})
	t.Run("going back", func(t *testing.T) {
		t.Parallel()
		d := newDeadlock(t, scenario.Options{NewRevision: neverReady})
		strategy := d.deployment().Spec.Strategy
		d.start(d.fix()...).reaches("is Running, and not Ready").signal(os.Kill).exits(killed)
		d.run(1, d.command("doctor")...).says("error[unfinished-repair]")
		d.oneRevisionAtATime()
		d.start(d.fix("--undo")...).reaches("are stopping").signal(os.Kill).exits(killed)
		d.run(0, d.fix()...).says("the rollback of deployment")
		d.serves("v1")
		d.wantRolledBack(strategy)
	})
}

func TestNamespaceAdminIsEnough(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	ns := namespace(t, cluster)
	// A tenant's namespace has policies that the probe pod must meet too.
	kubectl(t, cluster, "label", "namespace", ns, "pod-security.kubernetes.io/enforce=baseline")
	kubectl(t, cluster, "-n", ns, "create", "--validate=false", "-f", manifest(t, `{apiVersion: v1, kind: LimitRange,
  metadata: {name: floor}, spec: {limits: [{type: Container, min: {memory: 32Mi}, default: {memory: 128Mi}}]}}`))

	d := newDeadlock(t, scenario.Options{Namespace: ns})
	d.user = tenant(t, cluster, ns, "admin")
	d.kubectl("delete", "events", "--all")
	d.run(1, d.command("doctor")...).says("error[rollout-deadlock]", "not seen: persistentvolumes, volumeattachments, nodes")
	d.run(2, "doctor", "-A").says("forbidden")
	d.run(0, "fix", "-n", ns, "--all", "--allow", "disruptive", "--yes")
	d.serves("v2")
}

func TestReadWriteOncePodDeadlock(t *testing.T) {
	t.Parallel()
	d := newDeadlock(t, scenario.Options{Volume: lab.VolumeOptions{AccessMode: corev1.ReadWriteOncePod}})
	d.run(0, d.fix()...).says("error[rollout-deadlock]", "ReadWriteOncePod")
	d.serves("v2")
}

// This one is not parallel: it would repair the other tests' deadlocks.
func TestFixInEveryNamespace(t *testing.T) {
	sound := newDeadlock(t, scenario.Options{})
	broken := newDeadlock(t, scenario.Options{NewRevision: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Image = "localhost/app:typo" }})
	sound.run(3, "fix", "-A", "--allow", "disruptive", "--yes").says("done:", "refused:")
	sound.serves("v2")
	broken.serves("v1")
}

func TestHealthyRolloutsGiveNoFinding(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]scenario.Options{
		"recreate": {Deployment: func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }},
		"old pod stops first": {Deployment: func(d *appsv1.Deployment) {
			d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
		}},
		"shared volume":             {Volume: lab.VolumeOptions{FUSE: true}},
		"volume that is not a disk": {Volume: lab.VolumeOptions{FUSE: true, AccessMode: corev1.ReadWriteOnce}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := sharedCluster(t)
			d := deadlock{admin(t, cluster), stage(t, cluster, scenario.Deploy, options), cluster}
			must(t, d.Upgrade(t.Context()))
			done := make(chan error, 1)
			go func() { done <- d.WaitRolledOut(t.Context()) }()
			for len(done) == 0 {
				// A busy test machine can take longer over a healthy move than the default allows.
				d.run(0, "doctor", "-n", d.Namespace, "--stuck-after", "3m")
				time.Sleep(300 * time.Millisecond)
			}
			must(t, <-done)
			d.explain(0, d.kubectl("get", "deploy,rs,pods,pvc,events", "-o", "yaml"))
			d.explain(0, d.kubectl("describe", "pods"))
			d.run(0, d.fix()...).says("No volume trouble found")
		})
	}
}

func TestWhatCannotBeReadIsNeverHealthy(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	ns := namespace(t, cluster)
	nobody, err := cluster.KubeconfigFor("nobody")
	must(t, err)
	for _, c := range []struct {
		user
		args []string
		says string
	}{
		{admin(t, cluster), []string{"doctor", "-n", ns, "deployment/absent"}, "deployment/absent was not found"},
		{admin(t, cluster), []string{"fix", "-n", ns, "deployment/absent", "--yes"}, "deployment/absent was not found"},
		{admin(t, cluster), []string{"doctor", "-n", "absent"}, `namespace "absent" was not found`},
		{user{t, nobody}, []string{"doctor", "-n", ns}, "pods is forbidden"},
	} {
		p := c.run(2, c.args...).says(c.says)
		if p.stdout.String() != "" || strings.Count(p.stderr.String(), "\n") != 1 {
			t.Errorf("%q did not end in one line on standard error", c.args)
		}
	}
}
