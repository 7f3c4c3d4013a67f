//go:build linux

package driver

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Habits are how the cloud, the driver and the attacher treat one disk. The zero value is a cloud that answers at once.
type Habits struct {
	// Latency is how long the driver's attach or detach takes, if it has anything to do.
	Latency time.Duration
	// Deadline is how long the attacher waits for the driver. The default is the external-attacher's, 15 s.
	Deadline time.Duration
	// BackOff has the driver turn calls away after an error, as GCE's does: for 200 ms, doubling to five minutes.
	BackOff bool
	// OtherDeviceName hides from the driver a disk that [Cloud.Attach] attaches from now on, as on GCE. Its detach
	// then succeeds and does nothing, and its attach to that very machine fails.
	OtherDeviceName bool
	// BatchedWith is the ID of an instance that does not exist. As with EBS, the driver looks it up together with
	// the disk's own, and so every call fails.
	BatchedWith string
}

// SetHabits replaces a disk's habits. An operation that is under way keeps its time.
func (c *Cloud) SetHabits(disk string, habits Habits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.habits[disk] = habits
}

// Habits returns those of the disk.
func (c *Cloud) Habits(disk string) Habits {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.habits[disk]
}

// BelieveAttached has the cloud count a detached disk as attached to the node, which gets no device.
// Until it is detached, the driver's attach to that node succeeds and does nothing.
func (c *Cloud) BelieveAttached(disk, node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.believed[disk] = node
}

// FailDetach has the driver answer every request to detach the disk with this error. Detach itself still works.
// An empty message ends that.
func (c *Cloud) FailDetach(disk, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure[disk] = status.Error(codes.Internal, message)
	if message == "" {
		delete(c.failure, disk)
	}
}

// A penalty is the driver's own back-off for one disk and node.
type penalty struct {
	length time.Duration
	until  time.Time
	code   codes.Code
}

// backingOff makes a call, unless it comes too soon after an error. A call that is turned away prolongs nothing.
func (c *Cloud) backingOff(method string, r request, call func() error) error {
	if !c.Habits(r.disk).BackOff {
		return call()
	}
	c.mu.Lock()
	last := c.penalties[r.slot]
	c.mu.Unlock()
	if time.Now().Before(last.until) {
		return status.Errorf(last.code, "%s not permitted on node %q due to backoff condition", method, r.nodeID())
	}
	err := call()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		delete(c.penalties, r.slot)
		return nil
	}
	length := min(max(2*last.length, 200*time.Millisecond), 5*time.Minute)
	c.penalties[r.slot] = penalty{length: length, until: time.Now().Add(length), code: status.Code(err)}
	return err
}
