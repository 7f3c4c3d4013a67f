package device_test

import (
	"maps"
	"path"
	"testing"

	"github.com/unmoor/unmoor/device"
)

// without drops every attribute of that name, as a hasty copy does.
func (s sketch) without(attribute string) sketch {
	maps.DeleteFunc(s, func(p, _ string) bool { return path.Base(p) == attribute })
	return s
}

func TestFindClaimsNoMoreThanTheTreeShows(t *testing.T) {
	const volume, another = "vol-0123456789abcdef0", "vol-0fffffffffffffff1"
	gce := func() sketch {
		return sketchedDisks{"sda": gceDisk("persistent-disk-0"), "sdb": gceDisk("data")}.sketch()
	}
	azure := func() sketch {
		return sketchedDisks{"sda": azureDisk('a', 0), "sdc": azureDisk('b', 0), "sdd": azureDisk('b', 1)}.sketch()
	}
	staged := azure().stage(azureVolume(), "sdc", "/")
	noVendor := func(s sketch, hardware string) sketch {
		delete(s, "sys/devices/"+hardware+"/vendor")
		return s
	}
	for name, c := range map[string]struct {
		tree    sketch
		volume  device.Volume
		verdict device.Verdict
		device  string
	}{
		"staged from its LUN":            {staged, azureVolume("LUN=0"), device.Slot, "/dev/sdc"},
		"staged from another LUN":        {staged, azureVolume("LUN=1"), device.Ambiguous, ""},
		"staged, and its LUN is empty":   {staged, azureVolume("LUN=2"), device.Unknown, ""},
		"unstaged, and its LUN is empty": {azure(), azureVolume("LUN=2"), device.Absent, ""},
		"azure disk with no vendor":      {noVendor(azure(), "vmbus-b/host/target/4:0:0:0"), azureVolume("LUN=0"), device.Slot, "/dev/sdc"},
		"gce disk with no vendor":        {noVendor(gce(), "slot-sdb"), gceVolume("data"), device.Verified, "/dev/sdb"},
		"vsphere disk with no vendor": {
			sketchedDisks{"sda": vmwareDisk(wwnB), "sdb": scsiDisk("", "Virtual disk")}.sketch(),
			vsphereVolume("diskUUID=" + wwnA), device.Unknown, "",
		},
		"a later azure controller": {
			sketchedDisks{"nvme0n1": azureNVMe(1), "nvme1n2": nvmeDisk("MSFT NVMe Accelerator v2.0", "SN: 00000", 2)}.sketch(),
			azureVolume("LUN=0"), device.Unknown, "",
		},
		"ebs serial cut short": {sketchedDisks{"nvme1n1": ebsDisk(volume[:16])}.sketch(), ebsVolume(volume), device.Unknown, ""},
		"ebs volume of old":    {sketchedDisks{"nvme1n1": ebsDisk(volume[:12])}.sketch(), ebsVolume(volume), device.Absent, ""},
		"bare local devices": {
			sketchedDisks{"nvme0n1": ebsDisk(another), "loop0": {}, "sr0": {}, "zram0": {}}.sketch(), ebsVolume(volume), device.Absent, "",
		},
		"a map over two disks, with no numbers": {
			sketchedDisks{"sdb": gceDisk("data"), "sdc": gceDisk("logs"), "dm-0": mapped("mpatha", "mpath-1", "sdb", "sdc")}.sketch().without("dev"),
			gceVolume("data"), device.Ambiguous, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := c.tree.read(t).Find(c.volume)
			if err != nil || answer.Verdict != c.verdict || answer.Device != c.device {
				t.Errorf("got %s %q, %v; want %s %q\n%v", answer.Verdict, answer.Device, err, c.verdict, c.device, answer.Evidence)
			}
		})
	}
}

func TestADiskMayBeNamedLikeAPartition(t *testing.T) {
	m := sketchedDisks{"sdb": gceDisk("data-part1"), "sdc": gceDisk("data")}.sketch().link("by-id/google-data-part1", "sdb").read(t)
	if stale := m.StaleLinks(); stale != nil {
		t.Errorf("a right link is called stale: %v", stale)
	}
}
