package mount_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/mount"
)

const briefly = 300 * time.Millisecond

// watchHung returns the connection at v, which the watcher must find hung.
func watchHung(b *mounttest.Box, w *mount.Watcher) mount.Device {
	b.Helper()
	mounts := find(b, "v", "neighbour")
	got, err := w.Examine(b.Context(), mounts, briefly)
	if b.Must(err); got[0].Health != mount.Hung {
		b.Fatalf("got %+v, want it hung", got[0])
	}
	return mounts[0].Device
}

func TestWatcherTimesASilenceOnce(t *testing.T) {
	for name, hang := range map[string]func(*mounttest.Box, *mounttest.Daemon){
		"stopped": func(_ *mounttest.Box, d *mounttest.Daemon) { d.Stop() },
		"stalled": func(b *mounttest.Box, d *mounttest.Daemon) {
			d.QueueWrites()
			startWriter(b, "file")
			d.AwaitCallers(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			mounttest.Run(t, func(b *mounttest.Box) {
				daemon, w := b.FUSE("bucket", "v"), new(mount.Watcher)
				b.FUSE("bucket", "neighbour")
				hang(b, daemon)
				connection := watchHung(b, w)
				if _, silent := w.AwaitSilence(b.Context(), connection, time.Second); !silent {
					b.Fatal("the watch has ended")
				}
				got, err := w.Examine(b.Context(), find(b, "neighbour", "v"), time.Second)
				if b.Must(err); got[0].Health != mount.Healthy || got[1].Silent <= time.Second {
					b.Errorf("got %+v, want a healthy mount, and a silence that has gone on", got)
				}
				daemon.Continue()
				daemon.Recover()
				if got, silent := w.AwaitSilence(b.Context(), connection, time.Hour); silent {
					b.Errorf("got %+v of a daemon that has recovered", got)
				}
				b.Eventually("the watch has ended", func() bool {
					got, err := w.Examine(b.Context(), find(b, "v"), time.Second)
					return err == nil && got[0].Health == mount.Healthy
				})
			})
		})
	}
}

// This caller comes after the search for callers, so only the count of requests shows it.
func TestWatcherEndsASilenceWhenAnotherCallerIsAnswered(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		daemon, w := b.FUSE("bucket", "v"), new(mount.Watcher)
		b.FUSE("bucket", "neighbour")
		daemon.HangStatfs()
		connection := watchHung(b, w)
		daemon.Slow()
		b.Start(exec.Command("sh", "-c", "echo; while echo x >v/file; do sleep 0.1; done"))
		if got, silent := w.AwaitSilence(b.Context(), connection, 20*time.Second); silent {
			b.Errorf("got %+v of a daemon that serves a writer", got)
		}
	})
}

func TestAWithdrawnCallEndsNoSilence(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		daemon := b.FUSE("bucket", "v")
		daemon.Stop()
		caller := b.Start(exec.Command("sh", "-c", "echo; exec stat v/file"))
		daemon.AwaitCaller(caller.PID)
		time.Sleep(time.Second) // the scheduler's clock leaves out what a hypervisor steals
		time.AfterFunc(time.Second, caller.Kill)
		const timeout = 3 * time.Second
		got, err := mount.Examine(b.Context(), find(b, "v"), timeout)
		if b.Must(err); got[0].Silent < timeout {
			b.Errorf("got %+v, want it silent throughout", got[0])
		}
	})
}

func TestADaemonThatRunsAgainLosesItsEarlierSilence(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		daemon, w := b.FUSE("bucket", "v"), &mount.Watcher{LongAgo: time.Second}
		b.Tmpfs("neighbour")
		daemon.Hang()
		daemon.Stop()
		time.Sleep(3 * time.Second)
		began := time.Now()
		connection := watchHung(b, w)
		counted := func() bool {
			got, _ := w.AwaitSilence(b.Context(), connection, 0)
			return got.Silent > time.Since(began)
		}
		b.Eventually("the time before the probe counts", counted)
		daemon.Continue()
		time.Sleep(time.Second)
		if counted() {
			b.Error("the time before the probe still counts, though the daemon is at work on it")
		}
	})
}

func TestOnlyADaemonThatHasNotRunWasSilentBeforeItsProbe(t *testing.T) {
	for name, c := range map[string]struct {
		hang    func(*mounttest.Daemon)
		longAgo time.Duration
		counts  bool
	}{
		"stopped long ago":    {(*mounttest.Daemon).Stop, time.Second, true},
		"stopped only lately": {(*mounttest.Daemon).Stop, time.Hour, false},
		// It may have served others all along.
		"running, with an old request": {(*mounttest.Daemon).Hang, time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			mounttest.Run(t, func(b *mounttest.Box) {
				daemon, w := b.FUSE("bucket", "v"), &mount.Watcher{LongAgo: c.longAgo}
				b.Tmpfs("neighbour")
				c.hang(daemon)
				daemon.AwaitCaller(b.Start(exec.Command("sh", "-c", "echo; exec stat v/file")).PID)
				time.Sleep(3 * time.Second)
				began := time.Now()
				connection := watchHung(b, w)
				counted := func(span time.Duration) bool {
					got, _ := w.AwaitSilence(b.Context(), connection, span)
					return got.Silent > time.Since(began)
				}
				if c.counts {
					b.Eventually("the time before the probe counts", func() bool { return counted(0) })
				} else if counted(2 * time.Second) {
					b.Error("the time before the probe counts as silence")
				}
			})
		})
	}
}
