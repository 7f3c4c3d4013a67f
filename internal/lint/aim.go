package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/source/render"
)

const (
	inTheChart = "a chart renders it. Make the edit in the template, or set the strategy in the chart's values"
	asAPatch   = "Add the edit to the overlay as a patch, which lint --kustomize OVERLAY prints"
)

// aimFixes turns each fix of a built object into one of the object in its file. That edit is right only if it does
// the same to everything that is built from there, so the others get an obstacle.
func aimFixes(findings []finding.Finding, deployed *render.Result) {
	uses, fixes := map[string][]render.Object{}, map[string][]*finding.SuggestedFix{}
	for _, unit := range deployed.Units {
		for _, o := range unit.Objects {
			if o.Written != nil {
				uses[o.At.String()] = append(uses[o.At.String()], o)
			}
		}
	}
	for _, f := range findings {
		for _, fix := range f.SuggestedFixes() {
			fixes[fix.At.String()] = append(fixes[fix.At.String()], fix)
		}
	}
	for source, alike := range fixes {
		obstacle := obstacleAt(uses[source], alike, deployed)
		several := slices.ContainsFunc(alike, func(fix *finding.SuggestedFix) bool { return fix.MaxUnavailable != "1" })
		for _, fix := range alike {
			fix.Obstacle = cmp.Or(ownPatch(fix, uses[source]), obstacle)
			if uses[source] != nil {
				fix.At.Via = ""
			}
			if several {
				fix.MaxUnavailable = "100%"
			}
		}
	}
}

var strategy = []string{"spec", "strategy"}

// ownPatch names the patch that gives the deadlocked workload its strategy, if one does.
func ownPatch(fix *finding.SuggestedFix, uses []render.Object) string {
	for _, o := range uses {
		if patch, patched := o.PatchedAt(manifest.Keys(strategy...)); patched && o.At.Via == fix.At.Via {
			return fmt.Sprintf("the patch at %s sets its strategy. Make the edit there", patch)
		}
	}
	return ""
}

// obstacleAt says why the object of some fixes must not be edited, or nothing. uses are all that is built from it.
func obstacleAt(uses []render.Object, fixes []*finding.SuggestedFix, deployed *render.Result) string {
	at := fixes[0].At
	switch {
	case at.Via != "" && uses == nil, render.IsTemplate(at.File):
		return inTheChart
	case deployed.Unbuilt[at.File] != "":
		return fmt.Sprintf("%s may change its strategy, and was not built. Make the edit yourself, and build that",
			deployed.Unbuilt[at.File])
	case deployed.Unapplied != "":
		return fmt.Sprintf("%s patches a strategy, and was not followed. Make the edit yourself, and check that it suits",
			deployed.Unapplied)
	case slices.ContainsFunc(deployed.Others, func(f *manifest.File) bool { return f.Name == at.File }):
		return fmt.Sprintf("%s is not in the input, and other overlays may use it. %s", at.File, asAPatch)
	}
	for _, o := range uses {
		_, patched := o.PatchedAt(manifest.Keys(strategy...))
		if patched || !o.AsWritten(strategy...) || !o.AsWritten("kind") {
			return fmt.Sprintf("%s changes its strategy, and may not suit an edit of %s. %s", o.At.Via, at.File, asAPatch)
		}
		if !slices.ContainsFunc(fixes, func(fix *finding.SuggestedFix) bool { return fix.At.Via == o.At.Via }) {
			return fmt.Sprintf("%s uses %s too, and needs no outage. %s", o.At.Via, at.File, asAPatch)
		}
	}
	if len(fixes) < len(uses) {
		return fmt.Sprintf("other workloads are built from %s, and need no outage. %s", at.File, asAPatch)
	}
	return ""
}
