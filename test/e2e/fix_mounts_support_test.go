//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// anyRisk is every permission that a repair of a mount can ask for.
var anyRisk = []string{"--allow", "disruptive,lossy", "--yes"}

// stuckMount is an app with trouble on its node, and an administrator who names it by target.
type stuckMount struct {
	user
	*scenario.App
	cluster *lab.Cluster
	target  string
	reach   []string
}

func newStuckMount(t testing.TB, cluster *lab.Cluster, app *scenario.App, target string) *stuckMount {
	t.Helper()
	// Most have no daemon left by then.
	t.Cleanup(func() { _ = app.Home().ResumeFUSE(context.Background(), app.Volume) })
	return &stuckMount{admin(t, cluster), app, cluster, strings.Replace(target, "FIRST", app.First.Name, 1), []string{"--image", unmoorImage(t, cluster)}}
}

// stageMount plays a scenario in the shared cluster. FIRST in the target stands for the first pod's name.
func stageMount(t testing.TB, play scenario.Func, options scenario.Options, target string) *stuckMount {
	t.Helper()
	cluster := sharedCluster(t)
	unmoorImage(t, cluster) // before the kubelet's back-off starts to grow
	return newStuckMount(t, cluster, stage(t, cluster, play, options), target)
}

func (m *stuckMount) command(name string, flags ...string) []string {
	args := slices.Concat([]string{name, "-n", m.Namespace, "--helper-namespace", m.Namespace}, m.reach, flags)
	if name == "doctor" && m.target == "--all" {
		return args
	}
	return append(args, m.target)
}

func (m *stuckMount) fix(code int, flags ...string) *process {
	m.t.Helper()
	began := time.Now()
	p := m.run(code, m.command("fix", flags...)...)
	m.t.Logf("fix exited with %d after %v", code, time.Since(began).Round(100*time.Millisecond))
	return p
}

func (m *stuckMount) kubectl(args ...string) string {
	m.t.Helper()
	return kubectl(m.t, m.cluster, append([]string{"-n", m.Namespace}, args...)...)
}

// awaitOverdue waits until the first pod's grace period is over, if it has been deleted.
func (m *stuckMount) awaitOverdue() {
	if pod, err := m.cluster.Client.CoreV1().Pods(m.Namespace).Get(m.t.Context(), m.First.Name, metav1.GetOptions{}); err == nil && pod.DeletionTimestamp != nil {
		time.Sleep(time.Until(pod.DeletionTimestamp.Add(time.Second)))
	}
}

// awaitBackOff waits until the kubelet's next try at the first pod's unmount is half a minute away.
func (m *stuckMount) awaitBackOff() {
	m.t.Helper()
	must(m.t, m.Wait(m.t.Context(), "a long back-off", func(context.Context) error {
		if !strings.Contains(m.cluster.Logs(string(m.First.UID), 50), "durationBeforeRetry 32s") {
			return errors.New("the kubelet has not logged it")
		}
		return nil
	}))
}

func (m *stuckMount) wantFirst(cause string) {
	m.t.Helper()
	found := m.run(1, m.command("doctor", "--inspect-nodes", "-o", "json")...).document().Findings
	if found[0].Cause != cause || !concerns(found[0], m.App) {
		m.t.Fatalf("the first finding is %s of %s, want the app's %s", found[0].Cause, found[0].Subject, cause)
	}
}

// traces lists what a repair could alter: the first pod's record, mounts and files, and the Events of a change.
func (m *stuckMount) traces() []string {
	m.t.Helper()
	traces := m.changes()
	pods, err := m.cluster.Client.CoreV1().Pods(m.Namespace).List(m.t.Context(), metav1.ListOptions{})
	must(m.t, err)
	if at := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.UID == m.First.UID }); at >= 0 {
		traces = append(traces, fmt.Sprint("pod, deleted: ", pods.Items[at].DeletionTimestamp != nil))
	}
	for _, file := range []string{"vol_data.json", "mount/stray"} {
		if _, err := os.Lstat(m.Home().DiskPath(m.volumeDir() + "/" + file)); err == nil {
			traces = append(traces, file)
		}
	}
	return append(traces, m.firstMounts()...)
}

func (m *stuckMount) volumeDir() string {
	return "/var/lib/kubelet/pods/" + string(m.First.UID) + "/volumes/kubernetes.io~csi/" + m.Volume.Name
}

func (m *stuckMount) firstMounts() (points []string) {
	m.t.Helper()
	mounts, err := m.Home().PodMounts(m.Volume)
	must(m.t, err)
	for _, mount := range mounts {
		if strings.HasPrefix(mount.Mountpoint, m.volumeDir()) {
			points = append(points, mount.Mountpoint)
		}
	}
	return points
}

// changes returns the reasons of unmoor's Events in the app's namespace, and of those on nodes that name the first pod's directory.
func (m *stuckMount) changes() (reasons []string) {
	m.t.Helper()
	events, err := m.cluster.Client.CoreV1().Events("").List(m.t.Context(), metav1.ListOptions{FieldSelector: "source=unmoor"})
	must(m.t, err)
	for _, e := range events.Items {
		if e.Namespace == m.Namespace || strings.Contains(e.Message, string(m.First.UID)) {
			reasons = append(reasons, e.Reason+" on "+e.InvolvedObject.Kind)
		}
	}
	return reasons
}

// refuses runs a fix that must exit 3, and change nothing.
func (m *stuckMount) refuses(flags ...string) *process {
	m.t.Helper()
	before := m.traces()
	p := m.fix(3, flags...)
	if after := m.traces(); !slices.Equal(before, after) {
		m.t.Errorf("before the refusal there was %q, and after it %q", before, after)
	}
	m.wantTidy()
	return p
}

// wantBack does not wait: fix has said that it is so.
func (m *stuckMount) wantBack(event string) {
	m.t.Helper()
	pod, err := m.ReadyPod(m.t.Context())
	must(m.t, err)
	if pod.UID == m.First.UID {
		m.t.Error("the first pod was not replaced")
	}
	must(m.t, m.CheckMarker(m.t.Context()))
	if left := m.firstMounts(); len(left) > 0 {
		m.t.Errorf("still mounted: %q", left)
	}
	if changes := m.changes(); !slices.Contains(changes, event) {
		m.t.Errorf("the Events are %q, want %s", changes, event)
	}
}

// wantTidy checks that no helper, probe or Lease is left.
func (m *stuckMount) wantTidy() {
	m.t.Helper()
	m.wantNoHelper()
	for line := range strings.Lines(kubectl(m.t, m.cluster, "-n", "kube-system", "get", "leases", "--no-headers", "-o", "custom-columns=:metadata.annotations")) {
		if strings.Contains(line, string(m.First.UID)) || !shared.is(m.cluster) && strings.Contains(line, "unmoor") {
			m.t.Errorf("a Lease is left: %s", line)
		}
	}
}

func (m *stuckMount) wantNoHelper() {
	m.t.Helper()
	if pods := m.kubectl("get", "pods", "-o", "name"); strings.Contains(pods, "unmoor") {
		m.t.Errorf("a pod of unmoor's is left:\n%s", pods)
	}
}

// wantConnected checks that the FUSE connection was not cut: the data can be read through it.
func (m *stuckMount) wantConnected() {
	m.t.Helper()
	marker, err := m.Home().Run(m.t.Context(), "cat", m.volumeDir()+"/mount/marker")
	if must(m.t, err); marker != m.Volume.Handle {
		m.t.Errorf("the marker is %q", marker)
	}
}
