//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// onNode runs unmoor as root on a node.
func onNode(t *testing.T, node *lab.Node, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: node.Command(t.Context(), unmoorBinary(t), args...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	must(t, p.cmd.Start())
	return p
}

func wantCauses(t *testing.T, p *process, want ...string) {
	t.Helper()
	var got []string
	for _, f := range p.exits(min(len(want), 1)).document().Findings {
		got = append(got, f.Cause)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func scanSeesARealNode(t *testing.T, cluster *lab.Cluster) {
	scan := func(node *lab.Node) *process { return onNode(t, node, "scan", "-o", "json") }

	// Healthy all through a start, a rollout and a deletion.
	disk := stage(t, cluster, scenario.Deploy, scenario.Options{})
	must(t, disk.Upgrade(t.Context()))
	must(t, disk.WaitBlocked(t.Context()))
	fix := admin(t, cluster).start("fix", "-n", disk.Namespace, "--all", "--allow", "disruptive", "--yes")
	must(t, disk.Wait(t.Context(), "the rollout", func(context.Context) error {
		for _, node := range cluster.Nodes {
			wantCauses(t, scan(node))
		}
		if out, _ := disk.Exec(t.Context(), "sh", "-c", "echo $VERSION"); out != "v2\n" {
			return errors.New("v2 is not serving")
		}
		return nil
	}))
	fix.exits(0)
	node, err := disk.Node(t.Context())
	must(t, err)
	pod, err := disk.ReadyPod(t.Context())
	must(t, err)
	onNode(t, node, "scan", "--list").exits(0).says(fmt.Sprintf("%s/%s %s %s pod ext4", pod.Namespace, pod.Name, disk.Volume.Name, lab.DiskDriver))
	onNode(t, node, "rm", "--yes", "/var/lib/kubelet").exits(3).says("kubelet-running")

	bucket := stage(t, cluster, scenario.Deploy, scenario.Options{Volume: lab.VolumeOptions{FUSE: true}})
	node, err = bucket.Node(t.Context())
	must(t, err)
	must(t, node.StopFUSE(t.Context(), bucket.Volume))
	wantCauses(t, scan(node), "hung-mount")
	must(t, node.KillFUSE(t.Context(), bucket.Volume))
	wantCauses(t, scan(node), "dead-mount")
	must(t, node.StopKubelet(t.Context()))
	wantCauses(t, scan(node), "dead-mount", "leftover-mounts")
}
