package fusectl_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/mounttest"
	"github.com/unmoor/unmoor/mount"
)

func TestAConnectionOutlivesItsNumber(t *testing.T) {
	mounttest.Run(t, func(b *mounttest.Box) {
		daemon := b.FUSE("backing", "v")
		table, err := mount.Read(b.Context())
		b.Must(err)
		device := table.Beneath(b.Path("v"))[0].Device
		held, err := fusectl.Open(device)
		b.Must(err)
		defer held.Close()
		control, err := fusectl.OpenControl()
		b.Must(err)
		defer control.Close()
		expectWaiting := func(want int) {
			b.Eventually("the requests are counted", func() bool {
				got, known := control.Waiting(device)
				return known && got == want
			})
		}
		expectWaiting(0)
		daemon.Stop()
		daemon.Block("v/file")
		expectWaiting(1)
		daemon.Continue()
		b.Eventually("the mount is idle", func() bool { return unix.Unmount(b.Path("v"), 0) == nil })

		b.FUSE("backing", "v") // as a rule, with the same number
		b.Must(held[device].Abort())
		b.Must(unix.Statfs(b.Path("v"), new(unix.Statfs_t)))
	})
}
