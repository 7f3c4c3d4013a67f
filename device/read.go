package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/internal/sys/blockdev"
)

// readers is how many disks are asked at once. Each that stalls keeps a thread.
const readers = 256

// Read looks at every disk. One that does not answer is listed as Unread.
// Off Linux it needs a Root, and without one returns [errors.ErrUnsupported].
func Read(ctx context.Context, options Options) (*Machine, error) {
	root, err := filepath.Abs(cmp.Or(options.Root, "/"))
	if err != nil {
		return nil, err
	}
	return read(ctx, tree{Root: root, Live: options.Root == ""})
}

type listing struct {
	dirs    []string
	partial bool
}

// survey reads the disks that list gives. It starts again if one comes or goes meanwhile, since a disk that is
// unplugged while it is read would leave every other disk's absence in doubt.
func (t tree) survey(list func() (listing, error)) (*Machine, error) {
	const tries = 3
	var m *Machine
	var before listing
	for done := 0; ; done++ {
		now, err := withWatchdog(list)
		if err != nil {
			return nil, fmt.Errorf("list the disks in %s: %w", t.onHost("/sys"), err)
		}
		if done == tries || done > 0 && slices.Equal(before.dirs, now.dirs) {
			return m, nil
		}
		m, before = t.readListed(now), now
	}
}

func (t tree) readListed(list listing) *Machine {
	shapes, disks := make([]shape, len(list.dirs)), make([]Disk, len(list.dirs))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, shown := range list.dirs {
		group.Go(func() error {
			shapes[i], disks[i] = t.readBlock(shown)
			return nil
		})
	}
	_ = group.Wait() // each disk keeps its own failure

	m := &Machine{Partial: list.partial}
	if t.Live {
		m.Boot = bootID()
	}
	if m.Partial {
		m.Unseen = append(m.Unseen, "disks other than SCSI ones: there is no /sys/block")
	}
	m.assemble(shapes, disks)
	var err error
	if m.Links, err = withWatchdog(t.readLinks); err != nil {
		m.Unseen = append(m.Unseen, "the links in /dev: "+reason(err))
	}
	m.tieLinks()
	if m.Staged, err = withWatchdog(func() ([]Staging, error) { return t.readStaging(m) }); err != nil {
		m.Unseen = append(m.Unseen, "the mount table: "+reason(err))
	}
	return m
}

// listBlocks returns the directory of each block device, from the best list that the tree has.
func (t tree) listBlocks() (listing, error) {
	if _, err := t.resolve("/", "sys"); notOffered(err) {
		return listing{}, errors.New("no such directory: the root must hold a copy of /sys, named sys")
	}
	var list listing
	add := func(shown string) error {
		dir, entries, err := t.list("/", shown)
		for _, e := range entries {
			if _, err := t.resolve(dir, e.Name()+"/partition"); shown != "/sys/class/block" || err != nil {
				list.dirs = append(list.dirs, path.Join(shown, e.Name()))
			}
		}
		if notOffered(err) {
			return nil
		}
		return err
	}
	for _, shown := range []string{"/sys/block", "/sys/class/block"} {
		if err := add(shown); err != nil || list.dirs != nil {
			return list, err
		}
	}
	_, units, _ := t.list("/", "/sys/bus/scsi/devices")
	for _, unit := range units {
		if err := add("/sys/bus/scsi/devices/" + unit.Name() + "/block"); err != nil {
			return list, err
		}
	}
	if _, err := t.resolve("/", "/sys/block"); err != nil && list.dirs == nil {
		return list, errors.New("it has no block, class/block or bus/scsi directory with a disk in it")
	}
	list.partial = list.dirs != nil
	return list, nil
}

// readBlock reads the shape apart from the facts, so that a disk which stalls keeps its number and partitions.
func (t tree) readBlock(shown string) (shape, Disk) {
	s, err := withWatchdog(func() (shape, error) { return t.readShape(shown), nil })
	if err != nil {
		s = unreadShape(path.Base(shown), shown+": "+err.Error())
	}
	if s.failure != "" || s.hidden || s.local {
		return s, Disk{Unread: s.failure}
	}
	d, err := withWatchdog(func() (Disk, error) { return t.readFacts(shown, s.Block), nil })
	if err != nil {
		d.Unread = shown + ": " + err.Error()
	}
	return s, d
}

// assemble stacks the devices, and keeps those at the bottom as the machine's disks.
func (m *Machine) assemble(shapes []shape, disks []Disk) {
	blocks, hidden := map[string]Block{}, map[string]bool{}
	for _, s := range shapes {
		hidden[s.Name] = s.hidden
	}
	lower, upper := map[string][]string{}, map[string][]string{}
	stack := func(top, bottom string) {
		if !hidden[bottom] && !slices.Contains(lower[top], bottom) {
			lower[top], upper[bottom] = append(lower[top], bottom), append(upper[bottom], top)
		}
	}
	for _, s := range shapes {
		blocks[s.Name] = s.Block
		for _, p := range s.partitions {
			blocks[p.Name] = p
			stack(p.Name, s.Name)
		}
		for _, bottom := range s.lower {
			stack(s.Name, bottom)
		}
		for _, bottom := range slices.Sorted(maps.Keys(s.upper)) {
			for _, top := range s.upper[bottom] {
				stack(top, bottom)
			}
		}
	}
	if len(lower) > 0 {
		m.Lower = lower
	}
	for i, s := range shapes {
		if s.hidden || s.empty && s.failure == "" || lower[s.Name] != nil {
			continue
		}
		d := &disks[i]
		d.Block, d.Local, d.Orphaned = s.Block, s.local && d.Unread == "", s.orphaned
		for _, name := range reach(upper, s.Name)[1:] {
			if b, ok := blocks[name]; ok {
				if b.Kind == blockdev.KindDisk {
					b.Kind = blockdev.KindLayer
				}
				d.Above = append(d.Above, b)
			}
		}
		// A layer lies on more devices than anything beneath it does.
		slices.SortStableFunc(d.Above, func(a, b Block) int { return len(m.under(a.Name)) - len(m.under(b.Name)) })
		if d.Unread != "" {
			m.Unseen = append(m.Unseen, "which disk "+d.Path+" is: "+d.Unread)
		}
		d.Identity = identify(d)
		m.Disks = append(m.Disks, d)
	}
	slices.SortFunc(m.Disks, func(a, b *Disk) int { return cmp.Compare(a.Name, b.Name) })
}
