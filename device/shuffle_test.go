package device_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/unmoor/unmoor/device"
)

// A sketchedCloud gives the disk, the volume and the udev link of volume n, attached in a slot.
type sketchedCloud func(n, slot int) (sketchedDisk, device.Volume, string)

var sketchedClouds = []sketchedCloud{
	func(n, _ int) (sketchedDisk, device.Volume, string) {
		name := "data" + strings.Repeat("-2", n)
		return gceDisk(name), gceVolume(name), "by-id/google-" + name
	},
	func(n, slot int) (sketchedDisk, device.Volume, string) {
		id := "0a" + strings.Repeat("1", n)
		return ebsDisk("vol-" + id), ebsVolume("vol-"+id, fmt.Sprintf("devicePath=/dev/sd%c", 'a'+slot)), ebsLink + "vol" + id
	},
	func(_, slot int) (sketchedDisk, device.Volume, string) {
		return azureDisk('b', slot), azureVolume(fmt.Sprint("LUN=", slot)), fmt.Sprint("azure/scsi1/lun", slot)
	},
	func(_, slot int) (sketchedDisk, device.Volume, string) {
		return azureNVMe(slot + 2), azureVolume(fmt.Sprint("LUN=", slot)), fmt.Sprint("azure/data/by-lun/", slot)
	},
	func(n, _ int) (sketchedDisk, device.Volume, string) {
		uuid := fmt.Sprint(uuidA[:19], n, uuidA[20:])
		return virtioDisk(uuid), cinderVolume(uuid), "by-id/virtio-" + uuid[:20]
	},
	func(n, _ int) (sketchedDisk, device.Volume, string) {
		wwn := fmt.Sprint(wwnA[:31], n)
		return vmwareDisk(wwn), vsphereVolume("diskUUID=" + wwn), "by-id/wwn-0x" + wwn
	},
	func(n, _ int) (sketchedDisk, device.Volume, string) {
		serial := "s" + strings.Repeat("1", n)
		return virtioDisk(serial), otherVolume(serial), "by-id/virtio-" + serial
	},
}

// A failure prints its seed, which -rapid.seed replays.
func TestShuffledMachinesNeverNameTheWrongDisk(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		cloud := sketchedClouds[rapid.IntRange(0, len(sketchedClouds)-1).Draw(t, "cloud")]
		names := rapid.Permutation([]string{"sda", "sdb", "sdaa", "nvme0n1", "nvme0n2", "vdb", "xvdb", "loop1"}).Draw(t, "names")
		slots := rapid.Permutation([]int{0, 1, 2, 3, 4}).Draw(t, "slots")
		disks := sketchedDisks{names[5]: azureDisk('a', 0), names[6]: azureDisk('a', 1)}
		if rapid.Bool().Draw(t, "without system disks") {
			clear(disks)
		}
		volumes, states, links := make([]device.Volume, len(slots)), make([]string, len(slots)), map[string]string{}
		for n, slot := range slots {
			disk, volume, link := cloud(n, slot)
			volumes[n], states[n] = volume, rapid.SampledFrom([]string{"attached", "attached", "detached", "mute", "unreadable"}).Draw(t, "state")
			switch states[n] {
			case "attached":
				disks[names[n]] = disk
			case "mute":
				disks[names[n]] = sketchedDisk{"device/vendor": "unknown"}
			case "unreadable":
				disks[names[n]] = disk.with("wwid/x", "")
			}
			if rapid.Bool().Draw(t, "linked") {
				links[link] = rapid.SampledFrom(names).Draw(t, "target")
			}
		}
		disks["zram0"] = sketchedDisk{"comp_algorithm": ""}
		tree := disks.sketch()
		for link, target := range links {
			tree.link(link, target)
		}
		m := tree.read(t)

		for n, v := range volumes {
			got := answerOf(t, m, v)
			verdict, own := device.Verdict(got[0]), names[n]
			named := verdict == device.Verified || verdict == device.Slot
			switch {
			case named && got[1] != own, slices.ContainsFunc(got, func(w string) bool { return w[0] == '=' && w[1:] != own }):
				t.Fatalf("volume %d is %s as %s, but got %v", n, states[n], own, got)
			case verdict == device.Absent && states[n] != "detached", slices.Contains(got, "!"+own):
				t.Fatalf("volume %d is there as %s, but got %v", n, own, got)
			case !named && states[n] == "attached" && !slices.Contains(states, "unreadable"):
				t.Fatalf("volume %d is plain to see as %s, but got %v", n, own, got)
			}
		}
	})
}
