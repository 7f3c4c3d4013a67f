//go:build linux

package bay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Mount puts the view in place. The caller has a private mount namespace, with its own /run and /sys.
func (b Bay) Mount() error {
	if err := b.furnish(); err != nil {
		return err
	}
	// Merely covered, the host's mounts would still be listed in mountinfo.
	if err := unix.Unmount("/dev", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount /dev: %w", err)
	}
	for _, m := range []struct {
		source, target, kind string
		flags                uintptr
	}{
		{devices, kernelDevices, "", unix.MS_BIND},
		{b.path(devices), devices, "", unix.MS_BIND},
		{b.path("/sys/block"), "/sys/block", "", unix.MS_BIND},
		{b.path("/sys/class/block"), "/sys/class/block", "", unix.MS_BIND},
		{b.path("/sys/dev/block"), "/sys/dev/block", "", unix.MS_BIND},
		{b.path("/dev"), "/dev", "", unix.MS_BIND},
		{"", "/dev", "", unix.MS_BIND | unix.MS_REMOUNT}, // drops the nodev that /tmp often has
		{"devpts", "/dev/pts", "devpts", 0},
		{"tmpfs", "/dev/shm", "tmpfs", 0},
	} {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, ""); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	return nil
}

// furnish makes what a machine with no disks has, unless an earlier boot did.
func (b Bay) furnish() error {
	for _, dir := range []string{devices, "/sys/block", "/sys/class/block", "/sys/dev/block", ByID} {
		if err := os.MkdirAll(b.path(dir), 0o755); err != nil {
			return err
		}
	}
	if err := b.listOwnDisk(); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, name := range []string{"full", "fuse", "kmsg", "null", "ptmx", "random", "tty", "urandom", "zero"} {
		var host unix.Stat_t
		if err := unix.Stat("/dev/"+name, &host); err != nil {
			return fmt.Errorf("stat /dev/%s: %w", name, err)
		}
		if err := b.mknod("/dev/"+name, host.Mode, host.Rdev); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		if err := os.Symlink("/proc/self/fd"+target, b.path("/dev", name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// listOwnDisk lists, by number alone, the host's disk that the machine's files are on.
// Every bind mount of them would otherwise seem to have lost its device.
func (b Bay) listOwnDisk() error {
	var stat unix.Stat_t
	if err := unix.Stat(string(b), &stat); err != nil {
		return fmt.Errorf("stat %s: %w", b, err)
	}
	listing := byNumber(stat.Dev)
	target, err := os.Readlink(listing)
	if errors.Is(err, fs.ErrNotExist) { // they are on no block device
		return nil
	} else if err != nil {
		return err
	}
	return os.Symlink(target, b.path(listing))
}
