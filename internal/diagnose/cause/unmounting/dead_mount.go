package unmounting

import (
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/mount"
)

const (
	mountIsDead = "the mount of {volume} is dead: it is still listed, and every call on it fails"
	// mountPointExists is how a caller fails that took a mount point which it could not stat for absent.
	mountPointExists = `(?:mkdir|create directory) [^:]*(?:/globalmount(?:/[^\s/]+)?|/volumes/[\w.-]+~[\w.-]+/[^\s/]+(?:/mount)?|/mounts/[^\s/]+)['"]?: file exists|` +
		`creating mount source path .*mkdir \S+ file exists`
)

var recreatePods = finding.Advice{
	Text: "Delete each pod that uses the volume on that node, so that it is mounted afresh. Restarting a container reuses the dead mount. " +
		planning.GoesWithADeletedPod,
	Commands: []string{"kubectl -n {namespace} delete pod {pod}"},
}

var deadMount = &check.Cause{
	ID:         "dead-mount",
	StopsDrain: true,
	Advice: []finding.Advice{
		recreatePods,
		{Text: "If the pod does not go, or the next one fails too, find the dead mounts on the node:", Commands: []string{trace.ScanCommand}},
	},
	SupersedesOnNode: []string{causeid.AttachedElsewhere},
	Signatures:       deadMountSignatures(),
	Mount: func(s *check.Pass, m *snapshot.Mount) check.Result {
		if m.Fault == snapshot.Erroring {
			return check.Found(givesErrors(s, m))
		} else if m.Health != mount.Dead || m.Stopped() {
			return check.Result{}
		}
		found := trace.AboutMount(s, m, strings.TrimSuffix("has lost its connection or its device: "+m.Error, ": "))
		found.Summary = mountIsDead
		if m.Fault == snapshot.StaleHandle {
			found.Evidence[0] = trace.CiteMount(m, "answers with: "+m.Error)
			found.Summary = "the mount of {volume} is stale: its server no longer knows the directory that was mounted"
			found.MayClear = "the same export returns"
			found.Why = "The directory or its export was deleted, replaced or restored on the server. It clears if the same " +
				"export returns. If the directory was made anew, only a new mount reaches it. If it is gone, restore it first."
			found.Prevent = []finding.Advice{{Text: "Stop a volume's pods before you replace its directory on the server."}}
		}
		found.Advice = []finding.Advice{recreatePods, {
			Text:     "Once the pod has stopped, if its driver cannot unmount it:",
			Commands: []string{"sudo unmoor unmount {path}"},
		}}
		if !planning.Restage(s, m, &found) {
			planForDead(s, m, &found)
		}
		if found.Obstacle != "" { // what keeps unmoor from deleting the pod holds for a person too
			found.Advice[0] = finding.Advice{Text: "A new pod gets a new mount, but first deal with the note above."}
		}
		found.Advice = append(found.Advice, planning.CacheAdvice(m)...)
		return check.Found(found)
	},
}

// givesErrors has no plan: the mount may recover with its server, and a new one would fail until then.
func givesErrors(s *check.Pass, m *snapshot.Mount) check.Match {
	found := trace.AboutMount(s, m, "answers with: "+m.Error)
	found.Confidence, found.MayClear = finding.Likely, "the server accepts this node again"
	found.Summary = "calls on the mount of {volume} fail: " + m.Error
	found.Why = "Its server cannot be reached or refuses this node, or the kernel has given up on the server. " +
		"Some mounts recover when the server does. The others fail until the volume is mounted again."
	found.Prevent = []finding.Advice{{Text: "Read the server's log and the node's to learn why it failed."}}
	found.Advice = slices.Concat([]finding.Advice{
		{Text: "Check that the server is up, and that it accepts this node and its credentials."},
		{Text: "The errors may go on after that. " + recreatePods.Text, Commands: recreatePods.Commands},
	}, planning.CacheAdvice(m))
	return found
}

func deadMountSignatures() []check.Signature {
	dead := check.Signature{
		Pattern: wording.AnyOf(wording.Disconnected, wording.MountPointFails, mountPointExists, `corrupted mount (?:point )?detected|detected corrupted mount`),
		Summary: mountIsDead,
	}
	signatures := slices.Concat(
		wording.Inside([]wording.Wrapper{wording.WhileMounting, wording.WhileUnmounting}, dead),
		wording.Inside([]wording.Wrapper{wording.WhileUnmounting}, check.Signature{
			Pattern:    `input/output error|host is down`,
			Without:    wording.NotStorage,
			Summary:    mountIsDead,
			Confidence: finding.Possible,
		}),
	)
	// A socket says "not connected" too, and Gluster does of a server that it never reached.
	dead.Without = wording.AnyOf(wording.KubeletMountWords, wording.UnmountWords, `getpeername|shutdown|setsockopt|\b(?:read|write|dial) (?:tcp|udp|unix)|socket(?:\.| ["/])|volfile|remote-host`,
		`\b(?:accept4?|recv|send)\(|Errno 10[37]\] [a-z ]+(?:$|[^a-z :])`)
	dead.With = `volume|mount|fuse\b|\bnfs|pvc-|file|director|\bopen|\bl?stat|mkdir|cannot access|\W/\w`
	return append(signatures, dead, check.Signature{
		Pattern: `\bd\?{9} (?:\? ){4,5}(?:globalmount|mount|pvc-)`,
		Summary: mountIsDead,
	}, check.Signature{
		Pattern:    `\b(?:ls|df|stat|cd): (?:cannot \w+ |can't \w+ |reading directory )?\S+ (?:input/output error|I/O error|host is down)`,
		Without:    wording.AnyOf(wording.MountPointFails, `/proc/|/sys/|/var/lib/(?:docker|containerd)`),
		Summary:    "a directory cannot be read, most likely because the mount behind it is dead",
		Confidence: finding.Possible,
	}, check.Signature{
		Pattern:    `ceph: mds\d+ (?:reconnect denied|rejected session)`,
		Summary:    "CephFS has evicted this client, so its mounts fail until they are made again",
		Confidence: finding.Possible,
	})
}
