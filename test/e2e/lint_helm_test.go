//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
)

// helmUser runs one major version of Helm in one namespace, with unmoor on PATH.
type helmUser struct {
	t               testing.TB
	cluster         *lab.Cluster
	major           int
	namespace, home string
}

func newHelm(t testing.TB, cluster *lab.Cluster, major int, namespace string) helmUser {
	return helmUser{t, cluster, major, namespace, t.TempDir()}
}

// run returns the standard output of a command that must succeed.
func (h helmUser) run(args ...string) string {
	h.t.Helper()
	return h.start(args...).exits(0).stdout.String()
}

func (h helmUser) start(args ...string) *process {
	h.t.Helper()
	p := &process{t: h.t, cmd: h.cluster.Helm(h.t.Context(), h.major, h.home, append([]string{"--namespace", h.namespace}, args...)...)}
	p.cmd.Env = append(p.cmd.Env, "PATH="+filepath.Dir(unmoorBinary(h.t))+":"+os.Getenv("PATH"))
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	must(h.t, p.cmd.Start())
	return p
}

// postRenderer returns the flags that send a release through unmoor.
func (h helmUser) postRenderer() []string {
	h.t.Helper()
	flags := []string{"--post-renderer", "unmoor"}
	if h.major == 3 {
		flags = append(flags, "--post-renderer-args", "post-render")
	} else {
		h.run("plugin", "install", "../../deploy/helm-plugin")
	}
	return append(flags, "--post-renderer-args", "--namespace="+h.namespace)
}

// The chart of a dashboard with persistence turned on is installed, and then upgraded.
func TestHelmUpgradeThroughThePostRenderer(t *testing.T) {
	t.Parallel()
	for _, major := range []int{3, 4} {
		t.Run(fmt.Sprint("Helm ", major), func(t *testing.T) {
			t.Parallel()
			cluster := sharedCluster(t)
			d := deadlockIn(t, cluster)
			helm := newHelm(t, cluster, major, d.Namespace)
			volume, err := cluster.CreateVolume(t.Context(), d.Namespace, "dashboard", lab.VolumeOptions{})
			must(t, err)
			size := d.kubectl("get", "pvc/dashboard", "-o", "jsonpath={.spec.resources.requests.storage}")
			release := func(verb, version string, flags ...string) {
				helm.run(append([]string{verb, "dashboard", "testdata/dashboard", "--set", "version=" + version + ",size=" + size}, flags...)...)
			}
			rolledOut := func(version string) string {
				d.kubectl("rollout", "status", "deployment/dashboard", "--timeout", "3m")
				return strings.TrimSpace(d.kubectl("get", "pods", "-l", "version="+version, "-o", "name"))
			}

			// The cluster has no default StorageClass, so the release adopts a claim that is bound.
			release("install", "v1", "--take-ownership")
			old := rolledOut("v1")
			d.kubectl("exec", old, "--", "sh", "-c", `printf %s "$0" | dd of=/data/dashboards conv=fsync`, volume.Handle)

			release("upgrade", "v2")
			must(t, lab.Wait(t.Context(), "a Multi-Attach error", func(ctx context.Context) error {
				events, err := cluster.Kubectl(ctx, "-n", d.Namespace, "get", "events")
				if err == nil && !strings.Contains(events, "Multi-Attach") {
					return fmt.Errorf("the events are:\n%s", events)
				}
				return err
			}))
			d.run(1, "doctor", "-n", d.Namespace).says("error[rollout-deadlock]")

			release("upgrade", "v2", helm.postRenderer()...)
			if got := d.kubectl("exec", rolledOut("v2"), "--", "cat", "/data/dashboards"); got != volume.Handle {
				t.Errorf("the new pod reads %q, want %q", got, volume.Handle)
			}
			if hooks := helm.run("get", "hooks", "dashboard"); !strings.Contains(hooks, "name: upgraded") {
				t.Errorf("the release lost its hook:\n%s", hooks)
			}
		})
	}
}
