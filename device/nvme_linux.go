package device

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	nvmeIdentify     = 0x06 // with no selector, it describes a namespace
	nvmeIdentifySize = 4096

	// _IO('N', 0x40) and _IOWR('N', 0x41, struct nvme_admin_cmd). The bits of
	// _IO differ between architectures, so they are taken from another such request.
	nvmeIoctlID    = unix.BLKRRPART&^0xffff | 0x4e40
	nvmeIoctlAdmin = 0xc0484e41
)

// nvmeCommand is struct nvme_passthru_cmd of linux/nvme_ioctl.h.
type nvmeCommand struct {
	opcode    uint8
	_         [3]uint8
	namespace uint32
	_         [4]uint32
	address   uint64
	_         uint32
	length    uint32
	_         [8]uint32 // a timeout stays unset: when one expires, the kernel resets the controller
}

// identifyNamespace returns an NVMe disk's Identify Namespace data.
func identifyNamespace(b Block) ([]byte, error) {
	fd, err := unix.Open(b.Path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, err
	}
	//nolint:unconvert // Rdev is narrower on some architectures
	if st.Mode&unix.S_IFMT != unix.S_IFBLK || uint64(st.Rdev) != unix.Mkdev(b.Number.Major, b.Number.Minor) {
		return nil, errors.New("the node is not that of device " + b.Number.String())
	}
	namespace, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), nvmeIoctlID, 0)
	if errno != 0 {
		return nil, errno
	}

	data := make([]byte, nvmeIdentifySize)
	var pinner runtime.Pinner // the command holds the buffer's address as a number
	pinner.Pin(&data[0])
	defer pinner.Unpin()
	command := nvmeCommand{
		opcode: nvmeIdentify, namespace: uint32(namespace),
		address: uint64(uintptr(unsafe.Pointer(&data[0]))), length: nvmeIdentifySize,
	}
	status, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), nvmeIoctlAdmin, uintptr(unsafe.Pointer(&command)))
	switch {
	case errno != 0:
		return nil, errno
	case status != 0:
		return nil, fmt.Errorf("NVMe status %#x", status)
	}
	return data, nil
}
