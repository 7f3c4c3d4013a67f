package unmounting

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/mount"
)

var reviveServer = finding.Advice{
	Text: "Best of all, bring the server or FUSE daemon back at the same address. Everything that waits then carries on, and nothing is lost.",
}

var findWaiters = finding.Advice{
	Text:     "On the node, find the mount and who waits on it. Unlike df, ls and lsof, this cannot hang:",
	Commands: []string{trace.ScanCommand},
}

const (
	serverBackLine   = "server is back"
	callTraceLine    = "call trace"
	storageFrameLine = "storage frame"

	// waitsForDisk holds those in which it waits for a disk, which may be the node's own.
	waitsForDisk = `io_schedule\w*|jbd2_\w+|xlog_\w+|xfs_(?:log_force|ail_push_all_sync|buf_iowait)\w*|generic_shutdown_super|wait_on_page_\w+|rbd_\w+_\w+`
)

var hungMount = &check.Cause{
	ID:         "hung-mount",
	StopsDrain: true,
	Advice: []finding.Advice{
		reviveServer,
		findWaiters,
	},
	SupersedesOnNode: []string{causeid.AttachedElsewhere},
	Signatures: slices.Concat([]check.Signature{
		{
			Pattern: `(?:nfs|lockd): server (?P<server>\S+) not responding`,
			Summary: "NFS server {server} does not answer, so its mounts hang",
			Refine:  serverStillSilent,
		},
		{ContextOnly: serverBackLine, Pattern: `nfs: server (?P<server>\S+) OK\b`},
		{
			Pattern:    `task (?P<task>\S+):\d+ blocked for more than \d+ seconds`,
			Summary:    "{task} has been blocked in the kernel for minutes, perhaps on a volume",
			Confidence: finding.Possible,
			Refine:     blockedOnStorage,
		},
		{
			Pattern:    `State: D \(disk sleep\)`,
			Summary:    "a process is blocked in the kernel, perhaps on a volume",
			Confidence: finding.Possible,
			Refine:     blockedOnStorage,
		},
		{ContextOnly: callTraceLine, Pattern: `\bschedule\+0x`},
		{ContextOnly: storageFrameLine, Pattern: `\b(?:` + waitsForDisk + `|{{waitsForServer}})\+0x`},
	}, wording.Inside([]wording.Wrapper{{Words: `\.TearDown(?:At)? failed|UnmountDevice failed`, Stage: check.Unmount}}, check.Signature{
		Pattern:    `DeadlineExceeded|context deadline exceeded`,
		Without:    `\.sock\b|dial unix`,
		Summary:    "the driver's unmount of {volume} did not return in two minutes, most likely because the mount is hung",
		Confidence: finding.Possible,
	})),
	Mount: doesNotAnswer,
	Host:  blockedAfterLazyUnmount,
}

func serverStillSilent(s *check.Pass, c *check.Match) bool {
	explainSilentServer(c)
	c.Advice = []finding.Advice{restoreServer, findWaiters}
	return !trace.FollowedBy(s, c, serverBackLine, "server")
}

// blockedOnStorage rejects a task whose call trace is there, and leads elsewhere.
func blockedOnStorage(s *check.Pass, _ *check.Match) bool {
	return len(s.ContextLines(callTraceLine)) == 0 || len(s.ContextLines(storageFrameLine)) > 0
}

func doesNotAnswer(s *check.Pass, m *snapshot.Mount) check.Result {
	if m.Health != mount.Hung {
		return check.Result{}
	}
	found := trace.AboutMount(s, m, "did not answer a probe in time")
	if m.Unanswered > 0 {
		found = trace.AboutMount(s, m, fmt.Sprintf("has requests that its daemon does not answer: %d", m.Unanswered))
		found.Confidence = finding.Likely // seen from outside, and not by a probe
	}
	found.Summary = "the mount of {volume} is hung: calls on it do not return"
	found.Advice = []finding.Advice{reviveServer, {
		Text: "Failing that, delete the pods that use it, and cut the connection. Writes that it has not stored are lost. " +
			"This refuses if anything outside the directory uses the connection:",
		Commands: []string{"sudo unmoor unmount {directory} --allow lossy"},
	}}
	if m.Server != "" {
		describeSilentServer(&found, m.Type, m.Server)
	}
	planForHung(s, m, &found)
	found.Advice = append(found.Advice, planning.CacheAdvice(m)...)
	return check.Found(found)
}

var restoreServer = finding.Advice{
	Text: "Best of all, bring the server back at the same address, or repair the network path to it. " +
		"Everything that waits then carries on, and nothing is lost.",
}

// describeSilentServer words a match for NFS or SMB, where there is no daemon and the wait may end by itself.
func describeSilentServer(c *check.Match, filesystem, server string) {
	protocol := "SMB"
	if (mount.Mount{Type: filesystem}).IsNFS() {
		protocol = "NFS"
	}
	c.Fields["server"] = server
	c.Summary = protocol + " server {server} does not answer, so calls on {volume} do not return"
	explainSilentServer(c)
	c.Advice[0] = restoreServer
	if protocol == "SMB" {
		c.Advice[1] = finding.Advice{
			Text: "No forced unmount frees an SMB mount. If the server will not return and a pod does not stop, " +
				"drain the node and reboot it. Writes that the server has not stored are lost.",
		}
	}
}

func explainSilentServer(c *check.Match) {
	c.MayClear = "the server returns"
	c.Why = "The kernel retries until the server answers, so this clears when the server returns. Until then, " +
		"whatever touches its mounts blocks, a pod with unwritten data cannot stop, and the kubelet waits " +
		"for its unmount with no event."
	c.Prevent = []finding.Advice{{Text: "Read the server's log, and check the network, to learn why it fell silent."}}
}
