//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

func TestUnderKubectl(t *testing.T) {
	t.Parallel()
	cluster, bin := sharedCluster(t), t.TempDir()
	for _, name := range []string{"kubectl-unmoor", "kubectl_complete-unmoor"} {
		must(t, os.Symlink(unmoorBinary(t), filepath.Join(bin, name)))
	}
	run := func(code int, args ...string) *process {
		p := &process{t: t, cmd: exec.CommandContext(t.Context(), cluster.KubectlPath(), args...)}
		p.cmd.Env = []string{"KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + bin, "PATH=" + bin}
		p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
		must(t, p.cmd.Start())
		return p.exits(code)
	}
	app := stage(t, cluster, scenario.RolloutDeadlock, scenario.Options{})
	target := "deployment/" + app.Name

	run(1, "unmoor", "doctor", "-n", app.Namespace, target, "--stuck-after", "1s").says("kubectl unmoor fix -n " + app.Namespace + " " + target)
	run(0, "__complete", "unmoor", "doctor", "-n", "").says(app.Namespace)
	run(0, "__complete", "unmoor", "doctor", "-n", app.Namespace, "pod/").says("pod/" + app.First.Name)
	run(0, "__complete", "unmoor", "fix", "-n", app.Namespace, "deployment/").says(target)
	run(0, "__complete", "unmoor", "fix", "--fenced", "").says(lab.NodeA, lab.NodeB)
}
