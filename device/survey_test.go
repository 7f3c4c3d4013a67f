package device

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestADiskUnpluggedWhileItIsReadLeavesNoDoubt(t *testing.T) {
	sys := tree{Root: t.TempDir()}
	for _, name := range []string{"sda", "sdb"} {
		if err := os.MkdirAll(filepath.Join(sys.Root, "sys/block", name, "device"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	m, err := sys.survey(func() (listing, error) {
		list, err := sys.listBlocks()
		if err == nil {
			err = os.RemoveAll(filepath.Join(sys.Root, "sys/block/sdb"))
		}
		return list, err
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Disks) != 1 || slices.ContainsFunc(m.Disks, func(d *Disk) bool { return d.Unread != "" }) {
		t.Errorf("got %d disks and the doubts %q, want only sda", len(m.Disks), m.Unseen)
	}
}
