package nfsforce_test

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/internal/sys/nfsforce"
)

// Each container is judged by itself: one that was killed says nothing of the pod's others.
func TestAContainerIsKilledOnceItsFirstProcessIs(t *testing.T) {
	t.Run("with its own PID namespace", func(t *testing.T) { killFirstProcess(t, unix.CLONE_NEWPID) })
	t.Run("with a shared one", func(t *testing.T) { killFirstProcess(t, 0) })
}

func killFirstProcess(t *testing.T, namespaces uintptr) {
	const uid = "11111111-1111-4111-8111-111111111111"
	mounttest.Run(t, func(b *mounttest.Box) {
		b.Precious("bucket")
		daemon := b.FUSE("bucket", "volume")
		withChild := exec.Command("sh", "-ec", "sleep 1000 & exec 3<volume/data; echo; read _")
		withChild.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces | unix.CLONE_NEWNS, Setpgid: true}
		app, sidecar, sandbox := b.Start(withChild), b.Container("private", ""), b.Container("private", "umount volume")
		for _, p := range []*mounttest.Process{app, sidecar, sandbox} {
			b.Tmpfs("cgroups") // the kernel stacks no mount on its like
			p.JoinPod(uid)
		}
		look := func() (killed, running []int) {
			all, err := mountns.Read(b.Context())
			b.Must(err)
			processes, err := nfsforce.ListProcesses()
			b.Must(err)
			return processes.OfPod(b.Context(), uid,
				mountns.Flatten(all).Where(func(m mountns.Mount) bool { return m.Point == b.Path("volume") }))
		}
		if killed, running := look(); len(killed) != 0 || len(running) != 3 {
			b.Errorf("at first, %v are killed and %v running", killed, running)
		}

		daemon.Stop()
		b.Must(unix.Kill(app.PID, unix.SIGKILL))
		daemon.AwaitCaller(app.PID)
		killed, running := look()
		if len(killed) != 2 || !slices.Contains(killed, app.PID) || !slices.Equal(running, []int{sidecar.PID}) {
			b.Errorf("%v are killed and %v running; the app is %d, and the sidecar %d", killed, running, app.PID, sidecar.PID)
		}
		b.Must(unix.Kill(-app.PID, unix.SIGKILL)) // as the runtime would
		daemon.Continue()
		app.Kill()
	})
}
