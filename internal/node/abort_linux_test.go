package node

import (
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// stagedFUSE mounts a connection as a driver does, and returns the step that ends it.
func (m *machine) stagedFUSE() (*mounttest.Daemon, finding.Step) {
	m.Precious("backing")
	daemon := m.FUSE("backing", staging)
	m.Bind(staging, podMount)
	return daemon, m.step(AbortConnection, podMount)
}

func TestAbort(t *testing.T) {
	for name, hang := range map[string]func(*mounttest.Daemon){"stopped": (*mounttest.Daemon).Stop, "read": (*mounttest.Daemon).Hang} {
		t.Run(name+" idle", func(t *testing.T) {
			onMachine(t, func(m *machine) {
				daemon, step := m.stagedFUSE()
				hang(daemon)
				m.aborts(step)
			})
		})
		t.Run(name+" blocked", func(t *testing.T) {
			onMachine(t, func(m *machine) {
				daemon, step := m.stagedFUSE()
				m.container(driverPod, "mount --rbind kubelet/pods "+m.Mkdir("elsewhere"))
				m.container(gonePod, m.binding(podMount)+"exec 3<data/data")
				exiting := m.container(gonePod, m.binding(podMount)+"exec 3<data/data")
				m.Hold(named("kubelet") + "exec 3<" + podMount)
				hang(daemon)
				m.Must(unix.Kill(exiting.PID, unix.SIGKILL))
				daemon.Block(podMount + "/sub")
				unmounter := exec.Command("stat", m.Path(podMount+"/data"))
				m.Must(unmounter.Start())
				daemon.AwaitCaller(unmounter.Process.Pid)
				m.aborts(step)
				exiting.Kill() // it has ended, or this would not return
				if unmounter.Wait() == nil {
					m.Error("the blocked call succeeded")
				}
			})
		})
	}
}

func (m *machine) aborts(step finding.Step) {
	m.Helper()
	m.does(step)
	if !m.isDead(podMount) {
		m.Error("the connection is alive")
	}
	m.expectMounted(true, podMount, staging)
}

func TestAbortFreesAContainerWhoseCgroupNoLongerNamesItsPod(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, step := m.stagedFUSE()
		hosts := "kubelet/pods/" + gonePod + "/etc-hosts"
		m.Write(hosts, "")
		m.Write("hosts", "")
		m.Container("slave", m.binding(podMount)+"mount --bind "+hosts+" hosts")
		daemon.Stop()
		m.aborts(step)
	})
}

func TestAbortSparesOthers(t *testing.T) {
	for name, c := range map[string]struct {
		use  func(m *machine)
		says string
	}{
		"another pod's mount":     {func(m *machine) { m.Bind(staging, otherMount) }, "also serves"},
		"a mount outside":         {func(m *machine) { m.Bind(staging+"/sub", "backup") }, "also serves"},
		"another pod's container": {func(m *machine) { m.container(otherPod, m.binding(podMount)) }, otherPod},
		"a file through a copy":   {func(m *machine) { m.container(otherPod, "exec 3<"+podMount+"/data") }, "/data open"},
		"a host process":          {func(m *machine) { m.Hold("cd " + staging) }, "globalmount open"},
		"a loop device":           {func(m *machine) { m.Loop(staging + "/data") }, "backing file"},
		"a busy mount beneath": {func(m *machine) {
			m.Must(unix.Mount("tmpfs", m.Path(podMount+"/sub"), "tmpfs", 0, ""))
			m.Hold("cd " + podMount + "/sub")
		}, "mounted beneath"},
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				daemon, step := m.stagedFUSE()
				c.use(m)
				daemon.Stop()
				if m.refuses(step, c.says) {
					m.Error("the refusal is retryable")
				}
				if daemon.Continue(); m.isDead(podMount) {
					m.Error("the connection was ended")
				}
			})
		})
	}
}

func TestAbortLooksAgainAfterTheWait(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, step := m.stagedFUSE()
		m.Mkdir(otherMount)
		daemon.Stop()
		go func() {
			daemon.AwaitCallers(1)
			if err := unix.Mount(m.Path(staging), m.Path(otherMount), "", unix.MS_BIND, ""); err != nil {
				m.Error(err)
			}
		}()
		m.local.HungAfter = 3 * time.Second
		m.refuses(step, "also serves")
	})
}

func TestAbortRefusesASlowDaemon(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, step := m.stagedFUSE()
		daemon.Sluggish()
		m.local.HungAfter = 0 // the default
		m.refuses(step, "is not hung")
	})
}

func TestAbortGoesOnFromTheInspectionsWatch(t *testing.T) {
	for name, c := range map[string]struct {
		hungAfter time.Duration
		// meanwhile follows an inspection that found the mount hung.
		meanwhile func(*mounttest.Daemon)
		refusal   string
	}{
		"it stays silent": {hungAfter: 5 * time.Second, meanwhile: func(*mounttest.Daemon) {}},
		"it answers before the time is up": {time.Minute, func(d *mounttest.Daemon) {
			time.AfterFunc(2*time.Second, d.Continue)
		}, "is not hung"},
		// The silence was long enough, and has ended. Its next answer takes longer than a last look.
		"it has come back, and is slow": {3 * time.Second, func(d *mounttest.Daemon) {
			d.Continue()
			time.Sleep(3 * time.Second)
		}, "is not hung"},
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				daemon, step := m.stagedFUSE()
				daemon.Sluggish()
				daemon.Stop()
				m.local.HungAfter = c.hungAfter
				m.local = m.local.Watching()
				_, err := m.local.Inspect(m.Context(), "node-a", nil)
				m.Must(err)
				if c.meanwhile(daemon); c.refusal != "" {
					m.refuses(step, c.refusal)
					return
				}
				if owed := m.local.silenceOwed(m.Context(), step.Target.Device); owed != lastLook {
					m.Errorf("the abort would time another %v", owed)
				}
				m.aborts(step)
			})
		})
	}
}

// In both, the daemon's two seconds over each request outlast the wait.
func TestAbortRefusesADaemonThatWorksThroughAQueue(t *testing.T) {
	for name, script := range map[string]string{
		"that shrinks":          "for i in $(seq 60); do stat -f link/ >/dev/null & sleep 0.3; done",
		"that keeps its length": "for i in $(seq 8); do stat -f $(yes " + podMount + " | head -n 30) >/dev/null & sleep 0.25; done",
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				daemon, step := m.stagedFUSE()
				m.Symlink(podMount, "link")
				daemon.Sluggish()
				m.Hold("(" + script + ") 2>/dev/null &")
				time.Sleep(2 * time.Second) // for the queue to form
				m.refuses(step, "may only be slow")
			})
		})
	}
}

func TestAbortMindsWhatIsMounted(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, step := m.stagedFUSE()
		m.Must(unix.Unmount(m.Path(podMount), 0))
		m.skips(step)

		m.FUSE("other", podMount).Stop()
		m.refuses(step, "another filesystem")

		m.Tmpfs(otherMount)
		m.refuses(m.step(AbortConnection, otherMount), "no FUSE connection")

		m.Bind(staging, "backup")
		daemon.Kill()
		m.skips(m.step(AbortConnection, staging))
	})
}

func TestAKilledHolderIsARetryableRefusal(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, _ := m.stagedFUSE()
		daemon.Hang()
		holder := exec.Command("stat", m.Path(podMount+"/data"))
		m.Must(holder.Start())
		daemon.AwaitCaller(holder.Process.Pid)
		step := m.step(ReleaseMount, podMount)
		if isExiting(process(holder.Process.Pid)) {
			m.Error("a blocked process counts as leaving")
		}
		m.Must(holder.Process.Kill())
		if !m.refuses(step, procfs.Command(holder.Process.Pid)) {
			m.Error("the refusal is not retryable")
		}
		daemon.Kill()
		_ = holder.Wait() // its status is the signal
		m.does(step)
	})
}

// Mountpoint for S3 mounts a bucket in a directory of its own, and binds that into each pod.
func TestAbortCountsMountpointsSourceMountAsStaging(t *testing.T) {
	onMachine(t, func(m *machine) {
		const source = "kubelet/plugins/s3.csi.aws.com/mnt/mp-abcde"
		m.Precious("backing")
		daemon := m.FUSE("backing", source)
		m.Bind(source, podMount)
		m.Bind(source, otherMount)
		step := m.step(AbortConnection, podMount)
		daemon.Stop()
		m.refuses(step, "also serves "+m.Path(otherMount))
		m.Must(unix.Unmount(m.Path(otherMount), 0))
		m.does(step)
		if !m.isDead(source) {
			m.Error("the connection is alive")
		}
	})
}
