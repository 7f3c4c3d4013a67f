package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/causeid"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/lint/autofix"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// advise gives each finding its patch, and says who manages its objects.
func (in *liveInput) advise(findings []finding.Finding, strategy autofix.Strategy, settings check.Settings) {
	// badRollouts has, by workload, the rule that its next rollout would break.
	badRollouts, terminating := map[snapshot.Ref]string{}, in.terminatingVolumes()
	for _, f := range findings {
		if f.Cause == causeid.RolloutDeadlock || f.Cause == causeid.RolloutOverlap {
			badRollouts[f.Subject] = f.Cause
		}
	}
	for i := range findings {
		f := &findings[i]
		var source string
		f.ManagedBy, source = managerOf(in.objects[f.Subject].Applied)
		for j, place := range f.Reaches {
			f.Reaches[j].ManagedBy, _ = managerOf(in.objects[place.Object].Applied)
		}
		lasting := finding.Advice{Text: safetext.Line("For a change to last, make it in " + source + ".")}
		// The patch takes the place of any other command.
		f.Advice = append(slices.DeleteFunc(f.Advice, func(a finding.Advice) bool { return a.Commands != nil }),
			lasting)

		// The line may be another object's, as where a Rollout takes its pod template from a Deployment.
		target := in.objects[in.byFile[f.Location.File]]
		patch, err := patchFor(f, target, strategy)
		switch volume, atRisk := terminating[f.Subject.Namespace]; {
		case atRisk:
			f.First = &finding.Advice{
				Text: fmt.Sprintf("%s is being deleted, and its data may go as soon as a pod in this namespace stops. "+
					"There is no patch until it has gone, or you have rescued it:", volume.Arg()),
				Commands: []string{settings.CommandLine(finding.Unmoor(planning.InNamespace(volume, "rescue",
					volume.Arg())...))},
			}
		case err != nil:
			f.Obstacle = "There is no patch: " + err.Error() + "."
		case patch != nil:
			f.Fix = settings.CommandLine(finding.Kubectl(
				planning.InNamespace(target.Ref, "patch", target.Arg(), "--type", patch.Type, "-p", patch.Body)...))
			f.Advice = slices.Insert(f.Advice, 0, finding.Advice{Text: patch.Effect})
			if rule := badRollouts[f.Subject]; rule != "" && patch.RollsOut {
				f.First = &finding.Advice{Text: "This patch starts a rollout, so fix " + rule + " before it."}
			}
		}
	}
}

func patchFor(f *finding.Finding, target liveObject, strategy autofix.Strategy) (*finding.Patch, error) {
	if f.SuggestedFix == nil {
		return f.Patch, nil
	}
	body, err := autofix.MergePatch(target.file, f.SuggestedFix, strategy)
	return finding.StrategyPatch(string(body)), err
}

// terminatingVolumes returns, by namespace, a PVC or PV that is being deleted. Any patch may stop a pod, and the pod
// that holds such a PVC may be of an old revision, whose volumes the workload no longer names.
func (in *liveInput) terminatingVolumes() map[string]snapshot.Ref {
	byNamespace := map[string]snapshot.Ref{}
	for _, pvc := range in.Manifests.PVCs {
		for _, volume := range []snapshot.Ref{{Kind: snapshot.KindPV, Name: pvc.PV}, pvc.Ref} {
			if o := in.objects[volume]; o.Deleting() {
				byNamespace[pvc.Namespace] = volume
			}
		}
	}
	return byNamespace
}

// managerOf names what applies an object, and where that takes the object from. An operator comes first, since it
// copies the labels of its resource, and a GitOps tool before the Helm release that it makes.
func managerOf(o object.Applied) (manager, source string) {
	switch m := o.Managers; {
	case o.Owner.Kind == snapshot.KindNode:
		manager, source = "the kubelet of node "+o.Owner.Name, "the static pod's file on that node"
	case o.Owner.Name != "":
		owner := string(o.Owner.Kind) + " " + o.Owner.Name
		manager, source = "the operator of "+owner, owner+", since its operator may undo a patch"
	case m.FluxRelease != "" && m.ArgoApp == "":
		manager = m.GitOps()
		source = "the values or postRenderers of HelmRelease " + m.FluxRelease + ", since an upgrade may undo a patch"
	case m.GitOps() != "":
		manager, source = m.GitOps(), "the repository that "+m.GitOps()+" applies, since a sync may undo a patch"
	case m.HelmRelease != "":
		manager = "Helm (release " + m.HelmRelease + ")"
		source = "the chart or values of release " + m.HelmRelease + ", since an upgrade may undo a patch"
	case strings.HasPrefix(o.Writer, "kubectl"):
		manager, source = "kubectl", "the manifest that kubectl was given, since the next apply may undo a patch"
	case o.Writer != "":
		manager, source = "field manager "+o.Writer, "whatever "+o.Writer+" applies"
	default:
		manager, source = "no known tool", "the manifest that the object came from"
	}
	return safetext.Line(manager), source
}
