package device

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/kubelet"
	"github.com/unmoor/unmoor/mount"
)

const wwnLinkPrefix = byID + "wwn-0x"

// identityKey is a context key that plainly holds a disk's serial or WWN, and not an array's or a port's.
var identityKey = regexp.MustCompile(`(?i)^(?:.*/)?(?:disk|device|volume|lun)?[-_.]?(?:serial(?:[-_]?number)?|wwn|wwid|naa|nguid)$`)

func parseGeneric(v Volume) *query {
	ids := []string{v.Handle}
	for _, key := range slices.Sorted(maps.Keys(v.Context)) {
		if identityKey.MatchString(key) {
			ids = append(ids, strings.TrimSpace(v.Context[key]))
		}
	}
	return genericQuery(ids...)
}

func genericLink(link string) *query {
	for _, prefix := range []string{wwnLinkPrefix, byID + "virtio-", byID + "nvme-eui."} {
		if id, ok := strings.CutPrefix(link, prefix); ok {
			return genericQuery(id)
		}
	}
	return nil
}

// genericQuery looks for an exact serial or WWN. Nothing says that the driver's disks
// bear one, so a disk with another is only foreign: that counts once the volume is found.
func genericQuery(ids ...string) *query {
	var wwns []string
	for _, id := range ids {
		wwns = append(wwns, parseWWN(id))
	}
	return &query{want: ids[0], judge: func(d *Disk) opinion {
		facts := d.facts(factSerial, factWWN, factName)
		for _, f := range facts {
			if slices.Contains(ids, f.Value) || f.Kind == factWWN && slices.Contains(wwns, f.Value) {
				return byName(d, f, f.Value, f.Value)
			}
		}
		for _, f := range facts {
			if len(f.Value) >= virtioSerial && slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, f.Value) }) {
				return unsure.because(d, f, "says that it is %s, which is only the start of the volume's name", f.Value)
			}
		}
		if facts == nil {
			return nameless(d)
		}
		return foreign.because(d, facts[0], "says that it is %s", facts[0].Value)
	}}
}

// readStaging reads this process's mount table, or if that has no staging mount, init's.
func (t tree) readStaging(m *Machine) ([]Staging, error) {
	staged, err := t.stagingIn("proc/self/mountinfo", m)
	if staged == nil && err == nil {
		staged, _ = t.stagingIn("proc/1/mountinfo", m) // init may be hidden from this user
	}
	return staged, err
}

func (t tree) stagingIn(file string, m *Machine) ([]Staging, error) {
	f, err := t.open("/", file)
	if notOffered(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	table, err := mount.Parse(f)
	var staged []Staging
	for _, entry := range table {
		// A bind of one folder says nothing: the disk beneath it holds much else.
		if place, _ := kubelet.Locate(entry.Point); place.Role != kubelet.Staging || place.Driver == "" || entry.Root != "/" {
			continue
		}
		if entry.Type == "btrfs" { // its mounts have device numbers of their own
			b, _ := m.Resolve(entry.Source)
			entry.Device = b.Number
		}
		if entry.Device.Major != 0 {
			staged = append(staged, Staging{entry.Point, entry.Device})
		}
	}
	return staged, err
}

// findStaged names the very device that is mounted, since the volume may be one layer on a shared disk.
func (m *Machine) findStaged(v Volume, a *Answer) {
	suffix := fmt.Sprintf("/csi/%s/%x/globalmount", strings.TrimSpace(v.Driver), sha256.Sum256([]byte(strings.TrimSpace(v.Handle))))
	var numbers []mount.Device
	var last Block
	for _, s := range m.Staged {
		if !strings.HasSuffix(s.Point, suffix) || slices.Contains(numbers, s.Number) {
			continue
		}
		numbers = append(numbers, s.Number)
		text := "the volume is staged from device " + s.Number.String() + ", which is gone"
		if last, _ = m.block(numbered(s.Number)); last.Path != "" {
			text = "the volume is staged from " + last.Path
		}
		a.Evidence = append(a.Evidence, Evidence{s.Point, text})
	}
	switch {
	case numbers == nil:
		a.Evidence = append(a.Evidence, Evidence{"mount table", "shows no staging mount of the volume on a block device"})
	case len(numbers) > 1:
		a.Verdict = Ambiguous
	case last.Path != "":
		a.Verdict, a.Device, a.Disk = Slot, last.Path, oneDisk(m.Beneath(last.Number))
	}
}
