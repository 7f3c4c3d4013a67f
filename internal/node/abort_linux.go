package node

import (
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/mountns"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/mount"
)

// AbortConnection ends the connection of a hung FUSE mount.
var AbortConnection = declare("abort-connection", (*run).atMountPoint, (*run).abortConnection)

func (r *run) abortConnection() error {
	m, mounted, err := r.connection()
	if err != nil || !mounted {
		return err
	}
	held, err := watchdog.Get(r.watch, 0, func(func()) (fusectl.Connections, error) { return fusectl.Open(m.Device) })
	if err != nil {
		return err
	}
	defer held.Close()
	connection := held[m.Device]

	err = r.guardConnection(m)
	if err == nil && connection == nil {
		err = fmt.Errorf("its connection is not in %s", fusectl.Dir)
	}
	if err != nil {
		// A dead connection needs no abort, whoever else has it mounted.
		if health, _ := r.probe(m, time.Second); health == mount.Dead {
			return nil
		}
		return r.unlessGone(err)
	}
	if hung, err := r.awaitSilence(m); err != nil || !hung {
		return r.unlessGone(err)
	}

	// Who uses the connection may have changed during the wait.
	if now, mounted, err := r.connection(); err != nil || !mounted {
		return err
	} else if now.ID != m.ID {
		return refusal(true, "%s was mounted anew during the wait", r.Path)
	}
	if err := r.guardConnection(m); err != nil {
		return err
	}
	if err := connection.Abort(); err != nil {
		return err
	}
	r.changed()
	health, err := r.probe(m, watchdog.Timeout)
	if err != nil || health == mount.Dead {
		return err
	}
	return r.unlessGone(fmt.Errorf("after the abort the mount is %s, and not dead", health))
}

// connection returns the FUSE mount at Path.
func (r *run) connection() (m mountns.Mount, mounted bool, err error) {
	m, mounted, err = r.plannedMount()
	if err == nil && mounted && !m.IsFUSE() {
		err = refuse("%s is %s, and has no FUSE connection", r.Path, m.Type)
	}
	return m, mounted, err
}

// unlessGone drops a failure if the driver has unmounted Path meanwhile.
func (r *run) unlessGone(failure error) error {
	if _, mounted, err := r.connection(); err == nil && !mounted {
		return nil
	}
	return failure
}

func (r *run) probe(m mountns.Mount, timeout time.Duration) (mount.Health, error) {
	health, err := mount.Probe(r.ctx, []mount.Mount{m.Mount}, timeout)
	if err != nil {
		return mount.Unknown, err
	}
	return health[0], nil
}

func (r *run) mayLose(podUID string) bool { return podUID != "" && slices.Contains(r.PodUIDs, podUID) }

func (r *run) guardConnection(target mountns.Mount) error {
	return r.guardSharers(target, "the connection of "+r.Path)
}

// guardSharers refuses if failing the calls to target's filesystem would harm anyone but the pods of the plan.
// what names that filesystem.
func (r *run) guardSharers(target mountns.Mount, what string) error {
	all, err := r.readMounts()
	if err != nil {
		return err
	}
	originals := all.Where(func(m mountns.Mount) bool {
		if m.Device != target.Device || !m.Ours() {
			return false
		}
		place, ok := kubelet.LocateMountPoint(m.Point)
		return ok && place.Root == r.place.Root && (place.Role == kubelet.Staging || r.mayLose(place.PodUID))
	})
	harms, err := mountns.Abort{
		Connections:  []mount.Device{target.Device},
		MayLosePod:   func(_ mount.Device, podUID string) bool { return r.mayLose(podUID) },
		MayLoseMount: originals.HasCopy,
		MayLoseFile:  mountns.HasNothingToLose,
		Holders: func(mounts, beneath mountns.Mounts) (users []mount.Holder, err error) {
			holders, err := r.holders(slices.Concat(mounts, beneath).Table())
			for _, h := range holders {
				_, onConnection := mounts.WithID(h.MountID)
				_, throughBeneath := beneath.WithID(h.ThroughID)
				if h.Use != mount.UseMount && !h.IsWorker() && (onConnection || throughBeneath) {
					users = append(users, h)
				}
			}
			return users, err
		},
	}.Harms(all)

	harm := harms[target.Device]
	by := harm.Holder.Process
	switch harm.Kind {
	case mountns.OtherMount:
		err = refuse("%s also serves %s", what, describeMount(harm.Mount))
	case mountns.MountBeneath:
		err = refusal(transient(by), "%s is mounted beneath %s, and is in use by %s",
			describeMount(harm.Mount), target.Point, describe(by))
	case mountns.OpenFile:
		err = refusal(transient(by), "%s has %s open, on %s", describe(by), harm.Holder.Path, what)
	case mountns.LoopDevice:
		err = refuse("%s has its backing file on %s", harm.Loop, what)
	}
	return err
}

// holders refuses if a process that matters could not be inspected.
func (r *run) holders(wanted mount.Table) ([]mount.Holder, error) {
	const tries = 3 // on a busy machine, one may only have been slow
	var unseen []mount.Process
	for range tries {
		usage, err := mount.Holders(r.ctx, wanted)
		unseen = nil
		for _, pid := range usage.Unseen {
			if p := process(pid); !r.mayLose(p.PodUID) && !isExiting(p) {
				unseen = append(unseen, p)
			}
		}
		if err != nil || len(unseen) == 0 {
			return usage.Holders, err
		}
	}
	return nil, refusal(true, "%s could not be inspected, and may be using %s", describeAll(unseen), r.Path)
}
