//go:build linux

// Package loop binds and releases loop devices. They are shared by the whole
// machine, so a device is changed only after its backing file proves it ours.
package loop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Attach binds a free loop device to image, and returns the device's path.
func Attach(image string) (string, error) {
	file, err := os.OpenFile(image, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer control.Close()

	// Another process may take the free device first.
	for range 100 {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return "", fmt.Errorf("find a free loop device: %w", err)
		}
		device := fmt.Sprintf("/dev/loop%d", number)
		err = withDevice(device, func(fd int) error {
			return unix.IoctlLoopConfigure(fd, &unix.LoopConfig{Fd: uint32(file.Fd())})
		})
		if !errors.Is(err, unix.EBUSY) {
			return device, err
		}
	}
	return "", errors.New("every free loop device was taken by another process")
}

// Detach takes the device from its users, if it is bound to a file in dir.
//
// The kernel keeps a mounted loop device bound until it is unmounted. So the
// device is first cut to one sector: I/O then fails, as on an unplugged disk.
func Detach(device, dir string) error {
	err := withDevice(device, func(fd int) error {
		// While it is open, the device cannot be bound to another file.
		if !backedBy(device, dir) {
			return nil
		}
		status, err := unix.IoctlLoopGetStatus64(fd)
		if err != nil {
			return err
		}
		status.Sizelimit = 512
		if err := unix.IoctlLoopSetStatus64(fd, status); err != nil {
			return err
		}
		return unix.IoctlSetInt(fd, unix.LOOP_CLR_FD, 0)
	})
	if errors.Is(err, unix.ENXIO) { // already unbound
		return nil
	}
	return err
}

// Claimed reports whether the device is mounted, in any namespace.
func Claimed(device string) bool {
	file, err := os.OpenFile(device, os.O_RDONLY|os.O_EXCL, 0)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, unix.EBUSY)
}

// Within lists the devices that are bound to files in dir or below it.
func Within(dir string) []string {
	bound, _ := filepath.Glob("/sys/block/loop*") // fails only on a bad pattern
	var devices []string
	for _, entry := range bound {
		if device := "/dev/" + filepath.Base(entry); backedBy(device, dir) {
			devices = append(devices, device)
		}
	}
	return devices
}

func backedBy(device, dir string) bool {
	file, err := os.ReadFile(filepath.Join("/sys/block", filepath.Base(device), "loop/backing_file"))
	return err == nil && strings.HasPrefix(string(file), dir+"/")
}

func withDevice(device string, use func(fd int) error) error {
	file, err := os.OpenFile(device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := use(int(file.Fd())); err != nil {
		return &os.PathError{Op: "ioctl", Path: device, Err: err}
	}
	return nil
}
