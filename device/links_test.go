package device_test

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/device"
)

func TestStaleLinks(t *testing.T) {
	tree := sketchedDisks{
		"sda": gceDisk("persistent-disk-0"), "sdb": gceDisk("data-2").with("parts", "sdb1"), "sdc": scsiDisk("Google", "EphemeralDisk"),
		"sdd": azureDisk('b', 3), "sde": vmwareDisk(wwnA), "sdf": wwnDisk("A", "B", "5000000000000001"), "sdg": wwnDisk("A", "B", "5000000000000002"),
		"nvme0n1": ebsDisk("vol-0a1"), "nvme1n1": nvmeDisk("nvme_card-pd", "nvme_card-pd", 1), "vda": virtioDisk(uuidA),
	}.sketch()
	sound := map[string]string{
		"by-id/google-persistent-disk-0": "sda", "by-id/google-data-2": "sdb", "by-id/google-data-2-part1": "sdb1",
		"by-id/google-local-ssd-0": "sdc", "by-id/google-unasked": "nvme1n1", "by-id/google-gone": "sdz", "azure/scsi1/lun3": "sdd",
		"by-id/wwn-0x" + wwnA: "sde", "by-id/wwn-0x5000000000000001": "sdf", "by-uuid/" + uuidB: "sdb1",
		ebsLink + "vol0a1_1": "nvme0n1", "by-id/virtio-" + uuidA[:20]: "vda", "by-id/virtio-" + uuidA: "vda",
	}
	stale := map[string]string{
		"by-id/google-data": "sdb", "by-id/google-data-part1": "sdb1", "by-id/scsi-0Google_PersistentDisk_logs": "sda",
		"azure/scsi1/lun0": "sdd", "azure/data/by-lun/4": "sdd", "by-id/wwn-0x" + wwnB: "sde", "by-id/wwn-0x5000000000000002": "sdf",
		ebsLink + "vol0b-ns-1": "nvme0n1", "by-id/virtio-" + uuidB[:20]: "vda",
	}
	for name, target := range sound {
		tree.link(name, target)
	}
	for name, target := range stale {
		tree.link(name, target)
	}
	got := map[string]string{}
	for _, l := range tree.read(t).StaleLinks() {
		got[strings.TrimPrefix(l.Path, "/dev/disk/")] = strings.TrimPrefix(l.Target, "/dev/")
	}
	if diff := cmp.Diff(stale, got); diff != "" {
		t.Error(diff)
	}
}

func TestFindReportsTheVolumesLinks(t *testing.T) {
	const link = "/dev/disk/" + ebsLink + "vol0a1"
	for target, problem := range map[string]string{
		"":        "",
		"nvme1n1": "",
		"nvme2n1": "/dev/nvme2n1 says that it is vol-0b, not vol-0a1",
		"nvme9n1": "/dev/nvme9n1 does not exist",
		"vda":     "the volume is /dev/nvme1n1, not /dev/vda",
	} {
		tree := sketchedDisks{"nvme1n1": ebsDisk("vol-0a1"), "nvme2n1": ebsDisk("vol-0b"), "vda": virtioDisk("")}.sketch()
		var stale []device.Link
		missing := []string{link}
		if target != "" {
			tree, missing = tree.link(ebsLink+"vol0a1", target), nil
		}
		if problem != "" {
			stale = []device.Link{{Path: link, Target: "/dev/" + target, Problem: problem}}
		}
		a, err := tree.read(t).Find(ebsVolume("vol-0a1"))
		if err != nil || a.Device != "/dev/nvme1n1" || !slices.Equal(a.Stale, stale) || !slices.Equal(a.Missing, missing) {
			t.Errorf("with a link to %q: %+v, %v", target, a, err)
		}
	}
}

func TestResolve(t *testing.T) {
	tree := sketchedDisks{
		"sdb": gceDisk("data").with("parts", "sdb1"), "dm-0": mapped("my--vg-lv", "LVM-x", "sdb1"), "cciss!c0d0": qemuDisk("x"),
	}.sketch().link("by-id/chain", "xvdf").link("by-id/gone", "sdz").link("by-id/loop", "disk/by-id/loop")
	tree["dev/xvdf"], tree["dev/mapper/my--vg-lv"] = "-> /dev/sdb", "-> ../dm-7"
	m := tree.read(t)
	for name, want := range map[string]string{
		"sdb": "sdb", "/dev//sdb1": "sdb1", "/dev/disk/by-id/chain": "sdb", "/dev/mapper/my--vg-lv": "dm-0", "/dev/my-vg/lv": "dm-0",
		"/dev/cciss/c0d0": "cciss!c0d0", "": "", "/dev/sdz": "", "/tmp/sdb": "", "/dev/disk/by-id/gone": "", "/dev/disk/by-id/loop": "",
	} {
		if b, err := m.Resolve(name); b.Name != want || errors.Is(err, fs.ErrNotExist) != (want == "") {
			t.Errorf("Resolve(%q) = %q, %v; want %q", name, b.Name, err, want)
		}
	}
}
