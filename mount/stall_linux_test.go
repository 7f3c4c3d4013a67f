package mount_test

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/mount"
)

// startWriter writes to a file in v for ever.
func startWriter(b *mounttest.Box, name string) {
	b.Start(exec.Command("sh", "-c", "exec 3>v/"+name+"; echo; while echo x >&3; do :; done"))
}

func TestProbeWatchesTheCallersOfADaemonThatAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		fault   func(*mounttest.Daemon)
		writers int
		want    mount.Health
	}{
		"its writes hang":            {(*mounttest.Daemon).QueueWrites, 1, mount.Hung},
		"its writes are slow":        {(*mounttest.Daemon).Slow, 3, mount.Healthy},
		"one write is a long upload": {(*mounttest.Daemon).Upload, 1, mount.Healthy},
	} {
		t.Run(name, func(t *testing.T) {
			mounttest.Run(t, func(b *mounttest.Box) {
				daemon := b.FUSE("bucket", "v")
				b.FUSE("bucket", "neighbour")
				c.fault(daemon)
				for i := range c.writers {
					startWriter(b, fmt.Sprint(i))
				}
				daemon.AwaitCallers(c.writers)
				got, err := mount.Probe(b.Context(), find(b, "v", "neighbour"), 2*time.Second)
				if b.Must(err); got[0] != c.want || got[1] != mount.Healthy {
					b.Errorf("got %v, want %s beside a healthy mount", got, c.want)
				}
			})
		})
	}
}

func TestProbeTakesAWaitForALockForNoHang(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		b.Write("bucket/file", "")
		daemon := b.FUSE("bucket", "v")
		b.Hold("exec 3<v/file; flock 3")
		waiter := b.Start(exec.Command("sh", "-c", "exec 3<v/file; echo; exec flock 3"))
		daemon.AwaitCaller(waiter.PID)
		got, err := mount.Examine(b.Context(), find(b, "v"), 2*time.Second)
		if b.Must(err); got[0].Health != mount.Healthy {
			b.Errorf("got %+v, want it healthy", got[0])
		}
	})
}

// The caller of a detached mount shows no connection, and the probe's own call makes another look like it.
func TestProbeSparesTheNeighbourOfADetachedMountThatHangs(t *testing.T) {
	for name, prepare := range map[string]func(*mounttest.Box){
		"with fusectl": func(b *mounttest.Box) {
			if err := unix.Mount("fusectl", fusectl.Dir, "fusectl", 0, ""); !errors.Is(err, unix.EBUSY) {
				b.Must(err)
			}
		},
		// The old kernel then has no way to count requests.
		"without": func(b *mounttest.Box) { b.Tmpfs(path.Dir(fusectl.Dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			mounttest.Run(t, func(b *mounttest.Box) {
				detached, neighbour := b.FUSE("bucket", "v"), b.FUSE("bucket", "neighbour")
				detached.Hang()
				detached.Block("v/file")
				b.Must(unix.Unmount(b.Path("v"), unix.MNT_DETACH))
				neighbour.Sluggish()
				prepare(b)
				got, err := mount.Examine(b.Context(), find(b, "neighbour"), 4*time.Second)
				if b.Must(err); got[0].Health != mount.Healthy {
					b.Errorf("got %+v, want it healthy", got[0])
				}
			})
		})
	}
}

func TestABusyNeighbourDoesNotBreakTheSilence(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		hung, neighbour := b.FUSE("bucket", "v"), b.FUSE("bucket", "neighbour")
		hung.Hang()
		hung.Block("v/file")
		neighbour.Sluggish()
		neighbour.AwaitCaller(b.Start(exec.Command("sh", "-c", "echo; exec stat -f neighbour >/dev/null")).PID)
		const timeout = 3 * time.Second
		got, err := mount.Examine(b.Context(), find(b, "v"), timeout)
		if b.Must(err); got[0].Silent < timeout {
			b.Errorf("got %+v, want it silent throughout", got[0])
		}
	})
}

func TestProbeFindsRcloneHungOnItsServer(t *testing.T) {
	rclone := mounttest.NeedRclone(t)
	mounttest.Run(t, func(b *mounttest.Box) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		b.Must(err)
		address := free.Addr().String()
		b.Must(free.Close())
		start := func(args string) *mounttest.Process {
			return b.Start(exec.Command("sh", "-c", "echo; exec "+rclone+" --config= --quiet "+args))
		}
		b.Write("remote/big", strings.Repeat("x", 1<<20))
		server := start("serve webdav remote --addr " + address)
		b.Eventually("the server listens", func() bool {
			connection, err := net.Dial("tcp", address)
			return err == nil && connection.Close() == nil
		})
		daemon := start("mount :webdav: " + b.Mkdir("v") + " --disable About --webdav-url http://" + address)
		defer daemon.Kill()
		b.Eventually("rclone has mounted", func() bool { return b.Mounted("v") && b.Exists("v/big") })
		examine := func() mount.Report {
			got, err := mount.Examine(b.Context(), find(b, "v"), 2*time.Second)
			b.Must(err)
			return got[0]
		}

		// Small writes would take long to fill the socket on a busy machine.
		const write = "dd if=/dev/zero of=v/written bs=1M count=100"
		for _, script := range []string{"cat v/big", "echo x >v/closed", write} {
			if got := examine(); got.Health != mount.Healthy {
				b.Errorf("before %q: got %+v", script, got)
			}
			server.Stop()
			caller := exec.Command("sh", "-c", script)
			caller.Dir = b.Root
			b.Must(caller.Start())
			b.Eventually(script+" is seen to hang", func() bool { return len(examine().Stalled) > 0 })
			server.Continue()
			b.Must(caller.Wait())
		}
	})
}
