// Package examine puts the API state of a chain and the nodes' halves into one pass.
package examine

import (
	"context"
	"errors"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// An Examiner looks at a cluster.
type Examiner struct {
	Catalog  *check.Catalog
	Cluster  *cluster.Cluster
	Options  cluster.Options
	Settings check.Settings
	// Nodes is nil if they are not to be inspected.
	Nodes node.Access
	// OnNode is true if Nodes is the machine that this runs on, which needs no heartbeat to be reached.
	OnNode bool
	// ReleaseNode, if set, is told of a node that a look at the whole cluster has finished with.
	ReleaseNode func(node string)
	// MostNodes, if set, is how many nodes one look may inspect.
	MostNodes int
}

// ErrTooManyNodes means that a look would have had to inspect more than [Examiner.MostNodes].
var ErrTooManyNodes = errors.New("too many nodes would have to be inspected")

// Result is a pass, and the live nodes that should have been in it and could not be reached.
type Result struct {
	*check.Pass
	Unreached []string
}

// Inspect reads the scope, inspects its nodes, and reads it again. In that order, any
// pod that has a directory on a node is in the snapshot, unless it has been deleted.
func (e *Examiner) Inspect(ctx context.Context, scope cluster.Scope) (Result, error) {
	if e.Nodes == nil {
		pass, err := e.read(ctx, scope, nil)
		return Result{Pass: pass}, err
	}
	// The first read only has to find the nodes.
	first := *e
	first.Options.Thorough = false
	pass, err := first.read(ctx, scope, nil)
	if err != nil {
		return Result{}, err
	}
	var inspections []inspection
	// What one node shows can call for a look at others.
	const rounds = 2
	for round := range rounds {
		mustRead := round == 0 && e.Options.Thorough
		names, err := e.nodesFor(ctx, scope, pass, inspections)
		if err != nil {
			return Result{}, err
		} else if len(names) == 0 && !mustRead {
			break
		}
		if e.MostNodes > 0 && len(inspections)+len(names) > e.MostNodes {
			return Result{}, ErrTooManyNodes
		}
		inspections = append(inspections, e.inspectNodes(ctx, scope, pass, names)...)
		var hosts []*snapshot.Host
		for _, v := range inspections {
			if v.Host != nil {
				hosts = append(hosts, v.Host)
			}
		}
		if len(hosts) == 0 && ctx.Err() == nil && !mustRead {
			break
		}
		unlisted := pass.NodesUnlisted
		if pass, err = e.read(ctx, scope, hosts); err != nil {
			return Result{}, err
		}
		pass.NodesUnlisted = unlisted
	}
	return Result{pass, account(pass.Snapshot, inspections)}, nil
}

// Chain looks at one object's chain.
func (e *Examiner) Chain(ctx context.Context, target snapshot.Ref) (*check.Pass, error) {
	seen, err := e.Inspect(ctx, cluster.ChainOf(target))
	return seen.Pass, err
}

// Objects reads one object's chain from the API server, and inspects no node.
func (e *Examiner) Objects(ctx context.Context, target snapshot.Ref) (*check.Pass, error) {
	return e.read(ctx, cluster.ChainOf(target), nil)
}

func (e *Examiner) read(ctx context.Context, scope cluster.Scope, hosts []*snapshot.Host) (*check.Pass, error) {
	options := e.Options
	options.Matcher, options.Hosts, options.Nodes = e.Catalog, hosts, e.Settings.Released
	facts, err := e.Cluster.Read(ctx, scope, options)
	if err != nil {
		return nil, err
	}
	return e.Catalog.NewPass(facts, e.Settings), nil
}

// nodesFor returns the nodes in the target's chain or, with no target, all of them. Once
// those have been inspected, it returns only the others that checks would like to see.
func (e *Examiner) nodesFor(ctx context.Context, scope cluster.Scope, pass *check.Pass, done []inspection) ([]string, error) {
	var names []string
	if done == nil {
		names = ChainNodes(scope, pass)
	} else if pass.Focus.Roots == nil {
		return nil, nil
	}
	if !scope.Only(snapshot.KindNode) {
		names = append(names, pass.Diagnose().NodesToInspect...)
	}
	if pass.Focus.Roots == nil || slices.Contains(names, check.EveryNode) {
		all, err := e.Cluster.NodeNames(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			pass.AddUnseen("which nodes there are: " + err.Error())
			pass.NodesUnlisted = true
		}
		names = append(names, all...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == check.EveryNode || slices.ContainsFunc(done, func(v inspection) bool { return v.name == name })
	}), nil
}

// ChainNodes returns the nodes that the scope's pods and VolumeAttachments are on. A node's chain is itself alone.
func ChainNodes(scope cluster.Scope, pass *check.Pass) []string {
	var names []string
	for _, target := range scope.Targets {
		if target.Kind == snapshot.KindNode {
			names = append(names, target.Name)
		}
	}
	if scope.Only(snapshot.KindNode) {
		return names
	}
	for _, pod := range pass.Pods.All() {
		names = append(names, pod.Node)
	}
	for _, a := range pass.Attachments.All() {
		names = append(names, a.Node)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
