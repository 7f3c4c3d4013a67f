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
		m.Eventually("the write waits", func() bool {
			before := procfs.ReadStatus(pid).Sleeps()
			time.Sleep(500 * time.Millisecond)
			return procfs.WaitChannel(pid) == "request_wait_answer" && procfs.ReadStatus(pid).Sleeps() == before
		})
		m.Must(unix.Kill(pid, unix.SIGKILL))

		// The kubelet goes on measuring the volume, and is answered.
		go func() {
			for unix.Statfs(m.Path(podMount), new(unix.Statfs_t)) == nil {
				time.Sleep(10 * time.Millisecond)
			}
		}()
		m.aborts(step)
		writer.Kill() // it has ended, or this would not return
	})
}
