//go:build linux

package driver

import (
	"context"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc/status"
)

// The driver's controller service: what the attacher calls.

// A request is about one disk and one machine.
type request struct {
	slot
	driver string
	// force takes the disk from any other machine.
	force bool
	// recorded reports whether a VolumeAttachment ties the disk to that machine.
	recorded func(node string) bool
}

func (r request) nodeID() string { return dialectOf(r.driver).nodeID(r.node) }

// An operation is an attach or a detach that the cloud has accepted. It ends whether or not anyone still waits.
type operation struct {
	node     string
	attaches bool
	done     chan struct{}
	err      error
}

// Operations counts the attaches and detaches that the driver has had the cloud carry out for the disk.
func (c *Cloud) Operations(disk string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.operations[disk]
}

// publish is ControllerPublishVolume. It returns the device's path.
func (c *Cloud) publish(ctx context.Context, r request) (string, error) {
	err := c.backingOff("ControllerPublish", r, func() error {
		return c.reach(ctx, func() (*operation, error) { return c.towardsAttached(r) })
	})
	if err != nil {
		return "", err
	}
	device, err := os.Readlink(c.store.deviceLink(r.disk, r.node))
	if err != nil {
		device = "/dev/loop255" // the cloud only believes in it
	}
	if r.driver == EBSDriver {
		return ebsDevicePath(device)
	}
	return device, nil
}

// unpublish is ControllerUnpublishVolume.
func (c *Cloud) unpublish(ctx context.Context, r request) error {
	return c.backingOff("ControllerUnpublish", r, func() error {
		return c.reach(ctx, func() (*operation, error) { return c.towardsDetached(r) })
	})
}

// reach waits for one operation after another, until next has none. It calls next with the lock held.
func (c *Cloud) reach(ctx context.Context, next func() (*operation, error)) error {
	for {
		c.mu.Lock()
		op, err := next()
		c.mu.Unlock()
		if op == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-op.done:
			if op.err != nil {
				return op.err
			}
		}
	}
}

func (c *Cloud) towardsAttached(r request) (*operation, error) {
	if dead := c.habits[r.disk].BatchedWith; dead != "" {
		return nil, ebsBatchError("attach volume %q to", r, dead)
	}
	spec, err := c.store.spec(r.disk)
	if err != nil {
		return nil, err
	}
	running, holders := c.running[r.disk], c.holdersOnRecord(r.disk)
	switch {
	case running != nil && (running.node == r.node || spec.Unfenced):
		return running, nil
	case c.renamed[r.slot]:
		return nil, dialectOf(r.driver).inUse(r.disk, r.node, r.node)
	case c.believed[r.disk] == r.node:
		return nil, nil
	case slices.Contains(holders, r.node):
		_, err := c.attach(r.disk, r.node)
		return nil, err
	case len(holders) == 0 || spec.Unfenced:
		return c.begin(r.slot, true), nil
	case !r.force && (r.driver != AzureDriver || r.recorded(holders[0])):
		return nil, dialectOf(r.driver).inUse(r.disk, holders[0], r.node)
	case running != nil:
		return running, nil
	default:
		return c.begin(slot{r.disk, holders[0]}, false), nil
	}
}

func (c *Cloud) towardsDetached(r request) (*operation, error) {
	switch dead, running := c.habits[r.disk].BatchedWith, c.running[r.disk]; {
	case dead != "":
		return nil, ebsBatchError("detach volume %q from", r, dead)
	case c.failure[r.disk] != nil:
		return nil, c.failure[r.disk]
	case c.renamed[r.slot] || !slices.Contains(c.holdersOnRecord(r.disk), r.node):
		return nil, nil
	case running != nil:
		return running, nil
	case c.lingering[r.slot] && c.mounted(r.disk, r.node):
		return nil, nil
	default:
		return c.begin(r.slot, false), nil
	}
}

// holdersOnRecord lists the machines that, by the cloud's own account, have the disk or are about to.
func (c *Cloud) holdersOnRecord(disk string) []string {
	holders := slices.Clone(c.holders[disk])
	if node := c.believed[disk]; node != "" {
		holders = append(holders, node)
	}
	if op := c.running[disk]; op != nil && op.attaches {
		holders = append(holders, op.node)
	}
	return holders
}

// begin starts an operation, which takes effect at its end.
func (c *Cloud) begin(at slot, attaches bool) *operation {
	op := &operation{node: at.node, attaches: attaches, done: make(chan struct{})}
	c.running[at.disk] = op
	c.operations[at.disk]++
	latency := c.habits[at.disk].Latency
	c.working.Go(func() {
		defer close(op.done)
		select {
		case <-c.closed:
			op.err = context.Canceled
			return
		case <-time.After(latency):
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, at.disk)
		if attaches {
			_, op.err = c.attach(at.disk, at.node)
		} else {
			op.err = c.release(at)
		}
	})
	return op
}

// release unplugs a disk, unless it is unfenced and still mounted.
func (c *Cloud) release(at slot) error {
	if spec, err := c.store.spec(at.disk); err == nil && spec.Unfenced && c.mounted(at.disk, at.node) {
		c.lingering[at] = true
		return nil
	}
	return c.unplug(at.disk, at.node)
}

// Close abandons the operations that are under way, so that none binds a loop device after the cluster has gone.
// The attacher must have stopped.
func (c *Cloud) Close() {
	close(c.closed)
	c.working.Wait()
}
