package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/sys/blockdev"
	"github.com/unmoor/unmoor/internal/text/andmore"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// maxDiskUsers is how many the text lists. JSON has them all.
const maxDiskUsers = 10

// Device prints what the device command found.
func (p *Printer) Device(document DeviceDocument) { document.print(p) }

func (a DeviceAnswer) print(p *Printer) {
	style, headline := bad, "this machine does not show which disk is "+a.Handle+". It may be here"
	switch a.Verdict {
	case device.Verified:
		style, headline = good, a.Device+" is "+a.Handle
	case device.Slot:
		style, headline = good, a.Device+" is in the slot of "+a.Handle+". The disk itself does not say which it is"
	case device.Absent:
		headline = "no disk of this machine is " + a.Handle
	case device.Ambiguous:
		headline = "more than one disk could be " + a.Handle
	case device.Unknown:
		style = wary
	}
	p.paragraph(paint(style, string(a.Verdict))+": ", "  ", strong, headline)
	p.line()
	if a.Device != "" && a.Disk != nil {
		p.disk(a.Disk)
	}
	p.deviceEvidence(a.Evidence)
	p.staleLinks(a.Stale)
	if len(a.Missing) > 0 {
		p.items(wary, "links", []string{"Missing: " + strings.Join(a.Missing, ", ")})
	}
	if a.Device != "" {
		p.diskUse(a.diskUse)
	}
	p.unseen(a.Unseen)
}

func (d DeviceDetail) print(p *Printer) {
	p.paragraph("", "  ", strong, fmt.Sprintf("%s (%s, %s)", d.Device, d.Kind, binarySize(d.size)))
	p.line()
	for _, disk := range d.Disks {
		p.disk(disk)
	}
	for _, v := range d.Volumes {
		p.items(strong, "volume", []string{v.Name})
		p.items(strong, "driver", []string{v.Driver})
		p.items(strong, "handle", []string{v.Handle})
		p.items(strong, "pods", v.Pods)
		if v.Relation == device.Different {
			p.items(bad, "wrong", []string{"It is mounted as this volume, but is another disk. Stop its writers, " +
				"then run: sudo unmoor scan"})
		}
	}
	p.deviceEvidence(d.Evidence)
	p.staleLinks(d.Stale)
	p.diskUse(d.diskUse)
	p.unseen(d.Unseen)
}

func (l DiskList) print(p *Printer) {
	rows := [][]string{{"NAME", "SIZE", "IDENTITY", "VOLUME", "IN-USE"}}
	for _, d := range l.Disks {
		var volumes []string
		for _, v := range d.Volumes {
			name := cmp.Or(v.Name, v.Handle)
			if v.Relation == device.Different {
				name += " (wrong disk)"
			}
			volumes = append(volumes, name)
		}
		name := d.Name
		if blockdev.IsOffline(d.State) {
			name += " (" + d.State + ")"
		} else if d.Orphaned {
			name += " (disk gone)"
		}
		rows = append(rows, []string{
			name, binarySize(d.Size), cmp.Or(identity(d.Disk), d.Serial, d.WWID),
			strings.Join(volumes, ","), string(d.InUse),
		})
	}
	if len(l.Disks) == 0 {
		p.line("No disks found.")
	} else {
		p.table(rows)
	}
	if len(l.Stale) > 0 {
		p.line()
		p.staleLinks(l.Stale)
	}
	p.unseen(l.Unseen)
}

// identity is a disk's place in its cloud, such as "azure LUN 3", or "".
func identity(d *device.Disk) string {
	name := d.Identity.Name
	if d.Identity.Reserved != "" {
		name = d.Identity.Reserved + " disk"
	}
	return strings.TrimSpace(d.Identity.Provider + " " + name)
}

func (p *Printer) disk(d *device.Disk) {
	words := []string{d.Path, binarySize(d.Size), identity(d), strings.TrimSpace(d.Vendor + " " + d.Model)}
	if d.Serial != "" {
		words = append(words, "serial "+d.Serial)
	}
	if d.WWID != "" {
		words = append(words, "WWID "+d.WWID)
	}
	words = slices.DeleteFunc(words, func(w string) bool { return w == "" })
	p.items(strong, "disk", []string{strings.Join(words, ", ")})
	if blockdev.IsOffline(d.State) {
		p.items(bad, "state", []string{d.State + ": every read and write of " + d.Path + " fails"})
	} else if d.Orphaned {
		p.items(bad, "state", []string{"The disk beneath /dev/mapper/" + d.Mapped + " is gone: every read and write fails"})
	}
	var above []string
	for _, b := range d.Above {
		if b.Mapped != "" {
			b.Kind += ", /dev/mapper/" + b.Mapped
		}
		above = append(above, b.Path+" ("+b.Kind+")")
	}
	p.items(strong, "above", above)
}

func (p *Printer) deviceEvidence(evidence []device.Evidence) {
	var lines []string
	for _, e := range evidence {
		if e.Source != "" {
			e.Text += " (" + e.Source + ")"
		}
		lines = append(lines, e.Text)
	}
	p.items(strong, "seen", lines)
}

func (p *Printer) staleLinks(links []device.Link) {
	var lines []string
	for _, l := range links {
		lines = append(lines, strings.TrimSuffix(l.Path+" → "+l.Target+": "+l.Problem, ": "))
	}
	p.items(wary, "stale", lines)
}

func (p *Printer) diskUse(use diskUse) {
	lines := []string{string(use.InUse)}
	for _, u := range use.Users[:min(len(use.Users), maxDiskUsers)] {
		lines = append(lines, u.Text)
	}
	if more := len(use.Users) - maxDiskUsers; more > 0 {
		lines = append(lines, andmore.Rest(more)+", which -o json lists")
	}
	p.items(strong, "in use", lines)
}

// items prints a paragraph for each text that is not empty, with a word in the margin of the first.
func (p *Printer) items(style lipgloss.Style, word string, texts []string) {
	first := label(style, word)
	for _, text := range texts {
		if text != "" {
			p.paragraph(first, margin+"  ", plain, text)
			first = margin
		}
	}
}

// table prints rows as kubectl does.
func (p *Printer) table(rows [][]string) { p.rows(make([]int, len(rows[0])), rows) }

// rows prints a part of a table, and widens the columns where it must.
func (p *Printer) rows(widths []int, rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(safetext.Line(cell), "<none>")
			widths[i] = max(widths[i], lipgloss.Width(row[i]))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] += strings.Repeat(" ", widths[i]+2-lipgloss.Width(cell))
		}
		p.line(row...)
	}
}

// binarySize spells a size as Kubernetes does, such as "10Gi".
func binarySize(bytes int64) string {
	size, unit := float64(bytes), ""
	for _, next := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
		if size >= 1024 {
			size, unit = size/1024, next
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + unit
}
