package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

type mendFlags struct {
	fix, diff, kustomize bool
}

func (m *mendFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&m.fix, "fix", false, "mend each rollout deadlock in place")
	cmd.Flags().BoolVar(&m.diff, "diff", false, "print what --fix would change")
	cmd.Flags().BoolVar(&m.kustomize, "kustomize", false, "print Kustomize patches")
}

func (m *mendFlags) active() bool { return m.fix || m.diff || m.kustomize }

func (a *app) mend(_ *mendFlags, _ []*manifest.File, _ func([]*manifest.File) (check.Diagnosis, error)) (remaining check.Diagnosis, usedStdout bool, err error) {
	return remaining, false, errors.New("mending is not written yet")
}
