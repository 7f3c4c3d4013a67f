package step

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// BindPVC has a PVC bound to the PV that is reserved for it, and verifies that from both sides.
type BindPVC struct{ Rescued }

// Spec implements [Step].
func (s BindPVC) Spec() Spec {
	return s.spec("bind-pvc", patchesPV, patchesPVC).saying("binding "+s.PVC.Arg()+" to "+s.PV.Arg(), "PVCBound")
}

// Done implements [Change].
func (s BindPVC) Done(pass *check.Pass) bool { return IsBound(s.in(pass)) }

// Act implements [Change].
func (s BindPVC) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	pvc, err := s.seenPVC(ctx, e, attempt)
	switch {
	case err != nil:
		return Result{}, err
	case pvc.Spec.VolumeName == "":
		// Without it, a PVC that asks for more than the PV has would get an empty disk.
		_, err := patchExactly(ctx, e.Client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Patch, pvc,
			[]operation{set("/spec/volumeName", pv.Name)})
		return wrote(err)
	case pvc.Status.Phase != corev1.ClaimPending && pvcUIDOf(pv) == "":
		// The PV controller binds a PVC that has been bound before only by its UID.
		return s.reserve(ctx, e, pv, pvc.UID)
	}
	return Result{}, nil
}

// Verify implements [Verifier].
func (s BindPVC) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	promptAt := time.Now().Add(time.Second)
	return Result{}, e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		pass, err := e.Read(ctx, s.PV.Ref)
		if err != nil {
			return "", err
		}
		switch pv, pvc := s.in(pass); {
		case IsBound(pv, pvc):
			return "", nil
		case pv == nil || pv.Deleting():
			return "", Refuse("PV %s has been deleted", s.PV.Name)
		case pvc == nil || pvc.Deleting():
			return "", Refuse("PVC %s has been deleted again", s.PVC.Ref)
		case time.Now().After(promptAt):
			promptAt = time.Now().Add(reminderInterval)
			return "PVC " + pvc.String() + " is " + pvc.Phase, s.prompt(ctx, e)
		default:
			return "PVC " + pvc.String() + " is " + pvc.Phase, nil
		}
	})
}

// prompt annotates the PVC, and takes that back. The PV controller looks at a PVC when it changes, or else every 15 s.
func (s BindPVC) prompt(ctx context.Context, e *Env) error {
	for _, value := range []string{strconv.Quote(e.Now().UTC().Format(time.RFC3339)), "null"} {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, snapshot.RetriedAnnotation, value)
		_, err := e.Client.CoreV1().PersistentVolumeClaims(s.PVC.Namespace).Patch(ctx, s.PVC.Name, types.MergePatchType, patch,
			metav1.PatchOptions{FieldManager: fieldManager})
		if err != nil {
			return err
		}
	}
	return nil
}
