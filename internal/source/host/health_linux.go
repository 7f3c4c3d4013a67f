package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/sys/ext4"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/watchdog"
	"github.com/unmoor/unmoor/mount"
)

// A verdict is what a probe, and the kernel's records, say of a mount.
type verdict struct {
	mount.Report
	fault snapshot.Fault
}

// A subject is what mounts have in common that answer alike: one directory of one filesystem.
type subject struct {
	device    mount.Device
	directory string
}

func subjectOf(m volumeMount) subject {
	switch {
	case m.IsFUSE():
		return subject{device: m.Device}
	case m.IsServed():
		// A directory that was deleted and made again has its old name and a new handle.
		return subject{m.Device, m.Point}
	}
	return subject{m.Device, m.Root} // a directory can have a quota of its own
}

// probe returns a verdict on each volume's mount.
func probe(ctx context.Context, found []volumeMount, options Options) (map[subject]verdict, error) {
	verdicts := map[subject]verdict{}
	waitedOn := options.Memory.stillWaitedOn()
	disks := diskStates{ext4: ext4.NewReader(), known: map[mount.Device]diskState{}}
	const triesEach = 3 // a mount may be hidden
	tries := map[subject]int{}
	var asked []volumeMount
	var mounts []mount.Mount
	for _, m := range slices.Backward(found) {
		key := subjectOf(m)
		if tries[key]++; tries[key] > triesEach || m.place.Role == kubelet.Block {
			continue
		}
		disk := disks.of(m.Mount)
		switch {
		case slices.Contains(waitedOn, m.Device):
			verdicts[key] = verdict{Report: mount.Report{Health: mount.Hung}}
		case disk.fault != "" || disk.blocks:
			verdicts[key] = disk.verdict
		case m.IsServed() || !m.place.Ephemeral() && m.place.Role != kubelet.SubPath:
			asked, mounts = append(asked, m), append(mounts, m.Mount)
		}
	}
	examine := mount.Examine
	if options.Watcher != nil {
		examine = options.Watcher.Examine
	}
	reports, err := examine(ctx, mounts, watchdog.Timeout)
	for i, report := range reports {
		m := asked[i]
		if report.Health == mount.Hung && m.IsFUSE() && len(report.Stalled) == 0 {
			options.Memory.note(m.Device)
		}
		if earlier, judged := verdicts[subjectOf(m)]; judged && (earlier.Health != mount.Unknown || earlier.Errno != 0) {
			continue
		}
		v := judge(m.Mount, report)
		if disk := disks.of(m.Mount); v.Health == "" && disk.Health == mount.Unknown {
			v.Health, v.Reason = disk.Health, disk.Reason
		} else if disk.lostSpace && v.Space.OutOfBytes() {
			v = verdict{fault: snapshot.Aborted}
			v.Reason = "it shows no free space, because errors have kept it from reading which blocks are free"
		}
		verdicts[subjectOf(m)] = v
	}
	return verdicts, err
}

// judge names the fault that a report shows.
func judge(m mount.Mount, report mount.Report) verdict {
	v := verdict{Report: report}
	switch {
	case !m.IsServed() && report.Health == mount.Healthy:
		v.Health = "" // it answers from memory, which says little of its disk
	case !m.IsServed() && report.Health == mount.Hung:
		v.Health, v.Reason = mount.Unknown, "its filesystem does not answer"
	case !m.IsServed() && report.Health == mount.Dead:
		v.fault = snapshot.ShutDown
	case report.Errno == syscall.ESTALE && !m.IsFUSE():
		v.fault = snapshot.StaleHandle
	case report.Health == mount.Dead && m.IsFUSE():
		v.fault = snapshot.Disconnected
	case report.Health == mount.Dead, m.IsServed() && lostItsServer(m, report.Errno):
		v.fault = snapshot.Erroring
		if !m.IsFUSE() { // a daemon that answers is alive, and may hold writes
			v.Health = mount.Dead
		}
	}
	return v
}

// lostItsServer reports whether a served mount's error is one that its pods get too.
func lostItsServer(m mount.Mount, errno syscall.Errno) bool {
	switch errno {
	case syscall.EIO, syscall.EHOSTDOWN, syscall.EHOSTUNREACH, syscall.ENETUNREACH, syscall.ETIMEDOUT,
		syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ESHUTDOWN, syscall.EREMOTEIO:
		return true
	case syscall.EACCES, syscall.EKEYEXPIRED, syscall.ENOENT:
		// An evicted CephFS client, a changed SMB password, a deleted directory. Elsewhere, only root may be refused.
		return m.Type == "ceph" || m.IsSMB() && !hasOption(m, "multiuser")
	default:
		return false
	}
}

func hasOption(m mount.Mount, option string) bool {
	return strings.Contains(","+m.SuperOptions+",", ","+option+",")
}

// A diskState is what the kernel shows of a filesystem on a disk, with no call on the filesystem.
type diskState struct {
	verdict
	// blocks is true if a probe that needs the disk would never return.
	blocks bool
	// lostSpace is true if errors have made it count free blocks as used.
	lostSpace bool
}

type diskStates struct {
	ext4  ext4.Reader
	known map[mount.Device]diskState
}

func (d diskStates) of(m mount.Mount) diskState {
	record, known := d.known[m.Device]
	if !known && m.Device.Major != 0 {
		record = d.read(m)
		d.known[m.Device] = record
	}
	return record
}

func (d diskStates) read(m mount.Mount) (record diskState) {
	link, err := os.Readlink("/sys/dev/block/" + m.Device.String())
	if _, noSysfs := os.Stat("/sys/dev/block"); noSysfs == nil && errors.Is(err, fs.ErrNotExist) {
		record.Health, record.fault, record.Reason = mount.Dead, snapshot.DiskGone, "its disk has left the machine"
		return record
	}
	record.blocks = blockdev.Stack(m.Device).Queueing() != nil
	switch {
	case !strings.HasPrefix(m.Type, "ext"):
	case hasOption(m, "emergency_ro"):
		record.fault, record.Reason = snapshot.Aborted, "its options say emergency_ro"
	default:
		state := d.ext4.State(path.Base(link))
		if record.lostSpace = state.LostSpace; state.Aborted != "" {
			record.fault, record.Reason = snapshot.Aborted, state.Aborted
		} else if state.Unsure {
			record.Health, record.Reason = mount.Unknown, "its ext4 has errors on record, which may be older than the mount"
		}
	}
	return record
}

// describe gives a mount's facts its verdict.
func (v verdict) describe(fact *snapshot.Mount, m mount.Mount) {
	fact.Health, fact.Fault, fact.Error, fact.Unanswered = v.Health, v.fault, v.Reason, len(v.Stalled)
	fact.WentReadOnly = v.fault == snapshot.Aborted || wentReadOnly(m)
	space := v.Space
	if m.IsFUSE() {
		space.Inodes, space.FreeInodes = 0, 0 // many daemons make these up
	}
	if space != (mount.Space{}) && strings.HasPrefix(m.Options, "rw") && strings.HasPrefix(m.SuperOptions, "rw") {
		fact.Space = &space
	}
}

// alwaysReadOnly filesystems say so whatever they were asked for.
var alwaysReadOnly = []string{"squashfs", "erofs", "iso9660", "cramfs"}

// wentReadOnly compares the mount's options with its filesystem's. One that was meant to be read-only says so in both.
func wentReadOnly(m mount.Mount) bool {
	return strings.HasPrefix(m.Options, "rw") && hasOption(m, "ro") && !slices.Contains(alwaysReadOnly, m.Type)
}
