package filesystems

import (
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

const (
	turnedReadOnly   = "the filesystem of {volume} has turned read-only"
	writeRefusedLine = "write refused"
	xfsDamageLine    = "XFS damage"
)

var readOnlyRemount = &check.Cause{
	ID:         "read-only-remount",
	StopsDrain: true,
	Signatures: []check.Signature{
		{
			Pattern: `EXT[34]-fs \((?P<device>[\w-]+)\): (?:error: )?Remounting filesystem read-only|` +
				`EXT[34]-fs error \(device (?P<device>[\w-]+)\).{0,80}(?:Detected aborted journal|Journal has aborted)|` +
				`Aborting journal on device (?P<device>[\w-]+?)-8\b|BTRFS.{0,10}\(device (?P<device>[\w-]+)[^)]*\): forced readonly|` +
				`XFS \((?P<device>[\w-]+)\):.{0,100}(?:Shutting down filesystem|Filesystem has been shut down|xfs_do_force_shutdown)`,
			Summary:    "the kernel stopped writes to the filesystem on {device} after errors",
			Confidence: finding.Certain,
			Refine:     stoppedByItsDisk,
		},
		{ContextOnly: xfsDamageLine, Pattern: `XFS \((?P<device>[\w-]+)\): (?:Metadata corruption|Corruption (?:detected|of in-memory))`},
		{
			// Sector 0 is a flush, which fails whenever a disk is detached.
			Pattern: `Buffer I/O error on dev(?:ice)? (?P<device>[\w-]+), logical block \d+, lost|(?:I/O|critical \w+) error, dev (?P<device>[\w-]+), sector [1-9]|` +
				`EXT4-fs \w+ \(device (?P<device>[\w-]+)\):.{0,100}(?:I/O error|reading directory|error -5|Cannot read|IO failure)|` +
				`XFS \((?P<device>[\w-]+)\): (?:metadata I/O|log I/O|writeback) error|XFS \((?P<device>[\w-]+)\): xfs_log_force: error|` +
				`\((?P<device>[\w-]+)\): I/O error while writing superblock|JBD2: .{0,60}(?:journal superblock for|flushing file data on) (?P<device>[\w-]+?)-8\b`,
			Without:    `dev loop\d+, sector`, // as when a snap is refreshed
			Summary:    "{device} gives I/O errors, after which the kernel stops writes to its filesystem",
			Confidence: finding.Possible,
			Refine:     trace.NotTheNodesDisk,
		},
		{
			// The kubelet changes owners only on a volume that was mounted for writing.
			Pattern:    `(?:applyFSGroup|chown|chmod) failed.*/volumes/(?P<plugin>[\w.-]+~[\w.-]+)/.*read-only file system`,
			Summary:    turnedReadOnly,
			Confidence: finding.Possible,
			Refine:     func(_ *check.Pass, c *check.Match) bool { return !wording.InMemory(c) },
		},
		{
			Pattern:    `/dev/\S+ (?:on )?\S+ (?:type )?(?:ext[34]|xfs|btrfs) \(?ro,`,
			With:       `pvc-|kubernetes\.io~csi`,
			Summary:    turnedReadOnly,
			Confidence: finding.Possible,
			Refine:     func(s *check.Pass, _ *check.Match) bool { return len(s.ContextLines(writeRefusedLine)) > 0 },
		},
		besideAStore(`{{readOnlyError}}`, "a database cannot write, because its filesystem is read-only"),
		{ContextOnly: writeRefusedLine, Pattern: `read-only file ?system`},
	},
	Mount: func(s *check.Pass, m *snapshot.Mount) check.Result {
		// Ephemeral volumes, and subPaths of them, are on the node's own disk.
		if !m.Stopped() && (!m.WentReadOnly || m.Broken()) || m.Ephemeral() || m.Role == kubelet.SubPath {
			return check.Result{}
		}
		found := trace.AboutMount(s, m, "was mounted for writing, and its filesystem is now read-only")
		found.Summary = turnedReadOnly
		switch m.Fault {
		case snapshot.Aborted:
			found.Evidence[0] = trace.CiteMount(m, "refuses writes: "+m.Error)
		case snapshot.ShutDown:
			found.Evidence[0] = trace.CiteMount(m, "is listed as mounted, and answers with: "+m.Error)
			found.Summary = "the filesystem of {volume} has shut down, and fails every read and write"
			found.Why = "When its disk fails a write, or it finds damage, a filesystem shuts down to keep the damage from spreading. " +
				"The pod may still show Running. The disk's return does not help until the volume is unmounted."
		default:
		}
		planning.Restage(s, m, &found)
		return check.Found(found)
	},
}

// stoppedByItsDisk leaves to corrupt-filesystem an XFS that shut down because it found damage.
func stoppedByItsDisk(s *check.Pass, c *check.Match) bool {
	return trace.NotTheNodesDisk(s, c) && len(s.ContextLinesWith(xfsDamageLine, "device", c.Fields["device"])) == 0
}
