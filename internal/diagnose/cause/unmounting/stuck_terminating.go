package unmounting

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	sandboxLine = "sandbox"

	whyTerminating = "A deleted pod stays until its containers have exited and each volume is unmounted. The kubelet sets no deadline " +
		"for that, and a failed unmount sends no event, so only the node can show the cause."
)

var stuckTerminating = &check.Cause{
	ID:         "stuck-terminating",
	StopsDrain: true,
	Signatures: []check.Signature{
		{
			Pattern:    `FailedKillPod.*KillContainer.*(?:DeadlineExceeded|context deadline exceeded)|tried to kill container, but did not receive an exit event`,
			Summary:    "{pod} cannot be killed. A process that waits on a hung mount does that, but nothing here proves why",
			Confidence: finding.Possible,
			Refine:     func(s *check.Pass, c *check.Match) bool { return usesPersistentVolume(s, c.About.Pod) },
		},
		{ContextOnly: sandboxLine, Pattern: `KillPodSandboxError|failed to (?:destroy|teardown|tear down) (?:network|pod)`, Without: `KillContainerError`},
	},
	Pod:    terminatingInState,
	PodRow: terminatingInText,
}

func terminatingInState(s *check.Pass, pod *snapshot.Pod) check.Result {
	if !pod.Deleting() || len(pod.Finalizers) > 0 || sandboxAtFault(s, pod.Ref) {
		return check.Result{}
	}
	if young, stuck := s.Stuck(pod.Deleted); !stuck {
		return young
	}
	found := check.Match{About: snapshot.About{Pod: pod.Ref, PodUID: pod.UID, Node: pod.Node}}
	found.Confidence = finding.Possible
	found.Summary = fmt.Sprintf("{pod} has been Terminating for %s past its grace period, and nothing here proves why", trace.Lasted(s, pod.Deleted))
	found.Evidence = []finding.Evidence{{
		Source: pod.Source,
		Text:   fmt.Sprintf("its grace period ended at %s, and it has no finalizer", pod.Deleted.UTC().Format(time.RFC3339)),
	}}
	if host := s.HostOf(pod.Node); s.Live && host != nil && len(host.Kubelets) > 0 && len(pod.Volumes) > 0 &&
		!slices.ContainsFunc(host.Mounts, func(m *snapshot.Mount) bool { return m.PodUID == pod.UID }) {
		planWait(*s, host, pod, &found)
		return check.Found(found)
	}
	var hints []snapshot.Quote
	for _, volume := range pod.Volumes {
		driver := volume.Driver
		if pvc := s.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil {
			driver = pvc.Provisioner
			if bound := s.PVs.Get("", pvc.PV); bound != nil {
				driver = bound.Driver
			}
		}
		hints = append(hints, snapshot.Quote{Source: pod.Source, Text: fmt.Sprintf("volume %s uses %s", volume.Name, driver)})
	}
	suspectFUSE(&found, append(fuseMountsOf(s, found.About), hints...))
	return check.Found(found)
}

// planWait is for a pod whose mounts are gone, as after a repair that was killed before it had seen the end.
func planWait(there check.Pass, host *snapshot.Host, pod *snapshot.Pod, c *check.Match) {
	there.Host = host
	c.Summary, c.Outlook = "{pod} has no mount left on {node}, and the kubelet has yet to finish with it", finding.Wait
	c.Evidence = append(c.Evidence, finding.Evidence{Source: "node/" + host.Name, Text: "no volume is mounted in the pod's directory"})
	c.Why = "The kubelet notices that a volume is unmounted only at its next try, which can be 2m2s away. If the pod stays longer, its log says why."
	plan := planning.AwaitGone(&there, trace.PodOnNodeOf(&there, pod.UID), "")
	for _, chain := range trace.ChainsOfPod(&there, pod) {
		plan = append(plan, planning.AwaitWorkload(&there, chain, pod)...)
	}
	planning.Offer(&there, c, pod.Ref, planning.Distinct(plan))
}

func terminatingInText(s *check.Pass, seen *snapshot.PodRow) check.Result {
	// Old releases print when the grace period ends, and not how long ago that was.
	undated := strings.Contains(seen.Quote.Text, "(expires ")
	if seen.Status != "Terminating" || seen.Overdue < s.StuckAfter && !undated || sandboxAtFault(s, seen.Pod) {
		return check.Result{}
	}
	found := check.Match{About: snapshot.About{Pod: seen.Pod, Node: seen.Node}}
	found.Confidence = finding.Possible
	found.Summary = "{pod} is stuck in Terminating, and nothing here proves why"
	if !undated {
		found.Summary = fmt.Sprintf("{pod} has been Terminating for %s, and nothing here proves why", duration.HumanDuration(seen.Overdue))
	}
	found.Evidence = check.Cite(seen.Quote, seen.NoEvents)
	suspectFUSE(&found, append(fuseMountsOf(s, found.About), seen.Details...))
	return check.Found(found)
}

// sandboxAtFault reports whether the pod is held up by its network, which is no volume trouble.
func sandboxAtFault(s *check.Pass, pod snapshot.Ref) bool {
	if pod.Name == "" {
		return len(s.ContextLines(sandboxLine)) > 0
	}
	return len(s.ContextLinesWith(sandboxLine, "pod", pod.Name))+len(s.ContextLinesWith(sandboxLine, "pod", "")) > 0
}

// usesPersistentVolume reports whether the pod is known to have a volume that could hang.
func usesPersistentVolume(s *check.Pass, ref snapshot.Ref) bool {
	if pod := s.Pods.Get(ref.Namespace, ref.Name); pod != nil {
		return pod.Deleting() && len(pod.Volumes) > 0
	}
	return slices.ContainsFunc(s.PodRowsOf(ref), func(seen *snapshot.PodRow) bool {
		return slices.ContainsFunc(seen.Details, func(line snapshot.Quote) bool { return strings.Contains(line.Text, "ClaimName:") })
	})
}

// fuseMountsOf quotes the FUSE mounts in a node's table that may be the pod's.
func fuseMountsOf(s *check.Pass, pod snapshot.About) []snapshot.Quote {
	var quotes []snapshot.Quote
	for _, host := range s.Hosts {
		for _, m := range host.Mounts {
			if m.PodUID != "" && strings.HasPrefix(m.Type, "fuse") && snapshot.Compatible(m.PodUID, pod.PodUID) && snapshot.Compatible(m.Pod.Name, pod.Pod.Name) {
				quotes = append(quotes, snapshot.Quote{Source: m.Origin, Text: trace.CiteMount(m, "is still mounted").Text})
			}
		}
	}
	return quotes
}

// fuseHint matches FUSE filesystems, and the labels and injectors that mount a bucket through one.
var fuseHint = regexp.MustCompile(`(?i)\bfuse\b|(?:gcs|blob|ceph-?)fuse|goofys|geesefs|s3fs|sshfs|juicefs|seaweedfs|glusterfs|alluxio|` +
	`rclone|boathouse|mountpoint-s3|(?:s3|blob)\.csi|csi-s3|(?:minio|s3|gcs|blob|bucket)[-_]?mount`)

func suspectFUSE(c *check.Match, lines []snapshot.Quote) {
	const enough = 3
	lines = slices.DeleteFunc(slices.Clone(lines), func(line snapshot.Quote) bool { return !fuseHint.MatchString(line.Text) })
	if len(lines) == 0 {
		return
	}
	c.Evidence = append(c.Evidence, check.Cite(lines[:min(len(lines), enough)]...)...)
	c.Summary += "; its FUSE mounts are the suspect"
	c.Why = whyTerminating + " This pod seems to use FUSE mounts (" + fuseHint.FindString(lines[0].Text) + "). When a FUSE daemon stops " +
		"answering, unmounting blocks for ever. That is a suspicion only: a scan of the node shows whether the mount answers."
}
