//go:build linux

package scenario

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/test/lab"
)

// An outage befalls one node. One with no end lasts.
type outage struct {
	begin, end func(*lab.Node, context.Context) error
}

var (
	powerLoss      = &outage{begin: (*lab.Node).PowerOff}
	reboot         = &outage{begin: (*lab.Node).PowerOff, end: (*lab.Node).PowerOn}
	shutdown       = &outage{begin: (*lab.Node).Shutdown}
	kubeletRestart = &outage{begin: (*lab.Node).StopKubelet, end: (*lab.Node).StartKubelet}
	// driverLoss is a kubeletRestart from which the driver does not return.
	driverLoss = &outage{
		begin: func(node *lab.Node, ctx context.Context) error {
			if err := node.StopKubelet(ctx); err != nil {
				return err
			}
			return node.StopDriver(ctx)
		},
		end: (*lab.Node).StartKubelet,
	}
)

// Together plays scenarios at once, and returns their apps in the same order.
// Either none breaks a node, or all go through one outage. Their pods then
// start on node-a, and any replacements on node-b.
func Together(ctx context.Context, cluster *lab.Cluster, options Options, scenarios ...Scenario) ([]*App, error) {
	return together(ctx, cluster, cluster.Node(lab.NodeA), options, scenarios)
}

// On returns a Func that plays the scenario on a node of [lab.Cluster.AddNode], and disturbs no other.
func (s Scenario) On(node *lab.Node) Func {
	s.start = Resident(s.start, node)
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		return s.playOn(ctx, cluster, node, options)
	}
}

func together(
	ctx context.Context, cluster *lab.Cluster, node *lab.Node, options Options, scenarios []Scenario,
) ([]*App, error) {
	shared := scenarios[0].outage
	for _, s := range scenarios {
		if s.outage != shared {
			return nil, fmt.Errorf("%s and %s do not go through the same outage", scenarios[0].Name, s.Name)
		}
	}
	apps := make([]*App, len(scenarios))
	each := func(do func(context.Context, int, Scenario) error) error {
		group, ctx := errgroup.WithContext(ctx)
		for i, s := range scenarios {
			group.Go(func() error {
				if err := do(ctx, i, s); err != nil {
					return fmt.Errorf("%s: %w", s.Name, err)
				}
				return nil
			})
		}
		return group.Wait()
	}
	start := func() error {
		return each(func(ctx context.Context, i int, s Scenario) (err error) {
			apps[i], err = s.start(ctx, cluster, options)
			return err
		})
	}
	if shared == nil {
		return apps, start()
	}

	place := func(open, closed string) error {
		if node.Name != lab.NodeA { // a Resident places itself
			return nil
		}
		return scheduleOn(ctx, cluster, open, closed)
	}
	for _, act := range []func() error{
		func() error { return place(lab.NodeA, lab.NodeB) },
		start,
		func() error { return place(lab.NodeB, lab.NodeA) },
		func() error { return shared.begin(node, ctx) },
		func() error {
			return each(func(ctx context.Context, i int, s Scenario) error { return apps[i].take(ctx, s.during) })
		},
		func() error {
			if shared.end == nil {
				return nil
			}
			return shared.end(node, ctx)
		},
		func() error {
			return each(func(ctx context.Context, i int, s Scenario) error { return apps[i].take(ctx, s.after) })
		},
	} {
		if err := act(); err != nil {
			return nil, err
		}
	}
	return apps, nil
}

func scheduleOn(ctx context.Context, cluster *lab.Cluster, open, closed string) error {
	if _, err := cluster.Kubectl(ctx, "uncordon", open); err != nil {
		return err
	}
	_, err := cluster.Kubectl(ctx, "cordon", closed)
	return err
}
