//go:build linux

package driver

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/unmoor/unmoor/test/lab/internal/loop"
)

// A slot is one node's device for one disk. Each has a cache of its own, so two mounts ruin the filesystem.
type slot struct{ disk, node string }

// A DoubleAttach is a disk being attached to one node while another had it mounted.
type DoubleAttach struct {
	Disk, MountedOn, AttachedTo string
	At                          time.Time
}

// DoubleAttaches lists those that unfenced disks have seen.
func (c *Cloud) DoubleAttaches() []DoubleAttach {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.doubles)
}

// Mounted reports whether any node has the disk mounted.
func (c *Cloud) Mounted(disk string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.holders[disk], func(node string) bool { return c.mounted(disk, node) })
}

// EndSessions unplugs the disks that the node has kept since their detach, as a power loss does.
func (c *Cloud) EndSessions(node string) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for kept := range c.lingering {
		if kept.node == node {
			err = errors.Join(err, c.unplug(kept.disk, node))
		}
	}
	return err
}

func (c *Cloud) mounted(disk, node string) bool {
	device, err := os.Readlink(c.store.deviceLink(disk, node))
	return err == nil && loop.Claimed(device)
}

func (c *Cloud) noteDouble(disk, node string) {
	for _, other := range c.holders[disk] {
		if other != node && c.mounted(disk, other) {
			c.doubles = append(c.doubles, DoubleAttach{Disk: disk, MountedOn: other, AttachedTo: node, At: time.Now()})
		}
	}
}
