package node

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// rclone answers statfs from its memory while every write waits for its server.
func TestAbortFreesAPodFromHungRclone(t *testing.T) {
	rclone := mounttest.NeedRclone(t)
	onMachine(t, func(m *machine) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		m.Must(err)
		address := free.Addr().String()
		m.Must(free.Close())
		start := func(args string) *mounttest.Process {
			return m.Start(exec.Command("sh", "-c", "echo; exec "+rclone+" --config= --quiet "+args))
		}
		m.Write("remote/data", "x")
		server := start("serve webdav remote --addr " + address)
		m.Eventually("the server listens", func() bool {
			connection, err := net.Dial("tcp", address)
			return err == nil && connection.Close() == nil
		})
		defer start("mount :webdav: " + m.Mkdir(staging) + " --disable About --webdav-url http://" + address).Kill()
		m.Eventually("rclone has mounted", func() bool { return m.Mounted(staging) && m.Exists(staging+"/data") })
		m.Bind(staging, podMount)
		step := m.step(AbortConnection, podMount)
		m.refuses(step, "is not hung")

		server.Stop()
		writer := m.Start(exec.Command("sh", "-c", "echo; echo x >"+podMount+"/written"))
		writer.JoinPod(gonePod)
		pid := writer.PID
		waits := func() bool {
			before := procfs.ReadStatus(pid).Sleeps()
			time.Sleep(500 * time.Millisecond)
			return procfs.WaitChannel(pid) == "request_wait_answer" && procfs.ReadStatus(pid).Sleeps() == before
		}
		m.Eventually("the write waits", waits)
		m.Must(unix.Kill(pid, unix.SIGKILL))
		m.Eventually("the write waits again, after the signal has woken it", waits)

		// The kubelet goes on measuring the volume, and is answered.
		go func() {
			for unix.Statfs(m.Path(podMount), new(unix.Statfs_t)) == nil {
				time.Sleep(100 * time.Millisecond)
			}
		}()
		// A statfs that is in flight as the watch begins is a caller that gets its answer, and earns a refusal.
		m.Eventually("the connection is aborted", func() bool {
			report, err := m.local.Do(m.Context(), step)
			return err == nil && report.Changed
		})
		if !m.isDead(podMount) {
			m.Error("the connection is alive")
		}
		writer.Kill() // it has ended, or this would not return
	})
}
