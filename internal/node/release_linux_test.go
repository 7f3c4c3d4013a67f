package node

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/sys/mounttest"
)

func TestReleaseDeadFUSE(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon, _ := m.stagedFUSE()
		m.container(driverPod, "")
		daemon.Kill()
		m.does(m.step(ReleaseMount, podMount))
		m.expectMounted(false, podMount)
		m.expectMounted(true, staging)
	})
}

func TestReleaseADisk(t *testing.T) {
	onMachine(t, func(m *machine) {
		disk := m.Ext4(staging)
		subPath := "kubelet/pods/" + gonePod + "/volume-subpaths/pv-1/app/0"
		m.Bind(staging, podMount)
		m.Bind(staging+"/data", subPath)
		m.container(driverPod, "")
		for _, p := range []string{staging, subPath, podMount} {
			m.does(m.step(ReleaseMount, p))
			m.expectMounted(false, p)
		}
		if !disk.Free() {
			m.Error("the disk is still held")
		}
	})
}

func TestReleaseRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		point string
		use   func(m *machine)
		says  string
	}{
		"another filesystem":    {podMount, func(m *machine) { m.Tmpfs(podMount) }, "another filesystem"},
		"a pod that runs":       {podMount, func(m *machine) { m.Hold("").JoinPod(gonePod) }, "still runs sh"},
		"a holder":              {podMount, func(m *machine) { m.Hold(named("backup") + "cd " + podMount) }, "backup (process"},
		"staging for a pod":     {staging, func(m *machine) { m.Hold("").JoinPod(gonePod) }, "still runs sh"},
		"staging for container": {staging, func(m *machine) { m.container(otherPod, m.binding(staging+"/sub")) }, otherPod},
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				m.Ext4(staging)
				m.Bind(staging, podMount)
				step := m.step(ReleaseMount, c.point)
				c.use(m)
				if m.refuses(step, c.says) {
					m.Error("the refusal is retryable")
				}
				m.expectMounted(true, staging, podMount)
			})
		})
	}
}

// detach makes a disk fail as one does that a cloud has taken away.
func (m *machine) detach(disk *mounttest.Disk, image string) {
	m.Must(os.Truncate(m.Path(image), 512))
	m.Must(exec.Command("losetup", "--set-capacity", disk.Device).Run())
}

func (m *machine) sync(p string) {
	dir, err := os.Open(m.Path(p))
	m.Must(err)
	defer dir.Close()
	m.Must(unix.Syncfs(int(dir.Fd())))
}

func TestReleaseADetachedDisk(t *testing.T) {
	onMachine(t, func(m *machine) {
		disk := m.BlankExt4("image", staging)
		m.Bind(staging, podMount)
		m.Fill(podMount)
		m.sync(podMount)
		m.detach(disk, "image")
		m.startKubelet()
		m.does(m.step(ReleaseMount, staging))
		m.does(m.step(ReleaseMount, podMount))
		if !disk.Free() {
			m.Error("the disk is still held")
		}
	})
}

func (m *machine) startKubelet() *mounttest.Process {
	return m.Start(exec.Command("sh", "-c", named("kubelet")+"echo; read _", "--root-dir="+m.Path("kubelet")))
}

func TestReleaseKeepsWhatADetachedDiskDidNotStore(t *testing.T) {
	onMachine(t, func(m *machine) {
		disk := m.BlankExt4("image", staging)
		m.Bind(staging, podMount)
		m.Write(podMount+"/unwritten", "the only copy")
		unpin := m.pin(podMount + "/unwritten")
		m.detach(disk, "image")
		for range 2 { // the kernel tells of the failure only once
			m.refuses(m.step(ReleaseMount, staging), "Copy what you need", "run this fix with --allow lossy")
		}
		m.expectMounted(true, staging, podMount)
		if got := m.read(podMount + "/unwritten"); got != "the only copy" {
			m.Errorf("the file holds %q", got)
		}
		unpin()
		if lost := m.releaseLossily(staging); !slices.Equal(lost, []string{m.Path(staging)}) {
			m.Errorf("writes were reported lost at %q", lost)
		}
		m.releaseLossily(podMount)
		if !disk.Free() {
			m.Error("the disk is still held")
		}
	})
}

// pin keeps a small file in the cache. A page whose write has failed counts as clean, so a machine that is short of
// memory drops it, and the next read gives EIO.
func (m *machine) pin(p string) (unpin func()) {
	f, err := os.Open(m.Path(p))
	m.Must(err)
	defer f.Close()
	page, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_LOCKED)
	m.Must(err)
	return func() { m.Must(unix.Munmap(page)) }
}

func TestALossyReleaseOfAWorkingDiskReportsNoLoss(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.BlankExt4("image", staging)
		m.Write(staging+"/unwritten", "the only copy")
		if lost := m.releaseLossily(staging); lost != nil {
			m.Errorf("writes were reported lost at %q", lost)
		}
	})
}

func (m *machine) releaseLossily(p string) (lostWrites []string) {
	m.Helper()
	step := m.step(ReleaseMount, p)
	step.Risk = finding.Lossy
	return m.does(step).LostWrites
}

func TestReleaseLeftovers(t *testing.T) {
	for name, own := range map[string][]string{"plain": nil, "on its own disks": {"kubelet", "kubelet/pods"}} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				for _, p := range own {
					m.Tmpfs(p)
				}
				secret := "kubelet/pods/" + otherPod + "/volumes/kubernetes.io~secret/token"
				disk := m.Ext4(staging)
				m.Bind(staging, podMount)
				m.Tmpfs(secret)
				step := m.step(ReleaseLeftovers, "kubelet")

				running := m.startKubelet()
				m.refuses(step, "a kubelet is running")
				running.Kill()
				pod := m.Hold("")
				pod.JoinPod(otherPod)
				m.refuses(step, "still runs")
				pod.Kill()

				m.does(step)
				m.expectMounted(false, staging, podMount, secret)
				m.expectMounted(true, own...)
				if !disk.Free() {
					m.Error("the disk is still held")
				}
			})
		})
	}
}
