package trace

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// DeletesAgain says when the tools that manage a PVC will delete it again, and what prevents that. It leaves out the
// guards that the PVC has.
//
// The notes have no commands: a guard belongs in Git or in the chart, since Helm's uninstall reads only the release,
// and a PVC that is applied again loses what was added by hand.
func DeletesAgain(claim *snapshot.PVC) (notes []finding.Advice) {
	pvc, m := claim.Ref, claim.Managers
	note := func(format string, args ...any) {
		notes = append(notes, finding.Advice{Text: safetext.Line(fmt.Sprintf(format, args...))})
	}
	switch tool := m.GitOps(); {
	case m.ArgoApp != "":
		if when, guards := argoDeletes(m); len(guards) > 0 {
			note("%s deletes PVC %s again when %s. To prevent that, add %s to the PVC's annotation %s, in Git.",
				tool, pvc, strings.Join(when, ", or when "), strings.Join(guards, ","), argoOptions)
		}
		if m.ArgoByLabel && m.ArgoPrunes() {
			note("If PVC %s comes from a StatefulSet, take the label argocd.argoproj.io/instance out of its "+
				"volumeClaimTemplates and off the PVC. Argo CD prunes what has that label and is not in Git.", pvc)
		}
		if m.ArgoForces() {
			note("With the sync option Force=true, a sync may delete PVC %s and create it again, empty. "+
				"Take that out of its annotation %s, in Git.", pvc, argoOptions)
		}
	case m.FluxRelease != "":
		if !m.HelmKeeps {
			note("%s deletes PVC %s again when the chart no longer has it, when the HelmRelease is deleted, or "+
				"when it uninstalls a release that failed. %s", tool, pvc, helmGuard)
		}
	case m.FluxKustomization != "":
		if !m.FluxKeeps {
			note("%s deletes PVC %s again, if it prunes, when Git no longer has the PVC or the Kustomization is "+
				"deleted. To prevent that, give the PVC the annotation kustomize.toolkit.fluxcd.io/prune: disabled, in "+
				"Git, and leave the Kustomization's spec.force off.", tool, pvc)
		}
		if m.FluxForces {
			note("With kustomize.toolkit.fluxcd.io/force: enabled, Flux deletes PVC %s and creates it again, "+
				"empty, when Git differs in a field that cannot change. Take that off the PVC, in Git.", pvc)
		}
	case m.HelmRelease != "":
		if !m.HelmKeeps {
			note("Helm deletes PVC %s again when release %s is uninstalled, or upgraded to a chart without "+
				"the PVC. %s", pvc, m.HelmRelease, helmGuard)
		}
	case m.ConfigSync:
		note("%s may delete PVC %s again unless its repository has the PVC.", tool, pvc)
	case m.Instance != "":
		if _, guards := argoDeletes(m); len(guards) > 0 {
			note("If Argo CD has an application %s, it may prune PVC %s for its label app.kubernetes.io/instance. "+
				"To prevent that, add %s to the PVC's annotation %s.",
				m.Instance, pvc, strings.Join(guards, ","), argoOptions)
		}
	}
	return notes
}

const (
	argoOptions = "argocd.argoproj.io/sync-options"
	helmGuard   = "To prevent that, give the PVC the annotation helm.sh/resource-policy: keep, in the chart."
)

// argoDeletes returns the occasions on which Argo CD deletes an object, and the sync option that prevents each.
func argoDeletes(m snapshot.Managers) (when, guards []string) {
	if m.ArgoPrunes() {
		when, guards = append(when, "a sync prunes and Git no longer has the PVC"), append(guards, "Prune=false")
	}
	if m.ArgoDeletes() {
		when, guards = append(when, "the application is deleted"), append(guards, "Delete=false")
	}
	return when, guards
}
