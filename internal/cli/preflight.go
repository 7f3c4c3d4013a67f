package cli

import (
	"context"
	"slices"

	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// preflight says which repairs could run, and tries a helper on one live node to find out.
func (a *app) preflight(ctx context.Context, s *session, format report.Format) error {
	result := report.Preflight{Context: s.context, Namespace: s.scope.Namespace}
	unreachable := "a way to reach nodes: give --image or --carrier-image"
	if s.helpers != nil {
		var err error
		if result.HelperNode, err = s.tryHelper(ctx); err == nil {
			unreachable = ""
		} else {
			result.HelperNode, unreachable = "", "a helper pod: "+safetext.Redact(err.Error())
		}
	}
	var err error
	if result.Repairs, err = repair.NewRunner(&s.Examiner, nil).Preflight(ctx, s.scope.Namespace, unreachable); err != nil {
		return err
	}
	result.Origin = s.Cluster.Origin()
	if format == report.Text {
		a.printer(a.Out).Preflight(result)
	} else if err := result.Write(a.Out, format); err != nil {
		return err
	}
	if slices.ContainsFunc(result.Repairs, func(r repair.Readiness) bool { return len(r.Missing) > 0 }) {
		return errUnresolved
	}
	return nil
}

func (s *session) tryHelper(ctx context.Context) (node string, err error) {
	names, err := s.Cluster.NodeNames(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if beat, err := s.Cluster.Heartbeat(ctx, name); err != nil || !beat.Overdue(s.Cluster.Now()) {
			if err := s.helpers.Check(ctx, name); err != nil {
				return name, err
			}
			// Only a pod that runs shows that its image can be pulled.
			_, err := s.helpers.Inspect(ctx, name, nil)
			return name, err
		}
	}
	return "", errNoLiveNode
}
