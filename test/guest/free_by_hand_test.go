//go:build guest && linux

package guest_test

import (
	"strings"
	"testing"
	"time"
)

// fixByHand runs the commands that the plans print for the node, and confirms each.
func (g fixingGuest) fixByHand() {
	g.t.Helper()
	for _, f := range g.endOf(g.Spawn("exec fixnode -dry-run")).Findings {
		for _, step := range f.Plan {
			if !strings.HasPrefix(step.Command, "sudo ") {
				continue
			}
			result := g.Run(`sudo() { "$@" --yes; }; ` + step.Command)
			if g.t.Logf("%s: %s", step.Command, result); result.Code != 0 {
				g.t.Error("the command failed")
			}
		}
	}
}

func TestSlowAPlansCommandsForceNFSByHand(t *testing.T) {
	g := startFixing(t)
	server := g.NFSServer()
	volume, a, b := g.Volume("pv", "nfs.csi.k8s.io", "pv"), g.Pod("default", "a"), g.Pod("default", "b")
	server.Export("staged").Mount(volume.StagingDir(), "pv", "vers=4.1")
	one, two := g.write(a, a.Publish(volume)), g.write(b, b.Publish(volume))

	// One pod that waits for two exports.
	first := g.write(g.onNFS("both", server.Export("first"), "vers=3"))
	dir := first.InTreeDir("nfs", "second")
	server.Export("second").Mount(dir, "", "vers=3")
	second := g.write(first.Pod, dir)

	server.CutOff()
	g.kill(one, two, first)
	g.fixByHand()
	g.wantFreed(one, two, tenant{Pod: a, mount: volume.Staging}, first, second)
}

func TestSlowAPlansCommandsStopQueueingByHand(t *testing.T) {
	g := startFixing(t)
	disk := g.stageMap("pv", 1, "ext4", nil)
	one, two := g.onMap("one", disk), g.onMap("two", disk)
	disk.CutOff()
	disk.waitPaths(0)
	g.cue(one)
	g.cue(two)
	g.Sleep(time.Second)
	g.kill(one, two)
	g.fixByHand()
	g.wantFreed(one, two)
	g.wantReleasedAndQueueing(disk)
}
