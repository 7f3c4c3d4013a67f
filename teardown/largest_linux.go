package teardown

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fdwalk"
	"github.com/unmoor/unmoor/internal/sys/fspath"
)

// largestShown is the length of [Plan.Largest].
const largestShown = 10

// usage has, by path, each directory with files that are to be deleted.
type usage map[string]*directoryUsage

// A directoryUsage counts a directory's own files, and none beneath it.
type directoryUsage struct {
	path string
	size Size
	// files has the largest, in order.
	files []Item
}

func bySize(a, b Item) int {
	return cmp.Or(cmp.Compare(b.Size.Bytes, a.Size.Bytes), cmp.Compare(a.Path, b.Path))
}

// count adds an entry of dir to a plan's usage.
func (v *surveyor) count(dir, name string, info fdwalk.Info) {
	if v.usage == nil || info.Kind == unix.S_IFDIR || info.Kind == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	d := v.usage[dir]
	if d == nil {
		d = &directoryUsage{path: dir}
		v.usage[dir] = d
	}
	d.size.add(info)
	// One more than can be shown tells that they cannot all be.
	if info.Kind == unix.S_IFREG && (len(d.files) <= largestShown || info.Size >= d.files[largestShown].Size.Bytes) {
		file := Item{Path: dir + "/" + name, Size: Size{Bytes: info.Size, Files: 1}}
		i, _ := slices.BinarySearchFunc(d.files, file, bySize)
		d.files = slices.Insert(d.files, i, file)
		d.files = d.files[:min(len(d.files), largestShown+1)]
	}
}

// largest returns the size of the tree at top, and its largest parts. A directory gives
// way to its entries for as long as the list has room for them all, so that a small
// database is not pushed off it by the many parts of something large.
func (u usage) largest(top string) (Size, []Item) {
	whole := newPart(top, slices.DeleteFunc(slices.Collect(maps.Values(u)), func(d *directoryUsage) bool {
		return !fspath.Within(d.path, top) // top is a file
	}))
	list := []part{whole}
	for i := 0; i < len(list) && len(list) <= largestShown; i++ {
		entries := list[i].entries()
		if len(entries) > 0 && (len(list) == 1 || len(list)-1+len(entries) <= largestShown) {
			list = append(slices.Delete(list, i, i+1), entries...)
			slices.SortFunc(list, func(a, b part) int { return bySize(a.Item, b.Item) })
			i = -1
		}
	}
	var items []Item
	for _, p := range list[:min(len(list), largestShown)] {
		if p.Size.Bytes > 0 {
			items = append(items, p.Item)
		}
	}
	return whole.Size, items
}

// A part is a file, or a directory with all that is beneath it.
type part struct {
	Item
	// directories are those at or beneath it that have files.
	directories []*directoryUsage
}

func newPart(path string, directories []*directoryUsage) part {
	p := part{Item{Path: path}, directories}
	var largest Item
	for _, d := range directories {
		p.Size.Bytes += d.size.Bytes
		p.Size.Files += d.size.Files
		if len(d.files) > 0 && (largest.Path == "" || bySize(d.files[0], largest) < 0) {
			largest = d.files[0]
		}
	}
	p.LargestFile = largest.Path
	return p
}

// entries returns those that are not empty. Only the few parts that are asked are ever divided.
func (p part) entries() []part {
	var entries []part
	beneath := map[string][]*directoryUsage{}
	for _, d := range p.directories {
		if d.path == p.Path {
			for _, file := range d.files {
				entries = append(entries, part{Item: file})
			}
			continue
		}
		name, _, _ := strings.Cut(d.path[len(p.Path)+1:], "/")
		subdirectory := d.path[:len(p.Path)+1+len(name)]
		beneath[subdirectory] = append(beneath[subdirectory], d)
	}
	for subdirectory, directories := range beneath {
		entries = append(entries, newPart(subdirectory, directories))
	}
	return slices.DeleteFunc(entries, func(entry part) bool { return entry.Size.Bytes == 0 })
}
