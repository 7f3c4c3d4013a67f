package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/provider/driver"
)

const driversIntroduction = `# Storage drivers

<!-- Written by make docs, from internal/provider/driver/profiles. Do not edit. -->

Diagnosis needs no support from a driver. What unmoor can prove, and so what it repairs without a manual override, does
depend on the driver. Each profile here was checked against the driver's source. **None of these drivers has been run
with unmoor.** The last column says where a stand-in was.

| Driver | Volume | [Lost node](repairs.md#lost-node) | [Dangling disk](repairs.md#dangling-disk) | ` +
	`[Absent disk](repairs.md#attached-disk-is-absent) | Checked by |
|---|---|---|---|---|---|
`

const driversLegend = `
| Entry | Meaning |
|---|---|
| On proof | A [helper pod](nodes.md#helper-pods) identifies the disk. Where it cannot, the repair is refused |
| ~--released~ | You assert that no machine uses the disk. A dangling disk whose serial is the handle needs no flag |
| ~--fenced~ | You assert that the machine is off, or a [fence check](fencing.md) shows it |
| Never | The volume cannot leave its node. That holds for any PV whose node affinity admits only one node |
| Advice only | ~fix~ has no repair |
| - | It cannot happen, since no disk is attached |

The repairs of a rollout, a mount, stray files and ~vol_data.json~ go by Kubernetes' objects and the kernel's mounts,
and need no profile. A dangling disk of an in-tree volume gets advice only, even if Kubernetes hands it to a CSI driver.

A driver with no profile is assumed to take a disk from whichever machine has it. Unless its CSIDriver is seen, its name
is the only hint of whether it attaches. A FUSE daemon is assumed to [cache writes](teardown.md#fuse-caches) unless its
mount's type says otherwise.

In the commands below, NODE stands for the node's name. Findings fill it in.
`

// DriversPage returns the manual's page on the drivers.
func DriversPage(profiles []*driver.Profile) string {
	profiles = slices.SortedFunc(slices.Values(profiles), func(a, b *driver.Profile) int {
		return cmp.Compare(strings.ToLower(a.Title), strings.ToLower(b.Title))
	})
	var b strings.Builder
	row := func(title string, p *driver.Profile, checked string) {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n",
			title, cmp.Or(p.Kind, "unknown"), failoverNeeds(p), releaseNeeds(p), reattachNeeds(p), checked)
	}
	b.WriteString(driversIntroduction)
	for _, p := range profiles {
		checked := "Reading"
		if p.Basis.Run != "" {
			checked = "Reading, and a stand-in"
		}
		row(fmt.Sprintf("[%s](#%s)", p.Title, strings.ToLower(strings.ReplaceAll(p.Title, " ", "-"))), p, checked)
		for _, v := range p.Variants {
			variant := p.As(v.Title)
			row(variant.Title, variant, "Reading")
		}
	}
	row("Any other", &driver.Profile{}, "A stand-in")
	b.WriteString(strings.ReplaceAll(driversLegend, "~", "`"))
	for _, p := range profiles {
		writeDriver(&b, p)
	}
	return b.String()
}

const (
	onProof    = "On proof"
	onRelease  = "`--released`"
	adviceOnly = "Advice only"
	cannotBe   = "-"
)

func failoverNeeds(p *driver.Profile) string {
	if p.Local() {
		return "Never"
	}
	return "`--fenced`"
}

func releaseNeeds(p *driver.Profile) string {
	switch {
	case p.Diskless() || !p.Attaches():
		return cannotBe
	case p.Known() && len(p.Errors.Held)+len(p.Errors.Holder) == 0:
		return adviceOnly
	case p.Identity == driver.ByHandle && p.Habits.LeavesHeldDisks:
		return onProof
	}
	return onRelease
}

func reattachNeeds(p *driver.Profile) string {
	switch {
	case p.Diskless() || !p.Attaches():
		return cannotBe
	case p.Identity == "":
		return adviceOnly
	case p.Habits.LeavesHeldDisks:
		return onProof
	}
	return onRelease
}

func writeDriver(b *strings.Builder, p *driver.Profile) {
	fmt.Fprintf(b, "\n## %s\n\n- Names: %s", p.Title, codeList(p.Names.All()))
	if p.Names.Prefixed {
		b.WriteString(". The first may have a prefix, such as Rook's namespace")
	}
	b.WriteString(".\n")
	for _, note := range driverNotes(p) {
		fmt.Fprintf(b, "- %s\n", note)
	}
	for _, source := range p.Basis.Read {
		fmt.Fprintf(b, "- Read: %s at `%s`: %s.\n", source.Repository, source.Commit, codeList(source.Files))
	}
	if p.Basis.Run != "" {
		fmt.Fprintf(b, "- Stand-in: %s.\n", p.Basis.Run)
	}
	for _, doubt := range p.Basis.Unverified {
		fmt.Fprintf(b, "- Not verified: %s\n", doubt)
	}
	b.WriteString("\n```sh\n")
	fill := strings.NewReplacer("{node}", "NODE", "{driver}", p.Name)
	for i, commands := range [][]string{p.NodeLog(), p.ControllerLog()} {
		if len(commands) > 0 {
			fmt.Fprintf(b, "# The %s's log\n%s\n", []string{"node plugin", "controller"}[i],
				fill.Replace(strings.Join(commands, "\n")))
		}
	}
	b.WriteString("```\n")
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

func driverNotes(p *driver.Profile) (notes []string) {
	note := func(holds bool, format string, args ...any) {
		if holds {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	habits, layout, holder := p.Habits, p.Layout, len(p.Errors.Holder) > 0
	note(holder, "Its error names the machine that has a disk.")
	note(!holder && len(p.Errors.Held) > 0, "Its error says that a disk is held, and unmoor reads no holder from it.")
	note(len(p.Errors.HeldAtStaging) > 0, "It finds that a disk is held only as it stages the volume on the new node.")
	note(p.Identity == driver.ByAttachment, "A disk can be identified only on a node that has a VolumeAttachment for it.")
	note(p.Kind == driver.Disk && !habits.LeavesHeldDisks,
		"An attach is taken to be able to [take a held disk](repairs.md#attaches-that-can-take-a-disk).")
	note(habits.LeavesHeldDisks && !habits.AttachesOnce, "Some of its disks can be attached to two machines at once, "+
		"even as `ReadWriteOnce`. So `fix` [waits for the controller](repairs.md#attach-that-waits-for-a-retry).")
	note(habits.TrustsCloud, "An attach succeeds and does nothing while the cloud believes that the disk is attached.")
	note(habits.Reconciles, "Its attacher notices within a minute that the cloud has detached a disk, and attaches it.")
	note(habits.DetachesByDeviceName, "It cannot detach a disk that was attached by hand under another device name.")
	note(habits.OwnBackoff.Longest > 0, "After a failure it refuses calls for up to %s, with `%s`.",
		habits.OwnBackoff.Longest, habits.OwnBackoff.Wording)
	note(len(p.Errors.Batched) > 0, "It batches its calls, so an error may be about another machine.")
	note(habits.CachesWrites != "", "Its mounts, of type `%s`, may hold writes not yet uploaded.", habits.CachesWrites)
	note(p.Zonal, "A disk stays in its zone, so `lint` expects `WaitForFirstConsumer`.")
	note(layout.StagesUnderHandle, "It mounts at `globalmount/HANDLE`.")
	note(layout.UnstageFile != "", "It needs its file `%s` to unstage a volume, so `rm` spares that.", layout.UnstageFile)
	note(layout.SourcesDir != "", "It mounts in the kubelet's `%s`, and binds that into pods.", layout.SourcesDir)
	note(p.Logs.Daemon != "", "The FUSE daemon logs in %s.", p.Logs.Daemon)
	return notes
}
