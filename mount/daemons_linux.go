package mount

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// A daemon is a process that has /dev/fuse open.
type daemon struct {
	pid int
	// connections are known only from Linux 6.16 on.
	connections []string
	arguments   []string
	transferred int64
}

// daemons are the processes of which one serves a connection, and sure is true if they all do.
type daemons struct {
	all  []daemon
	sure bool
	// unseen is true if a process could not be inspected, and may be another.
	unseen bool
}

func findDaemons(pids []int) daemons {
	var found daemons
	for _, pid := range pids {
		d, serves := daemon{pid: pid}, false
		// A process that cannot be inspected shows no progress.
		err := procfs.WalkOpenFiles(pid, func(link procfs.Link) error {
			if link.Kind == procfs.Descriptor && isFUSEDevice(target(link)) {
				serves = true
				if number := procfs.Value(link.TID, "fdinfo/"+path.Base(link.Name), "fuse_connection"); number != "" {
					d.connections = append(d.connections, number)
				}
			}
			return nil
		})
		found.unseen = found.unseen || err != nil
		if serves {
			d.arguments, d.transferred = arguments(pid), transferred(pid)
			found.all = append(found.all, d)
		}
	}
	return found
}

// isFUSEDevice goes by the name alone: the /dev of the pod that opened it for the daemon may be gone.
func isFUSEDevice(file string) bool {
	return path.Base(strings.TrimSuffix(file, " (deleted)")) == "fuse"
}

func arguments(pid int) []string {
	text, _ := os.ReadFile(procfs.Path(pid, "cmdline")) // it may have ended
	return strings.Split(string(text), "\x00")
}

// of narrows the daemons to those that may serve a connection. Where the
// kernel does not say, a daemon's arguments may name its mount point.
func (d daemons) of(connection Device, table Table) daemons {
	var own, unknown []daemon
	for _, one := range d.all {
		names := func(m Mount) bool { return m.IsFUSE() && slices.Contains(one.arguments, m.Point) }
		switch {
		case slices.Contains(one.connections, fusectl.Number(connection)),
			slices.ContainsFunc(table, func(m Mount) bool { return m.Device == connection && names(m) }):
			own = append(own, one)
		case len(one.connections) == 0 && !slices.ContainsFunc(table, names):
			unknown = append(unknown, one)
		}
	}
	if len(own) > 0 {
		return daemons{all: own, sure: true}
	}
	return daemons{all: unknown}
}

// notRunFor returns for how long no process that can answer on a connection has run. A blocked request, however old,
// would not show as much. Arguments are no proof of who serves what, so only the kernel's word leaves a daemon out.
// Unless one is tied to the connection, its daemon may be out of sight, as in another PID namespace.
func (d daemons) notRunFor(connection Device, table Table) time.Duration {
	if d.unseen || !d.of(connection, table).sure {
		return 0
	}
	var spans []time.Duration
	for _, one := range d.all {
		if len(one.connections) == 0 || slices.Contains(one.connections, fusectl.Number(connection)) {
			spans = append(spans, procfs.NotRunFor(one.pid))
		}
	}
	if len(spans) == 0 {
		return 0
	}
	return slices.Min(spans)
}

// movedData reports whether any of them has read or written more than logs and
// probes account for. One call to close can last as long as a whole file's upload.
func (d daemons) movedData() bool {
	const chatter = 32 << 10
	return slices.ContainsFunc(d.all, func(one daemon) bool { return transferred(one.pid)-one.transferred > chatter })
}

func transferred(pid int) (bytes int64) {
	for _, key := range []string{"rchar", "wchar"} {
		n, _ := strconv.ParseInt(procfs.Value(pid, "io", key), 10, 64)
		bytes += n
	}
	return bytes
}
