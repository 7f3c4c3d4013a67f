package mounttest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	daemonName  = "mounttest-fuse"
	writeDelay  = 250 * time.Millisecond
	statfsDelay = 2 * time.Second
)

// A Daemon serves FUSE mounts. Stop leaves their requests unread, and Kill leaves them dead.
type Daemon struct{ *Process }

// FUSE shows the directory backing at each of the points, with no caching of names or attributes.
// It writes through, as bindfs does, and has that type.
func (b *Box) FUSE(backing string, points ...string) *Daemon {
	b.Helper()
	return b.NamedFUSE("test", backing, points...)
}

// NamedFUSE is FUSE for mounts whose source in the mount table is name.
func (b *Box) NamedFUSE(name, backing string, points ...string) *Daemon {
	b.Helper()
	return b.startFUSE("bindfs", name, backing, points)
}

// UnknownFUSE is FUSE with a type that nothing is known about.
func (b *Box) UnknownFUSE(backing string, points ...string) *Daemon {
	b.Helper()
	return b.startFUSE("test", "test", backing, points)
}

func (b *Box) startFUSE(kind, name, backing string, points []string) *Daemon {
	b.Helper()
	args := []string{daemonName, kind, name, b.Mkdir(backing)}
	for _, p := range points {
		args = append(args, b.Mkdir(p))
	}
	d := &Daemon{b.Start(&exec.Cmd{Path: "/proc/self/exe", Args: args})}
	// Were it the last to leave the namespace, it would unmount a disk whose image it
	// serves, and wait for its own answer for ever.
	b.Cleanup(d.Kill)
	return d
}

// Hang makes the daemon read requests and never answer. Their callers cannot be killed.
func (d *Daemon) Hang() { d.tell("hang") }

// Slow makes the daemon take a quarter of a second over each write.
func (d *Daemon) Slow() { d.tell("slow") }

// Sluggish makes the daemon take two seconds to say how much space it has.
func (d *Daemon) Sluggish() { d.tell("sluggish") }

// LoseBackend makes the daemon answer statfs with ENOTCONN, as a dead mount does. All else still works.
func (d *Daemon) LoseBackend() { d.tell("no-backend") }

// FailStatfs makes the daemon answer statfs with EIO, as sshfs does while its server is down.
func (d *Daemon) FailStatfs() { d.tell("statfs-fails") }

// LackStatfs makes the daemon answer statfs with EOPNOTSUPP, as sshfs does for some servers.
func (d *Daemon) LackStatfs() { d.tell("no-statfs") }

// Upload makes each write last until the next order, while the daemon moves data.
func (d *Daemon) Upload() { d.tell("upload") }

// QueueWrites makes writes wait, as a multipath map with no path does, until the next order.
func (d *Daemon) QueueWrites() { d.tell("queue") }

// FailQueuedWrites fails the writes that wait, and lets later ones through.
func (d *Daemon) FailQueuedWrites() { d.tell("fail-queued") }

// FailWrites makes every write fail, the waiting ones too.
func (d *Daemon) FailWrites() { d.tell("fail") }

// Recover ends every fault but a Hang, whose calls stay unanswered.
func (d *Daemon) Recover() { d.tell("") }

// HangLookups is Hang for the lookup of names alone.
func (d *Daemon) HangLookups() { d.tell("hang-lookups") }

// HangStatfs is Hang for statfs alone.
func (d *Daemon) HangStatfs() { d.tell("hang-statfs") }

// Block starts a process that looks p up, and returns once it waits for the daemon.
func (d *Daemon) Block(p string) {
	b := d.box
	b.Helper()
	cmd := exec.Command("stat", b.Path(p))
	b.Must(cmd.Start())
	d.AwaitCaller(cmd.Process.Pid)
}

// AwaitCaller returns once the process pid waits for the daemon.
func (d *Daemon) AwaitCaller(pid int) { d.awaitWaiting(fmt.Sprint("/proc/", pid, "/wchan"), 1) }

// AwaitCallers returns once n threads in the box wait for a daemon at the same time.
func (d *Daemon) AwaitCallers(n int) { d.awaitWaiting("/proc/[0-9]*/task/*/wchan", n) }

func (d *Daemon) awaitWaiting(pattern string, n int) {
	d.box.Helper()
	d.box.Eventually(fmt.Sprint(n, " callers wait for the daemon"), func() bool {
		files, _ := filepath.Glob(pattern)
		return n <= len(slices.DeleteFunc(files, func(file string) bool {
			where, _ := os.ReadFile(file)
			return !strings.Contains(string(where), "request_wait_answer")
		}))
	})
	// Until the daemon has read a request, a signal can still take it back.
	d.box.Eventually("the daemon is at rest", func() bool {
		files, _ := filepath.Glob(fmt.Sprint("/proc/", d.PID, "/task/*/stat"))
		return !slices.ContainsFunc(files, func(file string) bool {
			stat, _ := os.ReadFile(file)
			return strings.Contains(string(stat), ") R ")
		})
	})
}

func init() {
	if len(os.Args) < 5 || os.Args[0] != daemonName {
		return
	}
	if err := serve(os.Args[1], os.Args[2], os.Args[3], os.Args[4:]); err != nil {
		fmt.Fprintln(os.Stderr, daemonName+":", err)
	}
	syscall.Exit(0)
}

func serve(kind, name, backing string, points []string) error {
	var fault atomic.Value
	for _, point := range points {
		root, err := fs.NewLoopbackRoot(backing)
		if err != nil {
			return err
		}
		faulty := &faultyFS{fs.NewNodeFS(root, &fs.Options{}), &fault}
		server, err := fuse.NewServer(faulty, point, &fuse.MountOptions{
			DirectMountStrict: true, Name: kind, FsName: name, DisabledCapabilities: fuse.CAP_PASSTHROUGH,
			EnableLocks: true,
		})
		if err != nil {
			return err
		}
		go server.Serve()
		if err := server.WaitMount(); err != nil {
			return err
		}
	}
	fmt.Println()
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); fmt.Println() {
		fault.Store(orders.Text())
	}
	return nil
}

type faultyFS struct {
	fuse.RawFileSystem
	fault *atomic.Value
}

func (f *faultyFS) gate() {
	if f.fault.Load() == "hang" {
		select {}
	}
}

func (f *faultyFS) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	f.gate()
	if f.fault.Load() == "hang-lookups" {
		select {}
	}
	return f.RawFileSystem.Lookup(cancel, in, name, out)
}

func (f *faultyFS) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	f.gate()
	return f.RawFileSystem.GetAttr(cancel, in, out)
}

func (f *faultyFS) StatFs(cancel <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	f.gate()
	if f.fault.Load() == "hang-statfs" {
		select {}
	}
	if f.fault.Load() == "sluggish" {
		time.Sleep(statfsDelay)
	}
	if f.fault.Load() == "no-backend" {
		return fuse.Status(syscall.ENOTCONN)
	}
	if f.fault.Load() == "statfs-fails" {
		return fuse.EIO
	}
	if f.fault.Load() == "no-statfs" {
		return fuse.ENOTSUP
	}
	return f.RawFileSystem.StatFs(cancel, in, out)
}

func (f *faultyFS) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	f.gate()
	if f.fault.Load() == "slow" {
		time.Sleep(writeDelay)
	}
	for ; f.fault.Load() == "upload"; time.Sleep(writeDelay / 10) {
		_ = os.WriteFile(os.DevNull, make([]byte, 64<<10), 0) // only the traffic matters
	}
	queued := false
	for ; f.fault.Load() == "queue"; queued = true {
		time.Sleep(writeDelay / 10)
	}
	if fault := f.fault.Load(); fault == "fail" || fault == "fail-queued" && queued {
		return 0, fuse.EIO
	}
	return f.RawFileSystem.Writev(cancel, in, data)
}
