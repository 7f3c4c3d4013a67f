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

// A mappedVolume is ext4 on a multipath map, staged.
type mappedVolume struct {
	*guest.Volume
	lun *guest.LUN
	dm  *guest.Map
}

func newMappedVolume(g *guest.Guest, name string, paths int) mappedVolume {
	v := mappedVolume{Volume: g.Volume(name, "iscsi.csi.k8s.io", name), lun: g.LUN(guest.LUNOptions{Paths: paths})}
	v.dm = v.lun.Multipath()
	g.Format(v.dm.Device, "ext4")
	g.Must("echo old >" + v.Stage(v.dm.Device) + "/f; sync")
	return v
}

func (v mappedVolume) queues(g *guest.Guest) bool {
	return strings.Contains(g.Must("dmsetup table "+v.dm.Name), "queue_if_no_path")
}

const syncingWriter = "exec >>/data/f; while :; do echo x; sync /data/f; sleep 1; done"

func TestUnmountStopsOneMapQueueing(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	lost, halved := newMappedVolume(g, "lost", 1), newMappedVolume(g, "halved", 2)
	pod := g.Pod("default", "a")
	point := pod.Publish(lost.Volume)
	pod.Container(point, syncingWriter)
	lost.lun.CutOff()
	halved.lun.Paths[0].CutOff()
	lost.dm.WaitPaths(0)
	halved.dm.WaitPaths(1)
	g.Must("systemctl kill --signal STOP multipathd") // or else it would restore the setting itself
	pod.Kill()

	refusal := tearDown(t, g, "unmount "+pod.Dir, "stalled")
	if o := refusal.Obstacles[0]; !o.Forcible || !strings.Contains(o.Summary, lost.dm.Name) || pod.Empty() {
		t.Fatalf("got %+v", o)
	}
	report := tearDown(t, g, refusal.Next[0], "released")
	if !pod.Empty() || !slices.Contains(report.Forced, point) || !lost.queues(g) {
		t.Errorf("the pod is gone: %t; the map queues: %t; %+v", pod.Empty(), lost.queues(g), report)
	}
	report = tearDown(t, g, "unmount --allow lossy "+lost.Staging, "released")
	if len(report.Forced) == 0 || len(report.Holds) != 2 || !lost.queues(g) {
		t.Errorf("the map queues: %t; %+v", lost.queues(g), report)
	}

	g.Must("echo new >>" + halved.Staging + "/f")
	if report := tearDown(t, g, "unmount --allow lossy "+halved.Staging, "released"); len(report.Forced) > 0 {
		t.Errorf("forced a map with a good path: %+v", report)
	}
	if got := g.Must("cat " + halved.Stage(halved.dm.Device) + "/f"); got != "old\nnew" || !halved.queues(g) {
		t.Errorf("the map with a good path has %q", got)
	}
}

func TestSlowUnmountSparesOtherUsersOfAMap(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	shared := newMappedVolume(g, "shared", 1)
	a, b := g.Pod("default", "a"), g.Pod("default", "b")
	a.Container(a.Publish(shared.Volume), syncingWriter)
	b.Container(b.Publish(shared.Volume), syncingWriter)

	lun := g.LUN(guest.LUNOptions{})
	dm := lun.Multipath()
	g.Must("vgcreate -q vg " + dm.Device + "; lvcreate -qy -L 64m -n one vg; lvcreate -qy -L 64m -n two vg")
	g.Format("/dev/vg/one", "ext4")
	staging := g.Volume("one", "lvm", "one").Stage("/dev/vg/one")

	shared.lun.CutOff()
	lun.CutOff()
	shared.dm.WaitPaths(0)
	dm.WaitPaths(0)
	a.Kill()
	if o := tearDown(t, g, "unmount --allow lossy "+a.Dir, "stalled").Obstacles[0]; o.Forcible || len(o.Pods) != 2 {
		t.Errorf("got %+v", o)
	}
	if o := tearDown(t, g, "unmount --allow lossy "+staging, "stalled").Obstacles[0]; o.Related != dm.Device {
		t.Errorf("got %+v", o)
	}
	shared.lun.Restore()
	g.Until(2*time.Minute, "the killed writer to finish", a.Empty)
	g.Must("echo more >>" + shared.Staging + "/f; sync " + shared.Staging + "/f")
}

func TestSlowUnmountSparesAMapWhosePathComesBack(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	v := newMappedVolume(g, "pv", 1)
	v.lun.CutOff()
	v.dm.WaitPaths(0)
	g.Must("echo new >>" + v.Staging + "/f")
	run := g.Spawn("exec unmoor unmount --yes --allow lossy -o json " + v.Staging)
	g.Sleep(2 * time.Second)
	v.lun.Restore()
	result, _ := run.Wait(time.Minute)
	var report teardownReport
	if result.Decode(t, &report); report.Result != "released" || len(report.Forced) > 0 {
		t.Fatalf("got %s", result)
	}
	if got := g.Must("cat " + v.Stage(v.dm.Device) + "/f"); got != "old\nnew" {
		t.Errorf("the disk has %q", got)
	}
}

func TestSlowUnmountSparesAHostProcessUntilItIsKilled(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	v := newMappedVolume(g, "pv", 1)
	v.lun.CutOff()
	v.dm.WaitPaths(0)
	writer := g.Spawn("exec dd if=/dev/zero of=" + v.Staging + "/f bs=4k count=1 conv=notrunc,fsync")
	writer.WaitBlocked()
	command := "unmount --allow lossy " + v.Staging
	if o := tearDown(t, g, command, "stalled").Obstacles[0]; o.Forcible || o.Related != "/proc/"+strconv.Itoa(writer.PID) {
		t.Fatalf("got %+v", o)
	}
	writer.Kill()
	tearDown(t, g, command, "released")
}

func TestSlowAKilledUnmountRestoresQueueing(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	v := newMappedVolume(g, "pv", 1)
	v.lun.CutOff()
	v.dm.WaitPaths(0)
	g.Must("systemctl kill --signal STOP multipathd")
	g.Must("mkfifo /run/p")
	for _, restorerToo := range []bool{false, true} {
		run := g.Spawn("exec unmoor unmount --yes --allow lossy " + v.Staging)
		// A late user keeps the run going. Its worker is stopped at once, so that it cannot restore the setting itself.
		worker := g.Must(`until [[ -s $(echo /run/unmoor/multipath/*) ]]; do read -t 0.005 <>/run/p || :; done
cd ` + v.Staging + `
until [[ $(dmsetup table ` + v.dm.Name + `) != *queue_if_no_path* ]]; do :; done
worker=$(cat /proc/` + strconv.Itoa(run.PID) + `/task/*/children); kill -STOP $worker; echo $worker`)
		if v.queues(g) {
			t.Fatal("the run had ended before it could be stopped")
		}
		if restorerToo {
			g.Must("kill -KILL $(cat /proc/" + worker + "/task/*/children)")
		}
		run.Kill()
		if restorerToo {
			g.Sleep(time.Second)
			if v.queues(g) {
				t.Fatal("something else restored the setting")
			}
			tearDown(t, g, "unmount /srv/absent", "gone")
		}
		g.Until(5*time.Second, "the map to queue again", func() bool { return v.queues(g) })
	}
}

// The flushes that were given up on get the kernel's one report of the failed write.
func TestSlowUnmountReportsAWriteLostAfterItGaveUp(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	v := mappedVolume{Volume: g.Volume("pv", "iscsi.csi.k8s.io", "pv")}
	v.lun = g.LUN(guest.LUNOptions{ReplacementTimeout: 15 * time.Second})
	v.dm = v.lun.Multipath()
	g.Format(v.dm.Device, "ext4")
	g.Must("echo old >" + v.Stage(v.dm.Device) + "/f; sync")
	v.lun.CutOff()
	g.Must("echo lost >>" + v.Staging + "/f")
	for range 2 {
		if o := tearDown(t, g, "unmount "+v.Staging, "stalled").Obstacles[0]; o.Forcible {
			t.Fatalf("the path failed before a flush could begin: %+v", o)
		}
	}
	v.dm.WaitPaths(0)
	g.Must("multipathd disablequeueing map " + v.dm.Name)
	g.Sleep(2 * time.Second)
	tearDown(t, g, "unmount "+v.Staging, "write-failed")
	advised := tearDown(t, g, "unmount "+v.Staging, "write-failed").Next[0]
	if report := tearDown(t, g, advised, "released"); len(report.Forced) != 1 || v.queues(g) {
		t.Errorf("the map queues: %t; %+v", v.queues(g), report)
	}
}

func TestUnmountSaysWhatHoldsTheDisk(t *testing.T) {
	g := guest.Start(t, guest.Options{})
	lun := g.LUN(guest.LUNOptions{})
	device := g.LUKS(lun.Paths[0].Device, "secret")
	g.Format(device, "xfs")
	v, pod := g.Volume("pv", "iscsi.csi.k8s.io", "pv"), g.Pod("default", "a")
	v.Stage(device)
	g.Must("echo x >" + pod.Publish(v) + "/f; xfs_io -x -c shutdown " + v.Staging)

	if report := tearDown(t, g, "rm "+pod.Dir, "removed"); len(report.Holds) > 0 {
		t.Errorf("advises to close a disk that is still staged: %+v", report.Holds)
	}
	report := tearDown(t, g, tearDown(t, g, "unmount "+v.Staging, "write-failed").Next[0], "released")
	if len(report.Holds) != 2 || len(report.Forced) != 1 {
		t.Fatalf("got %+v", report)
	}
	text := g.Unmoor("rm", "--yes", v.Stage(device)).Text()
	for _, hold := range report.Holds {
		if !strings.Contains(text, hold.What+" still holds") || !strings.Contains(text, hold.Command) {
			t.Errorf("the text lacks %+v", hold)
		}
		g.Must("udevadm settle; " + hold.Command)
	}
	g.Await(10*time.Second, "[[ ! -e "+device+" && ! -e "+lun.Paths[0].Device+" ]]")
}
