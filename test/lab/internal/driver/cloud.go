//go:build linux

package driver

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/test/lab/internal/bay"
	"github.com/unmoor/unmoor/test/lab/internal/loop"
)

// A Cloud plugs disks into nodes. Like a real one, it neither knows nor cares
// what Kubernetes believes or what a node has mounted.
type Cloud struct {
	store   Store
	closed  chan struct{}
	working sync.WaitGroup

	mu sync.Mutex
	// These are by disk.
	holders    map[string][]string // only an unfenced disk has two
	believed   map[string]string   // the node that has it only by the cloud's account
	habits     map[string]Habits
	failure    map[string]error // what the driver answers in place of a detach
	running    map[string]*operation
	operations map[string]int
	luns       map[string]int // of the Azure disks

	lingering map[slot]bool // the devices that outlasted their detach
	renamed   map[slot]bool // those that the driver does not know by their names
	penalties map[slot]penalty
	doubles   []DoubleAttach
}

// Outside is a machine that is no node, such as a rescue VM. It can have a disk.
const Outside = "rescue-vm"

// NewCloud returns a cloud in which nothing is attached.
func NewCloud(store Store) *Cloud {
	return &Cloud{
		store: store, closed: make(chan struct{}), luns: map[string]int{},
		holders: map[string][]string{}, believed: map[string]string{}, habits: map[string]Habits{},
		failure: map[string]error{}, running: map[string]*operation{}, operations: map[string]int{},
		lingering: map[slot]bool{}, renamed: map[slot]bool{}, penalties: map[slot]penalty{},
	}
}

// Attach plugs the disk into the node at once, and returns its device. It fails while
// another node has the disk, unless the disk is unfenced.
func (c *Cloud) Attach(disk, node string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.habits[disk].OtherDeviceName && len(c.holders[disk]) == 0 {
		c.renamed[slot{disk, node}] = true
	}
	return c.attach(disk, node)
}

func (c *Cloud) attach(disk, node string) (string, error) {
	spec, err := c.store.spec(disk)
	if err != nil {
		return "", err
	}
	link := c.store.deviceLink(disk, node)
	switch holders := c.holders[disk]; {
	case slices.Contains(holders, node):
		delete(c.lingering, slot{disk, node})
		c.noteDouble(disk, node)
		return os.Readlink(link)
	case len(holders) == 0:
	case spec.Unfenced:
		c.noteDouble(disk, node)
	default:
		return "", dialectOf(spec.Driver).inUse(disk, holders[0], node)
	}
	device, err := loop.Attach(c.store.Image(disk))
	if err != nil {
		return "", err
	}
	if err := os.Symlink(device, link); err != nil {
		return "", err
	}
	c.holders[disk] = append(c.holders[disk], node)
	if _, has := c.luns[disk]; !has && spec.Driver == AzureDriver {
		c.luns[disk] = len(c.luns)
	}
	if node == Outside {
		return device, nil
	}
	return device, c.plug(slot{disk, node}, device, spec.Driver)
}

// plug does the work of the node's kernel and udev.
func (c *Cloud) plug(at slot, device, driver string) error {
	var disk bay.Disk
	if identity := dialectOf(driver).identity; identity != nil {
		disk = identity(at.disk, c.luns[at.disk])
	}
	if disk.Device = device; c.renamed[at] && driver == GCEDriver {
		disk.Serial = "by-hand"
	}
	into := c.store.bay(at.node)
	if err := into.Plug(disk); err != nil || driver != EBSDriver {
		return err
	}
	return into.Link(EBSLink(at.disk), device)
}

// Detach unplugs the disk from the node at once, if it is there. Should the node still
// have it mounted, its writes fail from now on.
func (c *Cloud) Detach(disk, node string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unplug(disk, node)
}

func (c *Cloud) unplug(disk, node string) error {
	if c.believed[disk] == node {
		delete(c.believed, disk)
	}
	if !slices.Contains(c.holders[disk], node) {
		return nil
	}
	link := c.store.deviceLink(disk, node)
	device, err := os.Readlink(link)
	if err != nil {
		return err
	}
	// First, because a released device may at once be another disk.
	if node != Outside {
		if err := c.store.bay(node).Unplug(device); err != nil {
			return err
		}
	}
	if err := loop.Detach(device, c.store.volume(disk, "")); err != nil {
		return err
	}
	c.holders[disk] = slices.DeleteFunc(c.holders[disk], func(holder string) bool { return holder == node })
	delete(c.lingering, slot{disk, node})
	delete(c.renamed, slot{disk, node})
	return os.Remove(link)
}

// Exists reports whether the disk has been made, and not destroyed.
func (c *Cloud) Exists(disk string) bool {
	_, err := os.Stat(c.store.Image(disk))
	return err == nil
}

// Destroy deletes the disk and its data. It fails while a machine has the disk.
func (c *Cloud) Destroy(disk string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holders := c.holders[disk]; len(holders) > 0 {
		return fmt.Errorf("disk %s is still attached to %s", disk, holders[0])
	}
	return os.RemoveAll(c.store.volume(disk, ""))
}

func (c *Cloud) lun(disk string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.luns[disk]
}

// Device returns the disk's device on the node that has it, or "".
func (c *Cloud) Device(disk string) string {
	device, _ := os.Readlink(c.store.deviceLink(disk, c.Holder(disk))) // there is none while it is detached
	return device
}

// Holder returns the node that has the disk, or "". Of two, it is the later.
func (c *Cloud) Holder(disk string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holders := c.holders[disk]; len(holders) > 0 {
		return holders[len(holders)-1]
	}
	return ""
}
