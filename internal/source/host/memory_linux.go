package host

import (
	"slices"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/worker"
	"github.com/unmoor/unmoor/mount"
)

func (m *Memory) note(device mount.Device) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.waitedOn, device) {
		m.waitedOn = append(m.waitedOn, device)
	}
}

// stillWaitedOn forgets everything once no probe is left, since a busy daemon has requests waiting too.
func (m *Memory) stillWaitedOn() []mount.Device {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if worker.Stranded() == 0 || len(m.waitedOn) == 0 {
		m.waitedOn = nil
		return nil
	}
	control, _ := fusectl.OpenControl() // a connection that cannot be read is probed again
	defer control.Close()
	m.waitedOn = slices.DeleteFunc(m.waitedOn, func(device mount.Device) bool {
		waiting, _ := control.Waiting(device)
		return waiting == 0
	})
	return slices.Clone(m.waitedOn)
}
