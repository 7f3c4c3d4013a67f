package draining

import (
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

var blockedByBudget = &check.Cause{
	ID: "drain-blocked-by-pdb",
	BeforeDrain: func(s *check.Pass, drain *snapshot.Drain) (result check.Result) {
		for _, pod := range budgeted(s) {
			switch budgets := budgetsOf(drain, pod); {
			case len(budgets) > 1:
				result.Matches = append(result.Matches, overlapping(pod, budgets))
			case len(budgets) == 1 && !allows(budgets[0], pod):
				result.Matches = append(result.Matches, refused(drain, pod, budgets[0]))
			}
		}
		return result
	},
}

// budgeted returns the pods with volumes whose eviction the API server holds against their budgets.
func budgeted(s *check.Pass) []*snapshot.Pod {
	return slices.DeleteFunc(leaving(s), func(pod *snapshot.Pod) bool {
		return pod.Finished() || pod.Deleting() || pod.Phase == "Pending" || !hasStorage(pod)
	})
}

func budgetsOf(drain *snapshot.Drain, pod *snapshot.Pod) []*snapshot.Budget {
	return slices.DeleteFunc(drain.Budgets.All(), func(b *snapshot.Budget) bool {
		if b.Namespace != pod.Namespace {
			return true
		}
		selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Placement.Labels))
	})
}

// allows reports whether the API server would evict the pod now.
func allows(b *snapshot.Budget, pod *snapshot.Pod) bool {
	policy, status := b.Spec.UnhealthyPodEvictionPolicy, &b.Status
	undisrupted := status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0
	if !pod.Ready && (undisrupted || policy != nil && *policy == policyv1.AlwaysAllow) {
		return true
	}
	return !b.Stale() && status.DisruptionsAllowed > 0
}

// whyNever says why the budget would refuse even if all its pods were Ready. It is empty if it would not.
func whyNever(drain *snapshot.Drain, pod *snapshot.Pod, b *snapshot.Budget) string {
	// With a number for minAvailable, the status counts the pods that exist, and one may be about to be made again.
	expected := int(max(b.Status.ExpectedPods, drain.Replicas[pod.Owner]))
	scaled := func(value *intstr.IntOrString) int {
		n, _ := intstr.GetScaledValueFromIntOrPercent(value, max(expected, 1), true) // the API server validates it
		return n
	}
	allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
	switch spec := b.Spec; {
	case spec.MaxUnavailable != nil && scaled(spec.MaxUnavailable) == 0:
		return "its maxUnavailable is " + spec.MaxUnavailable.String()
	case b.Stale():
		return ""
	case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return "its controller cannot count the pods: " + safetext.Message(allowed.Message)
	case b.Status.ExpectedPods == 0 && (pod.Owner.Name == "" || spec.MinAvailable == nil && spec.MaxUnavailable == nil):
		return "it expects no pods, which happens without a number for minAvailable if they have no controller"
	case spec.MinAvailable != nil && expected > 0 && scaled(spec.MinAvailable) >= expected:
		return fmt.Sprintf("its minAvailable is %s, and the number of its pods is %d", spec.MinAvailable, expected)
	}
	return ""
}

func aboutBudget(pod *snapshot.Pod, b *snapshot.Budget) check.Match {
	found := check.Match{About: snapshot.About{Pod: pod.Ref, Node: pod.Node}, Fields: map[string]string{"pdb": b.Name}}
	found.Subject, found.Confidence = b.Ref, finding.Certain
	return found
}

func refused(drain *snapshot.Drain, pod *snapshot.Pod, b *snapshot.Budget) check.Match {
	found := aboutBudget(pod, b)
	if reason := whyNever(drain, pod, b); reason != "" {
		found.Key, found.Summary = "never "+b.String(), "PodDisruptionBudget {pdb} can never allow {pod} to be evicted"
		found.Evidence = []finding.Evidence{{Source: b.Source, Text: reason}}
		return found
	}
	state := fmt.Sprintf("it needs %d Ready pods, and has %d", b.Status.DesiredHealthy, b.Status.CurrentHealthy)
	if b.Stale() {
		state = "its controller has yet to see its latest change"
	}
	found.Key, found.Severity, found.Outlook = "now "+b.String(), finding.Warning, finding.Wait
	found.Summary = "PodDisruptionBudget {pdb} does not allow {pod} to be evicted for now"
	found.Evidence = []finding.Evidence{{Source: b.Source, Text: state}}
	found.MayClear = "its pods are Ready"
	found.Why = "The budget is used up until more of its pods are Ready. kubectl drain tries again every five seconds."
	found.Advice = []finding.Advice{{
		Text:     "If the drain keeps waiting, find the pod that is not Ready:",
		Commands: []string{"kubectl -n {namespace} get pods -o wide"},
	}}
	return found
}

func overlapping(pod *snapshot.Pod, budgets []*snapshot.Budget) check.Match {
	found := aboutBudget(pod, budgets[0])
	var names []string
	for _, b := range budgets {
		names, found.Related = append(names, b.Name), append(found.Related, b.Ref)
		found.Evidence = append(found.Evidence,
			finding.Evidence{Source: b.Source, Text: "the selector of " + b.Name + " matches pod " + pod.Name})
	}
	found.Key = pod.Namespace + "/" + strings.Join(names, " ")
	found.Summary = "{pod} can never be evicted, because it has several PodDisruptionBudgets: " + strings.Join(names, ", ")
	found.Why = "The API server refuses to evict a pod that more than one PodDisruptionBudget selects, " +
		"whatever they allow."
	found.Advice = []finding.Advice{{
		Text:     "Narrow their selectors, or delete all but one of them:",
		Commands: []string{"kubectl -n {namespace} get pdb -o wide"},
	}}
	return found
}
