//go:build guest && linux

package guest_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/guest"
)

// A teardownReport is the JSON of unmount and rm.
type teardownReport struct {
	Result       string
	Unmounted    int
	Forced, Next []string
	Mounts       []struct{ Released bool }
	Holds        []struct{ What, Command string }
	Obstacles    []struct {
		Reason, Related, Once, Summary string
		Forcible                       bool
		Holders                        []struct{ PID int }
		Pods                           []struct{ Name string }
	}
}

// tearDown runs a command line, and expects a result or the reason of a refusal.
func tearDown(t *testing.T, g *guest.Guest, command, want string) (report teardownReport) {
	t.Helper()
	r := g.Unmoor(append(strings.Fields(strings.TrimPrefix(command, "unmoor ")), "--yes", "-o", "json")...)
	r.Decode(t, &report)
	got, code := report.Result, 0
	if got == "refused" {
		got, code = report.Obstacles[0].Reason, 3
	}
	if got != want || r.Code != code || r.Took > 30*time.Second {
		t.Fatalf("%s: got %s and exit code %d after %s, want %s", command, got, r.Code, r.Took, want)
	}
	return report
}

// An nfsTenant is a pod with one NFS volume.
type nfsTenant struct {
	*guest.Pod
	point     string
	container *guest.Process
}

// newNFSTenant returns once the script, which may be empty, has got to its last command: sleep.
func newNFSTenant(g *guest.Guest, e *guest.Export, name, options, script string) nfsTenant {
	p := nfsTenant{Pod: g.Pod("default", name)}
	p.point = p.InTreeDir("nfs", "pv-"+name)
	e.Mount(p.point, name, options)
	if script != "" {
		p.container = p.Container(p.point, script)
		awaitSleep(g, p.container)
	}
	return p
}

func awaitSleep(g *guest.Guest, p *guest.Process) {
	g.Until(time.Minute, "the container to sleep", func() bool {
		return strings.HasPrefix(g.ReadFile("/proc/"+strconv.Itoa(p.PID)+"/cmdline"), "sleep")
	})
}

func (p nfsTenant) killInVain() {
	p.Kill()
	p.container.WaitBlocked()
}

func (p nfsTenant) expectFreed(t *testing.T, g *guest.Guest, report teardownReport) {
	t.Helper()
	if !p.Empty() || g.Mounted(p.point) {
		t.Errorf("the pod's processes are gone: %t; its volume is mounted: %t", p.Empty(), g.Mounted(p.point))
	}
	if !slices.Contains(report.Forced, p.point) || report.Unmounted != 1 || !report.Mounts[0].Released {
		t.Errorf("the report does not say what happened: %+v", report)
	}
}

func TestUnmountForcesASharedExport(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	server := g.NFSServer()
	export := server.Export("shared")
	a := newNFSTenant(g, export, "a", "vers=4.1", guest.DirtyWriter)
	b := newNFSTenant(g, export, "b", "vers=4.1", guest.DirtyWriter)
	server.CutOff()
	a.killInVain()

	if guest.Everything() {
		// The neighbour's mount must not make this pod look finished while it can still write.
		o := tearDown(t, g, "rm "+a.Dir, "hung").Obstacles[0]
		if len(o.Holders) == 0 || o.Holders[0].PID != a.container.PID || o.Forcible {
			t.Errorf("got %+v", o)
		}
		tearDown(t, g, "unmount "+b.Dir, "hung")
	}
	// To name a pod is not enough while it runs.
	refusal := tearDown(t, g, "unmount --allow lossy --force-pod "+b.UID+" "+a.Dir, "hung")
	if len(refusal.Obstacles[0].Pods) != 2 || refusal.Next[0] != "kubectl delete pod --namespace default b --wait=false" {
		t.Errorf("got %+v", refusal)
	}
	b.killInVain()
	refusal = tearDown(t, g, "unmount --allow lossy "+a.Dir, "hung")
	if a.Empty() || b.Empty() || len(refusal.Forced) > 0 {
		t.Fatal("a refusal forced the export")
	}
	a.expectFreed(t, g, tearDown(t, g, refusal.Next[len(refusal.Next)-1], "released"))
	if !b.Empty() || !g.Mounted(b.point) {
		t.Error("the neighbour's process is still there, or its mount is not")
	}
	// The server's last mount waits for a goodbye that never comes.
	b.expectFreed(t, g, tearDown(t, g, "rm --allow lossy "+b.Dir, "removed"))
}

func TestSlowUnmountForcesNFS(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	server := g.NFSServer()
	stuck := []nfsTenant{
		newNFSTenant(g, server.Export("a"), "v3-dirty", "vers=3", guest.DirtyWriter),
		newNFSTenant(g, server.Export("b"), "v4-dirty", "vers=4.2", guest.DirtyWriter),
		newNFSTenant(g, server.Export("c"), "v4-open", "vers=4.1", "echo x >/data/f; exec 3</data/f; exec sleep 9999"),
	}
	idle := newNFSTenant(g, server.Export("d"), "v3-idle", "vers=3", "")
	otherExport := server.Export("e")
	other := newNFSTenant(g, otherExport, "other-export", "vers=3", guest.DirtyWriter)
	server.CutOff()
	other.killInVain()
	// A running pod would keep the mount after the force.
	if o := tearDown(t, g, "unmount --allow lossy "+stuck[0].Dir, "hung").Obstacles[0]; o.Forcible || o.Once == "" {
		t.Errorf("got %+v", o)
	}
	for _, p := range stuck {
		p.killInVain()
	}
	advised := tearDown(t, g, "unmount "+stuck[0].Dir, "hung").Next[0]
	stuck[0].expectFreed(t, g, tearDown(t, g, advised, "released"))
	for _, p := range stuck[1:] {
		p.expectFreed(t, g, tearDown(t, g, "unmount --allow lossy "+p.Dir, "released"))
	}
	g.Spawn("while :; do stat -f " + idle.point + " || sleep 1; done") // as a kubelet does
	idle.expectFreed(t, g, tearDown(t, g, "rm --allow lossy "+idle.Dir, "removed"))

	if other.Empty() {
		t.Fatal("the write to another export was failed")
	}
	server.Restore()
	g.Until(3*time.Minute, "the spared write to land", other.Empty)
	if got := g.ReadFile(otherExport.Dir + "/other-export/f"); got != "x\n" {
		t.Errorf("the other export has %q", got)
	}
}

// The probe waits behind the killed pod's writes, so only their replies tell this server from a hung one.
func TestSlowUnmountSparesASlowServer(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	server := g.NFSServer()
	export := server.Export("a")
	p := newNFSTenant(g, export, "a", "vers=3,wsize=16384", "")
	server.Throttle()
	p.container = p.Container(p.point, "exec dd if=/dev/zero of=/data/f bs=1M count=8 conv=fsync")
	p.container.WaitBlocked()
	p.killInVain()
	var report teardownReport
	g.Unmoor("unmount", "--yes", "--allow", "lossy", "-o", "json", p.Dir).Decode(t, &report)
	g.Until(time.Minute, "the pod to exit", p.Empty)
	if size := g.Must("stat -c %s " + export.Dir + "/a/f"); size != strconv.Itoa(8<<20) || len(report.Forced) > 0 {
		t.Errorf("the server has %s bytes, and the report is %+v", size, report)
	}
}

func TestUnmountTakesBrokenNFS(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	server := g.NFSServer()
	for name, options := range map[string]string{"v3": "vers=3", "v4": "vers=4.1"} {
		export := server.Export(name)
		stale := newNFSTenant(g, export, name, options, "")
		g.Must("rmdir " + export.Dir + "/" + name)
		g.Await(time.Minute, "! stat --cached=never "+stale.point)
		tearDown(t, g, "rm "+stale.Dir, "removed")
	}
	if g.Kernel == guest.Linux612 { // 6.1 cannot shut NFS down
		p := newNFSTenant(g, server.Export("eio"), "eio", "vers=4.1", "")
		g.Must("echo 1 >/sys/fs/nfs/$(mountpoint -d " + p.point + ")/shutdown; ! stat -f " + p.point)
		advised := tearDown(t, g, "unmount "+p.Dir, "write-failed").Next[0]
		p.expectFreed(t, g, tearDown(t, g, advised, "released"))
	}
}

func TestSlowUnmountCannotForceSMB(t *testing.T) {
	g := guest.Start(t, guest.Options{Kernel: guest.Linux612}) // 6.1's SMB server crashes
	share, pod := g.SMBShare(), g.Pod("default", "a")
	point := pod.CSIDir(g.Volume("pv", "smb.csi.k8s.io", "share"))
	share.Mount(point, "")
	share.CutOff()
	r := g.Unmoor("unmount", "--yes", "--allow", "lossy", pod.Dir)
	for _, want := range []string{"refused[hung]", "cannot force a cifs mount", "once " + point + " answers"} {
		if !strings.Contains(r.Text(), want) {
			t.Errorf("the refusal lacks %q", want)
		}
	}
}
