//go:build guest && linux

package guest_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/guest"
)

// A scanner runs scan on a guest that has a stand-in for the kubelet.
type scanner struct {
	*guest.Guest
	t *testing.T
}

func startScanner(t *testing.T) scanner {
	g := guest.Start(t, guest.Options{})
	g.FakeKubelet()
	return scanner{g, t}
}

type scanResult struct {
	Findings []struct {
		Cause, Summary string
		Subject        struct{ Name string }
		Related        []struct{ Name string }
	}
	Unseen []string
	Host   struct {
		Mounts []struct{ Pod, Health, Fault, Error string }
	}
}

// expect takes each finding as "CAUSE POD...", with the pods in order.
func (s scanner) expect(when string, want ...string) scanResult {
	s.t.Helper()
	run := s.Unmoor("scan", "-o", "json")
	var result scanResult
	run.Decode(s.t, &result)
	var got []string
	for _, f := range result.Findings {
		var pods []string
		for _, ref := range append(f.Related, f.Subject) {
			if name, ok := strings.CutPrefix(ref.Name, "app-"); ok {
				pods = append(pods, name)
			}
		}
		slices.Sort(pods)
		got = append(got, f.Cause+" "+strings.Join(pods, " "))
	}
	slices.Sort(got)
	s.t.Logf("%s: %q in %v; not seen: %q; %+v", when, got, run.Took, result.Unseen, result.Host.Mounts)
	if !slices.Equal(got, want) || run.Code != min(len(want), 1) {
		s.t.Errorf("%s: got %q and exit code %d, want %q", when, got, run.Code, want)
	}
	if left := s.Run("grep -lx unmoor-worker /proc/[0-9]*/comm").Stdout; left != "" {
		s.t.Errorf("%s: scan left a worker behind: %s", when, left)
	}
	return result
}

// pod starts a pod whose volume is what mount puts at its mount point, which it returns.
func (s scanner) pod(name, script string, mount func(dir string)) (*guest.Pod, *guest.Process, string) {
	pod := s.Pod("default", "app-"+name)
	dir := pod.CSIDir(s.Volume("pv-"+name, "test.example", name))
	mount(dir)
	return pod, pod.Container(dir, script), dir
}

const scanIdle = "exec sleep 9999"

func (s scanner) nfsPod(name string, e *guest.Export, version, script string) (*guest.Pod, *guest.Process, string) {
	return s.pod(name, script, func(dir string) { e.Mount(dir, name, "vers="+version) })
}

func TestScanJudgesEachNFSMount(t *testing.T) {
	s := startScanner(t)
	server := s.NFSServer()
	a, b := server.Export("a"), server.Export("b")
	s.nfsPod("stale3", a, "3", scanIdle)
	s.nfsPod("good3", a, "3", scanIdle)
	s.nfsPod("good4", b, "4.1", scanIdle)
	s.nfsPod("stale4", b, "4.1", scanIdle)
	s.nfsPod("other", s.NFSServer().Export("c"), "4.2", scanIdle)
	hidden, writer, hiddenDir := s.nfsPod("hidden", b, "4.1", guest.DirtyWriter)
	s.Await(time.Minute, fmt.Sprintf("[[ $(</proc/%d/comm) == sleep ]]", writer.PID)) // it has written

	if guest.Everything() {
		server.Slow(2500 * time.Millisecond)
		s.expect("the server is slow")
		server.Restore()
	}

	server.CutOff()
	hidden.Kill()
	writer.WaitBlocked()
	s.Must("umount -l -c -i " + hiddenDir)
	s.expect("the server is silent", "hung-mount good3 good4 hidden stale3 stale4")
	text := s.Unmoor("scan").Text()
	if !strings.Contains(text, "NFS server "+server.Address) || strings.Contains(text, "FUSE") ||
		!strings.Contains(text, "may clear when the server returns") || strings.Contains(text, "sidecar") {
		t.Error("the finding is not worded for NFS")
	}
	server.Restore()
	s.Until(2*time.Minute, "the pod to stop", hidden.Empty)

	s.Must("rmdir " + a.Dir + "/stale3 " + b.Dir + "/stale4")
	s.expect("two directories are deleted", "dead-mount stale3", "dead-mount stale4")
	if guest.Everything() {
		s.expect("the kernel has learned that", "dead-mount stale3", "dead-mount stale4")
	}
}

func TestSlowScanFindsAPodBlockedAfterALazyUnmount(t *testing.T) {
	s := startScanner(t)
	server := s.NFSServer()
	var pods []*guest.Pod
	var dirs []string
	for _, c := range [][3]string{
		{"dirty3", "3", guest.DirtyWriter}, {"open4", "4.1", "exec 3>/data/f; " + scanIdle}, {"idle", "4.1", scanIdle},
	} {
		pod, _, dir := s.nfsPod(c[0], server.Export(c[0]), c[1], c[2])
		pods, dirs = append(pods, pod), append(dirs, dir)
	}
	s.Sleep(time.Second)
	server.CutOff()
	pods[0].Kill()
	pods[1].Kill()
	s.Sleep(time.Second)
	s.Must("umount -l -c -i " + strings.Join(dirs, " "))
	s.expect("no mount is left", "hung-mount dirty3", "hung-mount open4")
}

func TestSlowScanSparesAnNFSServerWithALongQueue(t *testing.T) {
	s := startScanner(t)
	server := s.NFSServer()
	s.nfsPod("neighbour", server.Export("b"), "3", scanIdle)
	_, writer, _ := s.nfsPod("writer", server.Export("a"), "3,wsize=16384",
		"sleep 3; exec dd if=/dev/zero of=/data/f bs=1M count=32 conv=fsync")
	server.Throttle()
	writer.WaitBlocked()
	s.Sleep(2 * time.Second)
	result := s.expect("the probe waits behind the writes")
	if !strings.Contains(fmt.Sprint(result.Unseen), "its server is slow") {
		t.Error("the probe was answered in time, or scan does not say that it was not")
	}
}

func TestSlowScanFindsASilentSMBServer(t *testing.T) {
	s := scanner{guest.Start(t, guest.Options{Kernel: guest.Linux612}), t}
	s.FakeKubelet()
	share := s.SMBShare()
	s.pod("smb", scanIdle, func(dir string) { share.Mount(dir, "") })
	share.CutOff()
	result := s.expect("the server is silent", "hung-mount smb")
	if !strings.Contains(fmt.Sprint(result.Findings), "SMB server "+share.Address) {
		t.Error("the finding does not name the server")
	}
	share.Restore()
	s.Await(2*time.Minute, "unmoor scan")
}

func TestSlowScanReportsTheErrorOfAnNFSMount(t *testing.T) {
	s := startScanner(t)
	server := s.NFSServer()
	s.nfsPod("soft", server.Export("a"), "3,soft,timeo=5,retrans=1", scanIdle)
	if s.Kernel == guest.Linux612 {
		s.Must("echo 1 | tee /sys/fs/nfs/[0-9]*/shutdown")
	} else {
		server.CutOff()
	}
	result := s.expect("NFS gives errors", "dead-mount soft")
	if !strings.Contains(fmt.Sprint(result.Findings), "input/output error") {
		t.Error("the finding does not give the error")
	}
}

// A scannedDisk is a pod's volume on iSCSI.
type scannedDisk struct {
	*guest.LUN
	device, dir string
}

func (s scanner) disk(name, filesystem, options string) scannedDisk {
	lun := s.LUN(guest.LUNOptions{ReplacementTimeout: time.Second})
	dir := s.Pod("default", "app-"+name).CSIDir(s.Volume("pv-"+name, "test.example", name))
	d := scannedDisk{lun, lun.Paths[0].Device, dir}
	s.Format(d.device, filesystem)
	s.Must("mount -o " + options + " " + d.device + " " + d.dir)
	return d
}

// outage takes the disks offline, runs the script in the directory of each, and brings them back.
func (s scanner) outage(script string, meanwhile func(), disks ...scannedDisk) {
	for _, d := range disks {
		d.CutOff()
	}
	for _, d := range disks {
		d.Paths[0].WaitOffline()
		s.Run("cd " + d.dir + "; " + script)
	}
	meanwhile()
	for _, d := range disks {
		d.Restore()
	}
	for _, d := range disks {
		d.Paths[0].WaitRunning()
	}
}

// commitMetadata writes to the journal. A filesystem survives the failure of a write that has only data.
const commitMetadata = "touch f; sync f"

func TestScanFindsFilesystemsThatAnOutageStopped(t *testing.T) {
	s := startScanner(t)
	ext4, xfs := s.disk("ext4", "ext4", "errors=continue"), s.disk("xfs", "xfs", "rw")
	s.Must("cd " + ext4.dir + ";" + commitMetadata + "; cd " + xfs.dir + ";" + commitMetadata)
	offline := func() { s.expect("the disks are offline", "disk-offline ext4", "disk-offline xfs") }
	s.outage(commitMetadata, offline, ext4, xfs)

	writes := func() string {
		return s.Must("for f in /sys/block/sd?/stat; do read _ _ _ _ writes _ <$f; echo $writes; done")
	}
	// The kernel may write to a disk that has just returned. A scan that wrote would do so every time.
	s.Run("sync")
	var before, after string
	for range 3 {
		before = writes()
		s.expect("the disks are back", "read-only-remount ext4", "read-only-remount xfs")
		if after = writes(); after == before {
			return
		}
		s.Sleep(time.Second)
	}
	t.Errorf("the disks' writes went from %q to %q", before, after)
}

func TestSlowScanTellsAnAbortedExt4FromItsLookAlikes(t *testing.T) {
	s := startScanner(t)
	d := s.disk("ext4", "ext4", "errors=continue")
	sysfs := "/sys/fs/ext4/" + path.Base(d.device)
	overwriteLog := func() {
		s.Must(`for i in {1..300}; do printf '<7>%0900d\n' 0 >/dev/kmsg; done; [[ $(dmesg) != *EXT4-fs* ]]`)
	}
	s.Must("cd " + d.dir + ";" + commitMetadata)
	s.outage(commitMetadata, func() {}, d)
	if s.Run("mkdir "+d.dir+"/d").Code == 0 {
		t.Fatal("ext4 has survived the outage")
	}
	overwriteLog()
	s.expect("the log is overwritten", "read-only-remount ext4")

	s.Must("umount " + d.dir + "; mount -o errors=remount-ro " + d.device + " " + d.dir)
	if s.Must("cat "+sysfs+"/errors_count") == "0" {
		t.Error("the superblock has forgotten its errors")
	}
	overwriteLog()
	s.expect("its errors are older than the mount")

	s.Sleep(2 * time.Second)
	s.Must("mount -o remount,errors=continue " + d.dir + "; echo test >" + sysfs + "/trigger_fs_error; sync")
	s.expect("it carries on after an error")
	s.Must("mount -o remount,errors=remount-ro " + d.dir + "; echo test >" + sysfs + "/trigger_fs_error")
	overwriteLog()
	s.expect("it stops after an error", "read-only-remount ext4")
}

// With errors=continue, ext4 takes blocks for used if it cannot read their bitmap.
func TestSlowScanDoesNotCallAnExt4FullThatLostItsBitmaps(t *testing.T) {
	s := startScanner(t)
	d := s.disk("cold", "ext4", "errors=continue,no_prefetch_block_bitmaps")
	s.Must("touch " + d.dir + "/f; sync")
	s.outage("fallocate -l 200M f; fallocate -l 200M f", func() {}, d)
	if free := s.Must("stat -f -c %a " + d.dir); free != "0" {
		t.Fatalf("ext4 still shows %s free blocks", free)
	}
	s.expect("it shows no free space", "read-only-remount cold")
}
