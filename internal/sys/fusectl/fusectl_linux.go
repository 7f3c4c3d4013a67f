package fusectl

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// A Connection is the kernel's link to one FUSE daemon.
type Connection struct{ abort *os.File }

// Abort ends the connection. Its callers are freed, and its unwritten pages lost.
func (c *Connection) Abort() error {
	_, err := c.abort.WriteString("1")
	return err
}

// Connections are keyed by the device of their mounts.
type Connections map[Device]*Connection

// Close lets go of the connections.
func (all Connections) Close() {
	for _, c := range all {
		c.abort.Close()
	}
}

// Open returns those of the connections that exist.
func Open[D ~Device](devices ...D) (Connections, error) {
	// fusectl is one filesystem for the whole machine, which others may be mounting
	// and unmounting too. A live connection has been seen missing from it for a moment.
	const tries, pause = 4, 50 * time.Millisecond
	all := Connections{}
	for try := range tries {
		time.Sleep(time.Duration(try) * pause)
		if complete, err := add(all, devices); err != nil {
			all.Close()
			return nil, err
		} else if complete {
			break
		}
	}
	return all, nil
}

// add reports whether every device has its connection now.
func add[D ~Device](all Connections, devices []D) (bool, error) {
	control, err := OpenControl()
	if err != nil {
		return false, err
	}
	defer control.Close()
	complete := true
	for _, d := range devices {
		if all[d] != nil {
			continue
		}
		switch c, err := control.open(d); {
		case err == nil:
			all[d] = c
		case errors.Is(err, fs.ErrNotExist):
			complete = false
		default:
			return false, err
		}
	}
	return complete, nil
}
