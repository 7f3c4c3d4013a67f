package step

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

var listsBudgets = Need("policy", "poddisruptionbudgets", "list")

// WithinBudgets refuses if stopping these pods together would break a PodDisruptionBudget.
func (e *Env) WithinBudgets(ctx context.Context, pods []corev1.Pod) error {
	byNamespace := map[string][]corev1.Pod{}
	for _, pod := range pods {
		byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		if err := e.withinBudgetsOfNamespace(ctx, byNamespace[namespace]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) withinBudgetsOfNamespace(ctx context.Context, pods []corev1.Pod) error {
	budgets, err := e.Client.PolicyV1().PodDisruptionBudgets(pods[0].Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Rejected(err)
	}
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			return Refuse("PodDisruptionBudget %s cannot be understood: %v", budget.Name, err)
		}
		var serving int32
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil && isReady(&pod) && selector.Matches(labels.Set(pod.Labels)) {
				serving++
			}
		}
		allowed := budget.Status.DisruptionsAllowed
		if budget.Status.ObservedGeneration < budget.Generation {
			allowed = 0 // as for an eviction
		}
		if serving > allowed {
			return Refuse("PodDisruptionBudget %s lets %d of its pods stop now, and this would stop %d. The volume is not "+
				"released while any of them runs, so that budget has to be relaxed for the repair", budget.Name, allowed,
				serving)
		}
	}
	return nil
}
