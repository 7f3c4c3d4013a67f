//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/test/lab"
)

// releasesOrphanedDisks has two orphans that the kubelet has forgotten, and that a plain unmount would harm.
func releasesOrphanedDisks(t *testing.T, cluster *lab.Cluster) {
	apps := throughOutage(t, cluster, "forced-writes-lost", "forced-rbd")
	unwritten := newStuckMount(t, cluster, apps[0], "node/"+lab.NodeA)
	rbd := newStuckMount(t, cluster, apps[1], "node/"+lab.NodeA)

	stagingVolData := unwritten.Home().DiskPath(path.Join(unwritten.stagingDir(), kubelet.VolDataFile))
	must(t, os.Remove(stagingVolData))

	mounted := unwritten.mountsOfVolume()
	refusal := rbd.refuses("--yes", "-o", "json")
	refusal.says("would leave the RBD image mapped", "run this fix with --allow lossy")
	for _, outcome := range refusal.document().Repairs {
		if outcome.Result != repair.Refused {
			t.Errorf("a repair ended as %s: %s", outcome.Result, outcome.Reason)
		}
	}
	if _, err := os.Stat(stagingVolData); err == nil {
		t.Error("the refusal came after the staging mount's vol_data.json was written")
	}
	if left := unwritten.mountsOfVolume(); len(left) != 2 || !slices.Equal(left, mounted) {
		t.Fatalf("the refusal left %q of %q", left, mounted)
	}
	rbd.followAdviceToUnstage()
	unwritten.fix(0, "--yes", "--allow", "lossy").says("Writes that the disk does not take are lost",
		"globalmount, on "+lab.NodeA+", failed its flush")
	unwritten.wantBack("MountReleased on Node")
	if left := unwritten.mountsOfVolume(); left != nil {
		t.Errorf("the disk is still mounted at %q", left)
	}
}

func (m *stuckMount) stagingDir() string {
	return path.Join(kubelet.CSIDir("/var/lib/kubelet"), kubelet.StagingKey(m.Volume.Driver, m.Volume.Handle))
}

func (m *stuckMount) mountsOfVolume() (points []string) {
	mounts, err := m.Home().Mounts()
	must(m.t, err)
	for _, mount := range mounts {
		if strings.HasPrefix(mount.Mountpoint, m.stagingDir()) || strings.Contains(mount.Mountpoint, m.Volume.Name) {
			points = append(points, mount.Mountpoint)
		}
	}
	return points
}

// followAdviceToUnstage writes vol_data.json with the command that doctor prints, and restarts the kubelet.
func (m *stuckMount) followAdviceToUnstage() {
	t, ctx := m.t, m.t.Context()
	found := m.run(1, m.command("doctor", "--inspect-nodes", "-o", "json")...).document().Findings
	at := slices.IndexFunc(found, func(f finding.Finding) bool { return strings.Contains(f.Obstacle, "RBD") })
	advice := found[at].Advice
	_, err := m.Home().Run(ctx, "sh", "-c", strings.Replace(advice[1].Commands[0], "sudo ", "", 1))
	must(t, err)
	must(t, m.Home().StopKubelet(ctx))
	must(t, m.Home().StartKubelet(ctx))
	must(t, m.Wait(ctx, "the driver to unstage the volume", func(context.Context) error {
		if _, err := os.Stat(m.Home().DiskPath(m.stagingDir() + "/globalmount/image-meta.json")); err == nil {
			return errors.New("its image-meta.json is still there")
		}
		return nil
	}))
}
