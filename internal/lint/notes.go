package lint

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/lint/autofix"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	rollingTrade = "note: each upgrade now has a short outage. With maxSurge: 0 the new pod is made while the old " +
		"is still stopping, so on one node the two can overlap."
	recreateOffer = "note: --strategy recreate waits for the old pod to be gone. To use it, undo this edit first: " +
		"a fixed workload has no deadlock left to fix."
	noRecreate    = "note: an Argo Rollout has no Recreate, so it gets maxSurge: 0 with either --strategy."
	recreateTrade = "note: each upgrade now has a short outage. Server-side apply, which Helm 4 uses, rejects " +
		"Recreate for a Deployment that exists already, until it has been patched once:"
)

// noteOutcomes says what was done to each workload, and what that edit costs.
func (l *Linter) noteOutcomes(done string, outcomes []autofix.Outcome) {
	var couldRecreate, argo bool
	var commands []string
	for _, o := range outcomes {
		switch w := o.Workload; {
		case o.Refusal != nil:
			l.notef("%s: cannot fix %s %s: %v", o.At, w.Kind, w, o.Refusal)
		case o.Strategy == autofix.Rolling:
			l.notef("%s: %s %s %s: maxSurge: 0, maxUnavailable: %s", o.At, done, w.Kind, w, o.MaxUnavailable)
			argo = argo || w.Kind == snapshot.KindRollout
			couldRecreate = couldRecreate || w.Kind != snapshot.KindRollout
		default:
			l.notef("%s: %s %s %s: type: Recreate", o.At, done, w.Kind, w)
			if w.Kind == snapshot.KindDeployment {
				commands = append(commands, patchCommand(w))
			}
		}
	}
	if couldRecreate || argo {
		l.notef(rollingTrade)
	}
	if couldRecreate {
		l.notef(recreateOffer)
	}
	if argo {
		l.notef(noRecreate)
	}
	if commands != nil {
		l.notef(recreateTrade)
	}
	for _, command := range commands {
		fmt.Fprintln(l.Stderr, "  "+command)
	}
}

func patchCommand(deployment snapshot.Ref) string {
	words := []string{"kubectl", "patch", "deployment/" + deployment.Name}
	if deployment.Namespace != "" {
		words = append(words, "-n", deployment.Namespace)
	}
	return safetext.Command(append(words, "--type", "merge", "-p", finding.RecreatePatch)...)
}

func (l *Linter) notef(format string, args ...any) {
	fmt.Fprintln(l.Stderr, safetext.Line(l.Program.Spell(fmt.Sprintf(format, args...))))
}
