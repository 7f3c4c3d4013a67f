package fusectl

import (
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// Control is the control filesystem. A nil Control knows no connection.
type Control struct{ fd int }

// OpenControl opens the filesystem at [Dir], or a mount of its own if it is not there.
func OpenControl() (*Control, error) {
	if c, err := openDir(); err == nil {
		return c, nil
	}
	if c, err := mountDetached(); err == nil {
		return c, nil
	}
	if err := unix.Mount("fusectl", Dir, "fusectl", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		if c, again := openDir(); again == nil {
			return c, nil // someone else has just mounted it
		}
		return nil, &fs.PathError{Op: "mount fusectl at", Path: Dir, Err: err}
	}
	defer func() { _ = unix.Unmount(Dir, unix.MNT_DETACH) }() // the descriptor outlives it
	return openDir()
}

func openDir() (*Control, error) {
	const fusectlMagic = 0x65735543
	fd, err := unix.Open(Dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: Dir, Err: err}
	}
	if st := new(unix.Statfs_t); unix.Fstatfs(fd, st) != nil || st.Type != fusectlMagic {
		unix.Close(fd)
		return nil, &fs.PathError{Op: "find fusectl at", Path: Dir, Err: fs.ErrNotExist}
	}
	return &Control{fd}, nil
}

// mountDetached makes a mount that is in no namespace.
func mountDetached() (*Control, error) {
	config, err := unix.Fsopen("fusectl", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return nil, err
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	return &Control{fd}, err
}

// Close lets go of the filesystem. Connections that were opened through it stay open.
func (c *Control) Close() {
	if c != nil {
		unix.Close(c.fd)
	}
}

// Waiting counts a connection's requests that have no answer yet, if the kernel says.
func (c *Control) Waiting(d Device) (requests int, known bool) {
	if c == nil {
		return 0, false
	}
	text, _ := procfs.Head(c.fd, Number(d)+"/waiting", make([]byte, 32))
	requests, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return requests, err == nil
}

func (c *Control) open(d Device) (*Connection, error) {
	name := Number(d) + "/abort"
	fd, err := unix.Openat(c.fd, name, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: Dir + "/" + name, Err: err}
	}
	return &Connection{os.NewFile(uintptr(fd), Dir+"/"+name)}, nil
}
