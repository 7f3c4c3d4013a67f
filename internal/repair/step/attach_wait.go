package step

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	// readInterval is between two readings of a waiting pod's chain.
	readInterval = time.Second
	// othersPerRead is how many of the plan's other PVCs are read each time, so that their disks move side by side.
	othersPerRead = 3
	// controllersTurn is how long the attach/detach controller is given to report an attach itself.
	controllersTurn = 2 * time.Second
)

// An AttachWait accompanies one wait for disks to move. It names who is being waited for, prompts the attacher, and
// runs [ReportAttached]. All of that only saves time, so none of it fails the wait.
type AttachWait struct {
	e       *Env
	attempt Attempt
	// others are the plan's PVCs that may still be waiting, in the order in which they are read.
	others []snapshot.Ref

	current finding.Waiting
	// moved is when a volume last made progress, and read is when a pod's chain was last read.
	moved, read time.Time
	// prompts and reportDue are by the VolumeAttachment's UID, and freed by the PV's name.
	prompts   map[string]*wait.Prompts
	reportDue map[string]time.Time
	freed     map[string]bool
	// mayNotPrompt is true once the API server has rejected a prompt, and explained once one has been withheld.
	mayNotPrompt, explained bool
}

// NewAttachWait returns an AttachWait for a step of the attempt's plan.
func (e *Env) NewAttachWait(attempt Attempt) *AttachWait {
	return &AttachWait{
		e: e, attempt: attempt, others: slices.Clone(attempt.AwaitedPVCs),
		prompts: map[string]*wait.Prompts{}, reportDue: map[string]time.Time{}, freed: map[string]bool{},
	}
}

// Until is [Env.Until]. Under [Env.Patient] it outlasts the limit while a volume is making progress.
func (w *AttachWait) Until(
	ctx context.Context, limit time.Duration, pending func(context.Context) (string, error),
) error {
	// A driver that hangs for good looks like one that is slow.
	const mostLimits, toStart = 3, 30 * time.Second
	start := time.Now()
	return w.e.untilLimit(ctx, func() time.Duration {
		if !w.e.Patient || w.moved.IsZero() {
			return limit
		}
		return min(max(limit, w.moved.Sub(start)+wait.LongestBackOff+toStart), mostLimits*limit)
	}, pending)
}

// note takes a cloud at work for progress, and so the passing of a volume from one party to another.
func (w *AttachWait) note(now finding.Waiting) string {
	if now.On == finding.OnCloud || now.On == finding.OnDriver || now.On != w.current.On && w.current.On != "" {
		w.moved = time.Now()
	}
	w.current = now
	return now.String()
}

// forAttachment prompts the attacher if that is due, and returns what the attach or detach is waiting for.
// The caller answers for the safety of the driver's call.
func (w *AttachWait) forAttachment(ctx context.Context, a *storagev1.VolumeAttachment) string {
	w.prompt(ctx, a)
	return w.note(wait.OfAttachment(factsOf(a), w.e.Now()))
}

// ForAttachmentNamed reads the VolumeAttachment first, and returns nothing if that fails.
func (w *AttachWait) ForAttachmentNamed(ctx context.Context, name string) string {
	a, err := w.e.Client.StorageV1().VolumeAttachments().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return w.forAttachment(ctx, a)
}

func (w *AttachWait) promptsOf(a *snapshot.VolumeAttachment) *wait.Prompts {
	if w.prompts[a.UID] == nil {
		w.prompts[a.UID] = &wait.Prompts{}
	}
	return w.prompts[a.UID]
}

func (w *AttachWait) isDue(a *snapshot.VolumeAttachment) bool {
	return !w.mayNotPrompt && w.promptsOf(a).Due(a, w.e.Now())
}

func (w *AttachWait) prompt(ctx context.Context, a *storagev1.VolumeAttachment) {
	facts := factsOf(a)
	if !w.isDue(facts) {
		return
	}
	// After any other error the prompt is still due at the next poll.
	if err := w.e.nudge(ctx, a); err == nil {
		w.promptsOf(facts).Add(facts, w.e.Now())
	} else if w.mayNotPrompt = IsRefusal(err); w.mayNotPrompt {
		w.e.Progress("cannot cut the attacher's back-off short, so this may take longer: " + err.Error())
	}
}

// forPod does what it can for a pod that is not Ready, and returns what its volumes wait for, if anything.
func (w *AttachWait) forPod(ctx context.Context, pod *corev1.Pod) string {
	if w.e.Read == nil || pod.Spec.NodeName == "" || hasCondition(pod, corev1.PodReadyToStartContainers) ||
		pod.Status.Phase != corev1.PodPending {
		return w.note(finding.Waiting{})
	}
	if time.Since(w.read) < readInterval {
		return w.current.String()
	}
	w.read = time.Now()
	pass, err := w.e.Read(ctx, snapshot.Ref{Kind: snapshot.KindPod, Namespace: pod.Namespace, Name: pod.Name})
	if err != nil || pass.Pods.Get(pod.Namespace, pod.Name) == nil {
		return w.note(finding.Waiting{})
	}
	facts := pass.Pods.Get(pod.Namespace, pod.Name)
	words := w.note(wait.OfPod(pass.View, facts))
	for _, pv := range wait.PVsOf(pass.View, facts) {
		w.hasten(ctx, pass, pv)
	}
	w.hastenOthers(ctx, pass)
	return words
}

// hastenOthers takes the next few PVCs in turn. One whose pods have their volume is not read again.
func (w *AttachWait) hastenOthers(ctx context.Context, seen *check.Pass) {
	for range min(othersPerRead, len(w.others)) {
		ref := w.others[0]
		if w.others = w.others[1:]; seen.PVCs.Get(ref.Namespace, ref.Name) != nil {
			w.others = append(w.others, ref)
			continue
		}
		pass, err := w.e.Read(ctx, ref)
		if err != nil {
			continue // it has a wait of its own to come
		}
		if users := pass.UsersOfPVC(ref); len(users) == 0 || slices.ContainsFunc(users, func(pod *snapshot.Pod) bool {
			return pod.Starting() || pod.Deleting()
		}) {
			w.others = append(w.others, ref)
		}
		if pvc := pass.PVCs.Get(ref.Namespace, ref.Name); pvc != nil && pass.PVs.Get("", pvc.PV) != nil {
			w.hasten(ctx, pass, pass.PVs.Get("", pvc.PV))
		}
	}
}

func (w *AttachWait) hasten(ctx context.Context, pass *check.Pass, pv *snapshot.PV) {
	for _, a := range pass.AttachmentsOf(pv.Name) {
		// Only a disk that was attached there is known to be on no other machine afterwards.
		w.freed[pv.Name] = w.freed[pv.Name] || a.Deleting() && a.Attached
		switch free := w.freed[pv.Name] || slices.Contains(pass.Released, a.Node); {
		case !w.isDue(a):
		case wait.MayPrompt(pass.View, pv, a, free):
			current, err := w.e.Client.StorageV1().VolumeAttachments().Get(ctx, a.Name, metav1.GetOptions{})
			if err == nil && string(current.UID) == a.UID {
				w.prompt(ctx, current)
			}
		case len(pass.AttachmentsOf(pv.Name)) == 1 && !w.explained:
			w.explained = true
			w.e.Progress(fmt.Sprintf("leaving the attach of PV %s to the attacher, since it may take the disk from "+
				"another machine. If no machine uses the disk, --released %s has it tried at once", pv.Name, a.Node))
		}
		if w.attempt.Run != nil && wait.WhyNotReport(pass.View, a) == "" {
			w.report(ctx, pass, pv, a)
		}
	}
}

// report tries again after a success, since any write of the controller's to that Node takes the entry out.
func (w *AttachWait) report(ctx context.Context, pass *check.Pass, pv *snapshot.PV, a *snapshot.VolumeAttachment) {
	if due, seen := w.reportDue[a.UID]; !seen {
		w.reportDue[a.UID] = time.Now().Add(controllersTurn)
	} else if time.Now().After(due) && !w.attempt.Run(ctx, NewReportAttached(pass.Nodes.Get("", a.Node), pv, a)) {
		w.reportDue[a.UID] = time.Now().Add(wait.LongestBackOff)
	}
}
