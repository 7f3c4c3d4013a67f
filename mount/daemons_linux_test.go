package mount

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/mounttest"
)

// A driver's pod opens /dev/fuse for a daemon in another pod, and is restarted.
func TestADaemonIsFoundOnceItsDevIsGone(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		b.Tmpfs("dev")
		b.Must(unix.Mknod(b.Path("dev/fuse"), unix.S_IFCHR|0o600, int(unix.Mkdev(10, 229))))
		holder := b.Hold("exec 3<>dev/fuse")
		b.Must(unix.Unmount(b.Path("dev"), unix.MNT_DETACH))
		found, connection := findDaemons([]int{holder.PID}), Device{Minor: 70}
		if len(found.all) != 1 {
			b.Fatalf("found %+v", found)
		}

		time.Sleep(100 * time.Millisecond)
		table := Table{{Type: "fuse", Device: connection, Point: "/bucket"}}
		if idle := found.notRunFor(connection, table); idle != 0 {
			b.Errorf("a daemon that may be anyone's stands for the connection's, with %v", idle)
		}
		found.all[0].arguments = []string{"/bucket"}
		b.Eventually("its own daemon counts", func() bool { return found.notRunFor(connection, table) > 0 })
	})
}
