package step

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// pvFinalizers wait for a PV to lose its PVC, and for its disk to be deleted.
// The attacher's is not among them: the PV stays until its disk is detached.
var pvFinalizers = []string{
	"kubernetes.io/pv-protection", "kubernetes.io/pv-controller", "external-provisioner.volume.kubernetes.io/finalizer",
}

// ForeignFinalizers returns those that would keep a deleted PV or PVC after a rescue has let it go.
func ForeignFinalizers(object *snapshot.Meta) []string {
	return slices.DeleteFunc(slices.Clone(object.Finalizers), func(finalizer string) bool {
		return finalizer == pvcProtection || slices.Contains(pvFinalizers, finalizer) ||
			strings.HasPrefix(finalizer, snapshot.AttacherFinalizer)
	})
}

// ReleasePV lets a Terminating PV go, once it is retained and backed up, and its pods have stopped.
type ReleasePV struct{ Rescued }

// Spec implements [Step].
func (s ReleasePV) Spec() Spec {
	return s.spec("release-pv", patchesPV).saying("letting the Terminating "+s.PV.Arg()+" go", "PVReleased")
}

// Done implements [Change].
func (s ReleasePV) Done(pass *check.Pass) bool {
	pv, _ := s.in(pass)
	return pv == nil || !pv.Deleting()
}

// Act implements [Change].
func (s ReleasePV) Act(ctx context.Context, e *Env, attempt Attempt) (Result, error) {
	pv, err := s.retainedPV(ctx, e, attempt)
	if err != nil {
		return Result{}, err
	}
	return removeFinalizers(ctx, e.Client.CoreV1().PersistentVolumes().Patch, pv, pvFinalizers...)
}

// Verify implements [Verifier].
func (s ReleasePV) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.Until(ctx, e.LongTimeout(), func(ctx context.Context) (string, error) {
		pv, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, s.PV.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && pv.DeletionTimestamp == nil {
			return "", nil
		}
		return "the disk of PV " + s.PV.Name + " has yet to be detached", err
	})
}
