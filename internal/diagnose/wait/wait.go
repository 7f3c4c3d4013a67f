// Package wait says who a volume is waiting for, for how long, and which of those waits may be cut short.
// It does no I/O. docs/development/back-offs.md has the reasoning.
package wait

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	// LongestBackOff is the most that the kubelet, or the attach/detach controller, waits between two tries.
	LongestBackOff = 122 * time.Second
	// longestAttacherBackOff is the default of the attacher's --retry-interval-max.
	longestAttacherBackOff = 5 * time.Minute
	// callDeadline is the default of its --timeout.
	callDeadline = 15 * time.Second
	// statusInterval is how often a kubelet writes the volumes that it has in use.
	statusInterval = 10 * time.Second
	// checkInterval is how often the controller compares the disks that it takes for attached with their
	// VolumeAttachments.
	checkInterval = time.Minute
	// rounding allows for the API server's times, which have no fraction of a second.
	rounding = 2 * time.Second
)

// OfAttachment returns what an attach or a detach is waiting for. The zero value means that neither is under way.
func OfAttachment(a *snapshot.VolumeAttachment, now time.Time) finding.Waiting {
	if a.Attached && !a.Deleting() {
		return finding.Waiting{}
	}
	since, call := a.Created, fmt.Sprintf("attach PV %s to %s", a.PV, a.Node)
	if a.Deleting() {
		since, call = a.Deleted, fmt.Sprintf("detach PV %s from %s", a.PV, a.Node)
	}
	last, profile := a.LastError(), driver.Named(a.Driver)
	// An error's time has no fraction of a second.
	calling := a.Prompted.Truncate(time.Second).After(last.At)
	switch {
	case last.Message == "" && !a.Deleting() && !a.Detaches() && now.Sub(since) > callDeadline:
		return finding.Waiting{On: finding.OnAttacher, Text: fmt.Sprintf(
			"the attacher of driver %s has not begun to %s, and may not be running", a.Driver, call)}
	case profile.InOwnBackoff(last.Message):
		return within(finding.OnDriver, last.At.Add(profile.Habits.OwnBackoff.Longest).Sub(now),
			"driver "+a.Driver+" has a back-off of its own, and will "+call)
	case last.Message == "", stillRunning(last) && (calling || now.Sub(last.At) < callDeadline):
		return finding.Waiting{
			On: finding.OnCloud, Text: "the cloud is working to " + call, LastError: safetext.Message(last.Message),
		}
	}
	left := backOffLeft(since, last.At, now, longestAttacherBackOff)
	if !a.Prompted.IsZero() {
		left = last.At.Add(longestAttacherBackOff).Sub(now) // each prompt has doubled the back-off
	}
	waiting := within(finding.OnAttacher, left, "the attacher is backing off, and tries again to "+call)
	waiting.LastError = safetext.Message(last.Message)
	return waiting
}

// OfPod returns what keeps a starting pod from its volumes. The zero value means that this cannot be told,
// or that no wait will end it.
func OfPod(v *snapshot.View, pod *snapshot.Pod) finding.Waiting {
	if !pod.Starting() || pod.Node == "" || !v.Listed[snapshot.KindVolumeAttachment] {
		return finding.Waiting{}
	}
	node := v.Nodes.Get("", pod.Node)
	if node == nil || node.Lost() {
		return finding.Waiting{}
	}
	for _, pv := range PVsOf(v, pod) {
		if waiting, attached := beforeMount(v, pod, pv, node); !attached {
			return waiting
		}
	}
	// A failure that the kubelet has had time to retry, and has not repeated, is over.
	if failed := lastSaid(v, pod, mountFailed); v.Now.Sub(failed) <= failed.Sub(pod.Since)+rounding {
		return within(finding.OnKubelet, backOffLeft(pod.Since, failed, v.Now, LongestBackOff),
			fmt.Sprintf("the kubelet of %s is backing off, and tries again to mount the volumes of pod %s", node.Name,
				pod.Name))
	}
	return finding.Waiting{On: finding.OnKubelet, Text: fmt.Sprintf("the kubelet of %s is starting pod %s", node.Name,
		pod.Name)}
}

// PVsOf returns those of the pod's PVs that were seen.
func PVsOf(v *snapshot.View, pod *snapshot.Pod) (pvs []*snapshot.PV) {
	for _, volume := range pod.Volumes {
		if pvc := v.PVCs.Get(pod.Namespace, volume.PVC); pvc != nil && v.PVs.Get("", pvc.PV) != nil {
			pvs = append(pvs, v.PVs.Get("", pvc.PV))
		}
	}
	return pvs
}

// beforeMount follows a volume up to the point at which the kubelet may mount it.
func beforeMount(
	v *snapshot.View, pod *snapshot.Pod, pv *snapshot.PV, node *snapshot.Node,
) (waiting finding.Waiting, attached bool) {
	var own *snapshot.VolumeAttachment
	for _, a := range v.AttachmentsOf(pv.Name) {
		if a.Node == node.Name {
			own = a
		}
	}
	if own == nil || !own.Attached {
		if rivals := rivalsOf(v, pv, node.Name); len(rivals) > 0 {
			return ofRival(v, pv, rivals[0]), false
		}
	}
	switch csiDriver := v.CSIDrivers.Get("", pv.Driver); {
	case own == nil && Unnoticed(v, pod, pv):
		return within(finding.OnController, checkInterval, fmt.Sprintf(
			"PV %s has left its old node, but the attach/detach controller has yet to notice. It checks", pv.Name)), false
	case own == nil && (slices.Contains(node.InUse, pv.UniqueName()) || csiDriver != nil && csiDriver.Attaches):
		return finding.Waiting{On: finding.OnController, Text: fmt.Sprintf(
			"the attach/detach controller has yet to ask for the attach of PV %s to %s", pv.Name, node.Name)}, false
	case own == nil:
		return finding.Waiting{}, true
	case !own.Attached || own.Deleting():
		return OfAttachment(own, v.Now), false
	case pv.UniqueName() == "" || slices.Contains(node.Attached, pv.UniqueName()):
		return finding.Waiting{}, true
	}
	return within(finding.OnController, backOffLeft(own.Created, lastSaid(v, pod, attachFailed), v.Now, LongestBackOff),
		fmt.Sprintf("PV %s is attached to %s, but the attach/detach controller has yet to tell the kubelet. It looks again",
			pv.Name, node.Name)), false
}

// rivalsOf returns the VolumeAttachments that keep a volume from the node.
func rivalsOf(v *snapshot.View, pv *snapshot.PV, node string) []*snapshot.VolumeAttachment {
	return slices.DeleteFunc(slices.Clone(v.AttachmentsOf(pv.Name)), func(a *snapshot.VolumeAttachment) bool {
		return a.Node == node || !pv.Modes.OneNode()
	})
}

// ofRival returns what keeps a volume on the node that it has to leave.
func ofRival(v *snapshot.View, pv *snapshot.PV, a *snapshot.VolumeAttachment) finding.Waiting {
	node := v.Nodes.Get("", a.Node)
	stays := slices.ContainsFunc(usersOf(v, pv), func(pod *snapshot.Pod) bool {
		return pod.Node == a.Node && !pod.Deleting() && !pod.Finished()
	})
	switch {
	case a.Deleting():
		return OfAttachment(a, v.Now)
	case stays, a.Adopted, node == nil, node.Lost() && !node.OutOfService:
		return finding.Waiting{}
	case !node.OutOfService && slices.Contains(node.InUse, pv.UniqueName()):
		return finding.Waiting{On: finding.OnKubelet, Text: fmt.Sprintf(
			"the kubelet of %s has yet to unmount PV %s and report that, which it does every %s", a.Node, pv.Name,
			statusInterval)}
	}
	return finding.Waiting{On: finding.OnController, Text: fmt.Sprintf(
		"the attach/detach controller has yet to ask for the detach of PV %s from %s", pv.Name, a.Node)}
}

func usersOf(v *snapshot.View, pv *snapshot.PV) []*snapshot.Pod {
	if pvc := v.PVCOf(pv.Name); pvc != nil {
		return v.UsersOfPVC(pvc.Ref)
	}
	return nil
}

var (
	attachFailed = regexp.MustCompile(`AttachVolume\.Attach failed`)
	multiAttach  = regexp.MustCompile(`Multi-Attach error|Waiting for detach`)
	mountFailed  = regexp.MustCompile(`(?:Mount|Map)Volume\.\w+(?: initialization)? failed`)
)

// AttachHasFailed reports whether the pod's Events show that the controller has begun to back off.
func AttachHasFailed(v *snapshot.View, pod *snapshot.Pod) bool {
	return !lastSaid(v, pod, attachFailed).IsZero()
}

// Unnoticed reports whether the controller has denied the pod a volume for the sake of another node, though no node
// has a VolumeAttachment of it any more.
func Unnoticed(v *snapshot.View, pod *snapshot.Pod, pv *snapshot.PV) bool {
	return v.Listed[snapshot.KindVolumeAttachment] && pv.CSI && len(v.AttachmentsOf(pv.Name)) == 0 &&
		slices.ContainsFunc(v.MessagesAbout(pod.Ref), func(m *snapshot.Message) bool {
			return m.Volume == pv.Name && says(m, pod, multiAttach)
		})
}

func says(m *snapshot.Message, pod *snapshot.Pod, words *regexp.Regexp) bool {
	return len(m.Quotes) > 0 && words.MatchString(m.Quotes[0].Text) && snapshot.Compatible(m.PodUID, pod.UID)
}

// lastSaid returns when the pod last had an Event with those words, if ever.
func lastSaid(v *snapshot.View, pod *snapshot.Pod, words *regexp.Regexp) (last time.Time) {
	for _, m := range v.MessagesAbout(pod.Ref) {
		if says(m, pod, words) && m.Last.Time.After(last) {
			last = m.Last.Time
		}
	}
	return last
}

// backOffLeft bounds the time until the next try at something that began at since, and last failed at failed.
// Each wait is twice the last, and so is never much longer than all the earlier ones together.
func backOffLeft(since, failed, now time.Time, longest time.Duration) time.Duration {
	due := failed.Add(min(failed.Sub(since)+rounding, longest))
	if failed.IsZero() || !due.Add(rounding).After(now) {
		// A try has left no trace: Events are rate-limited.
		return min(now.Sub(since)+rounding, longest)
	}
	return due.Sub(now)
}

func within(on finding.Party, left time.Duration, text string) finding.Waiting {
	left = max(left.Round(time.Second), time.Second)
	return finding.Waiting{On: on, Text: text + " within " + left.String(), WithinSeconds: int(left.Seconds())}
}

// KubeletRetry is a clause that bounds the kubelet's next try at something which has failed since then.
// It is empty if that is too soon to be worth saying.
func KubeletRetry(since, now time.Time) string {
	const worthSaying = 10 * time.Second
	if left := backOffLeft(since, time.Time{}, now, LongestBackOff); left > worthSaying {
		return within(finding.OnKubelet, left, "; the kubelet retries").Text
	}
	return ""
}

var timeLeft = regexp.MustCompile(` within [0-9hms]+`)

// Same reports whether two descriptions of a wait differ only in the time that is left.
func Same(a, b string) bool {
	return timeLeft.ReplaceAllString(a, "") == timeLeft.ReplaceAllString(b, "")
}
