package step

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CheckPVC refuses unless the API server would admit the PVC that a later step creates.
type CheckPVC struct{ Rescued }

// Spec implements [Step].
func (s CheckPVC) Spec() Spec { return s.spec("check-pvc", readsPV, createsPVC).checking() }

// Verify implements [Verifier].
func (s CheckPVC) Verify(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	return Result{}, e.Retry(ctx, func(ctx context.Context) error {
		pv, err := e.Client.CoreV1().PersistentVolumes().Get(ctx, s.PV.Name, metav1.GetOptions{})
		if err != nil {
			return Rejected(err)
		}
		if err := e.savePVC(ctx, pv); err != nil {
			return err
		}
		if err := validation.ValidateAnnotationsSize(pv.Annotations); err != nil {
			return Refuse("PVC %s cannot be saved on its PV: %v", s.PVC.Ref, err)
		}
		err = e.createPVC(ctx, pv, s.PVC.Ref, metav1.DryRunAll)
		// The old PVC still has the name, and still counts against a quota.
		if apierrors.IsAlreadyExists(err) || isOverQuota(err) && e.withinQuotas(ctx, s.PVC.Namespace) {
			return nil
		}
		return err
	})
}

// withinQuotas reports whether a PVC could take the place of another like it. It is false if that is not known.
func (e *Env) withinQuotas(ctx context.Context, namespace string) bool {
	quotas, err := e.Client.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false
	}
	for _, quota := range quotas.Items {
		for name, hard := range quota.Status.Hard {
			ofPVCs := strings.HasSuffix(string(name), "requests.storage") || strings.HasSuffix(string(name), "persistentvolumeclaims")
			if ofPVCs && hard.Cmp(quota.Status.Used[name]) < 0 {
				return false
			}
		}
	}
	return true
}
