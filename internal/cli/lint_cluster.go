package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/internal/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// claimLookup is --cluster: it finds the claims that manifests name and do not declare.
type claimLookup struct {
	cluster clusterFlags
	wanted  bool
	session *session
	// lacks says why each claim that was looked for is still unseen.
	lacks map[snapshot.Ref]string
}

func (c *claimLookup) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&c.wanted, "cluster", false, "look up in the cluster the claims that the input does not declare")
	// This leaves out kubectl's own --cluster, whose name is taken, and what only doctor and fix have.
	c.cluster.bind(pflag.NewFlagSet("", pflag.ContinueOnError))
	flags.AddFlagSet(c.cluster.connection)
	flags.Lookup("namespace").Usage = "the namespace of the objects that name none"
}

// repeat returns the flags that make a suggested command see the same claims.
func (c *claimLookup) repeat() []string {
	var given []string
	if namespace := *c.cluster.config.Namespace; namespace != "" {
		given = []string{"-n", namespace}
	}
	if c.wanted {
		given = slices.Concat(given, []string{"--cluster"}, c.cluster.repeat())
	}
	return given
}

// read makes a snapshot of the files, and of the claims that they lack if those are wanted.
func (c *claimLookup) read(ctx context.Context, files []*manifest.File) (*snapshot.Snapshot, error) {
	namespace := *c.cluster.config.Namespace
	if given := c.cluster.repeat(); !c.wanted && len(given) > 0 {
		flag, _, _ := strings.Cut(given[0], "=")
		return nil, errors.New(flag + " has no effect without --cluster")
	}
	if c.wanted {
		var err error
		if c.session, err = c.cluster.open(nil); err != nil {
			return nil, fmt.Errorf("--cluster: %w", err)
		}
		namespace = c.session.scope.Namespace
	}
	facts, err := interruptibly(ctx, func() (*snapshot.Snapshot, error) { return manifest.Read(files, namespace) })
	if err != nil || !c.wanted {
		return facts, err
	}
	return facts, c.lookUp(ctx, facts)
}

func (c *claimLookup) lookUp(context.Context, *snapshot.Snapshot) error { return errors.New("--cluster is not written yet") }
func (c *claimLookup) reword([]string) {}
