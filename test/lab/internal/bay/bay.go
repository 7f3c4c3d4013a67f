//go:build linux

// Package bay gives a machine its own view of block devices. The kernel shows
// every loop device to everyone, so a machine's /dev and the block directories of
// its /sys are covered with plain directories that list only the disks plugged in.
package bay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Bay is the directory on the host that holds a machine's view. It may be
// changed whether the machine is on or off.
type Bay string

// Of returns the bay of the machine whose files are in dir.
func Of(dir string) Bay { return Bay(filepath.Join(dir, "bay")) }

// A Disk is a loop device, and what it says of itself.
type Disk struct {
	Device        string // such as /dev/loop3
	Model, Serial string // empty if it has no identity
	Namespace     int    // its NVMe namespace, or 0
}

const (
	// ByID is where a machine has its links to disks.
	ByID = "/dev/disk/by-id"

	devices = "/sys/devices/virtual/block"
	// kernelDevices is where a machine still reaches what devices held before it was covered.
	kernelDevices = "/run/kernel-block"
)

// attributes are those that stay the kernel's own. The loop directory is left out: it names the image.
var attributes = []string{"dev", "diskseq", "hidden", "holders", "inflight", "queue", "range", "removable", "ro", "size", "slaves", "stat", "uevent"}

func (b Bay) path(elements ...string) string {
	return filepath.Join(string(b), filepath.Join(elements...))
}

// Plug makes the disk appear. As in the kernel, it is complete before it is listed.
func (b Bay) Plug(disk Disk) error {
	name := filepath.Base(disk.Device)
	number, err := numberOf(disk.Device)
	if err != nil {
		return err
	}
	for _, attribute := range attributes {
		if err := b.symlink(filepath.Join(devices, name, attribute), filepath.Join(kernelDevices, name, attribute)); err != nil {
			return err
		}
	}
	if disk.Serial != "" {
		if err := b.identify(name, disk); err != nil {
			return err
		}
	}
	if err := b.mknod(disk.Device, unix.S_IFBLK|0o600, number); err != nil {
		return err
	}
	for _, listing := range listings(name, number) {
		if err := b.symlink(listing, filepath.Join(devices, name)); err != nil {
			return err
		}
	}
	return nil
}

// identify writes the model and serial, padded to the width of their NVMe fields.
func (b Bay) identify(name string, disk Disk) error {
	controller := b.path(devices, name, "device")
	if err := os.MkdirAll(controller, 0o755); err != nil {
		return err
	}
	if disk.Namespace != 0 {
		if err := os.WriteFile(b.path(devices, name, "nsid"), fmt.Appendln(nil, disk.Namespace), 0o444); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(controller, "model"), fmt.Appendf(nil, "%-40s\n", disk.Model), 0o444),
		os.WriteFile(filepath.Join(controller, "serial"), fmt.Appendf(nil, "%-20s\n", disk.Serial), 0o444),
	)
}

// Unplug makes the device vanish, with every link that leads to it.
func (b Bay) Unplug(device string) error {
	name := filepath.Base(device)
	number, err := numberOf(device)
	if err != nil {
		return err
	}
	links, err := os.ReadDir(b.path(ByID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var gone []string
	for _, link := range links {
		if target, _ := os.Readlink(b.path(ByID, link.Name())); filepath.Base(target) == name {
			gone = append(gone, filepath.Join(ByID, link.Name()))
		}
	}
	gone = append(gone, listings(name, number)...)
	for _, path := range append(gone, device, filepath.Join(devices, name)) {
		if err := os.RemoveAll(b.path(path)); err != nil {
			return err
		}
	}
	return nil
}

// Link makes the link, a path in ByID, lead to the device.
func (b Bay) Link(link, device string) error {
	if err := b.Unlink(link); err != nil {
		return err
	}
	return b.symlink(link, device)
}

// Unlink removes the link, if it is there.
func (b Bay) Unlink(link string) error {
	if err := os.Remove(b.path(link)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// listings are the links by which sysfs lists a disk.
func listings(name string, number uint64) []string {
	return []string{byNumber(number), "/sys/class/block/" + name, "/sys/block/" + name}
}

func byNumber(number uint64) string {
	return fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(number), unix.Minor(number))
}

func numberOf(device string) (uint64, error) {
	var stat unix.Stat_t
	if err := unix.Stat(device, &stat); err != nil {
		return 0, &os.PathError{Op: "stat", Path: device, Err: err}
	}
	return stat.Rdev, nil
}

// symlink makes a relative link, as sysfs and udev do. Both paths are the machine's.
func (b Bay) symlink(link, target string) error {
	relative, err := filepath.Rel(filepath.Dir(link), target)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.path(filepath.Dir(link)), 0o755); err != nil {
		return err
	}
	return os.Symlink(relative, b.path(link))
}

func (b Bay) mknod(path string, mode uint32, number uint64) error {
	if err := os.MkdirAll(b.path(filepath.Dir(path)), 0o755); err != nil {
		return err
	}
	if err := unix.Mknod(b.path(path), mode, int(number)); err != nil {
		return &os.PathError{Op: "mknod", Path: b.path(path), Err: err}
	}
	return os.Chmod(b.path(path), fs.FileMode(mode).Perm()) // whatever the umask
}
