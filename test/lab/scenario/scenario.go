//go:build linux

// Package scenario brings known situations about in a lab cluster. Each gets
// a namespace of its own, so several can run at once.
package scenario

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/lab"
)

// A Scenario is a situation that a person can ask for by name.
type Scenario struct {
	Name    string
	Summary string

	// start is the whole of a scenario that breaks no node.
	start Func
	// The others go on through an outage, with steps during and after it.
	outage        *outage
	during, after []step
}

// A Func returns once its situation has come about.
type Func func(context.Context, *lab.Cluster, Options) (*App, error)

type step = func(*App, context.Context) error

// All lists the scenarios.
var All = slices.Concat(rollouts, objectFaults, diskFaults, linkFaults, fuseFaults, nodeFaults)

// Named returns the scenario of that name.
func Named(name string) (Scenario, error) {
	for _, s := range All {
		if s.Name == name {
			return s, nil
		}
	}
	return Scenario{}, fmt.Errorf("there is no scenario %q", name)
}

// Play brings the scenario about.
func (s Scenario) Play(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
	return s.playOn(ctx, cluster, cluster.Node(lab.NodeA), options)
}

func (s Scenario) playOn(ctx context.Context, cluster *lab.Cluster, node *lab.Node, options Options) (*App, error) {
	apps, err := together(ctx, cluster, node, options, []Scenario{s})
	if err != nil {
		return nil, err
	}
	return apps[0], nil
}

var rollouts = []Scenario{
	{Name: "healthy", Summary: "an app whose upgrade went well", start: Healthy},
	{Name: "rollout-deadlock", Summary: "an upgrade that waits for the disk which the old pod holds", start: RolloutDeadlock},
	{
		Name: "rollout-deadlock-one-pod", Summary: "an upgrade that waits for a ReadWriteOncePod claim",
		start: on(lab.VolumeOptions{AccessMode: corev1.ReadWriteOncePod}, (*App).Upgrade, (*App).WaitBlocked),
	},
}

// Healthy upgrades an app with the Recreate strategy, and waits until that is done.
func Healthy(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
	return play(ctx, cluster, options.startingWith(recreate), (*App).Upgrade, (*App).WaitRolledOut)
}

// RolloutDeadlock starts a rolling update whose new pod cannot have the disk.
func RolloutDeadlock(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
	return play(ctx, cluster, options, (*App).Upgrade, (*App).WaitBlocked)
}

// on returns a Func that takes an app with that kind of volume through the steps.
func on(volume lab.VolumeOptions, steps ...step) Func {
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		own := options.Volume
		options.Volume = volume
		options.Volume.EBS, options.Volume.GCE, options.Volume.Azure = own.EBS, own.GCE, own.Azure
		options.Volume.Habits = own.Habits
		return play(ctx, cluster, options, steps...)
	}
}

// onEBS returns a Func that plays start on a disk of lab.EBSDriver.
func onEBS(start Func) Func {
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		options.Volume.EBS = true
		return start(ctx, cluster, options)
	}
}

// with returns a Func that edits the app's Deployment first.
func with(edit func(*appsv1.Deployment), steps ...step) Func {
	return func(ctx context.Context, cluster *lab.Cluster, options Options) (*App, error) {
		return play(ctx, cluster, options.startingWith(edit), steps...)
	}
}

// play deploys an app and takes it through the steps.
func play(ctx context.Context, cluster *lab.Cluster, options Options, steps ...step) (*App, error) {
	app, err := Deploy(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	if err := app.take(ctx, steps); err != nil {
		return nil, err
	}
	return app, nil
}

func (a *App) take(ctx context.Context, steps []step) error {
	for _, step := range steps {
		if err := step(a, ctx); err != nil {
			return err
		}
	}
	return nil
}

func recreate(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }
