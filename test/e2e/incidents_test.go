//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// slowCloud takes longer over an operation than the attacher waits for it.
var slowCloud = lab.Habits{Latency: 25 * time.Second}

var anEBSDisk = lab.VolumeOptions{EBS: true}

// An incident is a stuck state that can share a cluster with many others.
type incident struct {
	name string
	// play brings it about. An app on a FUSE volume ignores the options.
	play stager
	// operations is how many attaches and detaches no repair can do without.
	operations int
	// allow is the value of --allow.
	allow string
	// inspects is true if fix is given an image, and fenced if it is told that the app's node is off.
	inspects, fenced bool
}

var (
	rolloutIncident  = incident{name: "rollout", play: named("rollout-deadlock"), operations: 2, allow: "disruptive"}
	danglingIncident = incident{name: "dangling", play: named("dangling-attach"), operations: 2, inspects: true}
	absentIncident   = incident{name: "absent", play: named("stale-attach"), operations: 1, inspects: true}
	failoverIncident = incident{name: "failover", play: losesNode(scenario.StatefulSet), operations: 2, fenced: true}
	deletedIncident  = incident{name: "node-deleted", play: deletesNode, operations: 2, fenced: true}
	goneIncident     = incident{name: "machine-gone", play: terminatesMachine, operations: 1, fenced: true}
)

type stager = func(testing.TB, *lab.Cluster, lab.VolumeOptions) *scenario.App

func playing(play scenario.Func) stager {
	return func(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
		app, err := play(t.Context(), cluster, scenario.Options{Volume: volume})
		must(t, err)
		return app
	}
}

func named(name string) stager {
	return func(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
		s, err := scenario.Named(name)
		must(t, err)
		return playing(s.Play)(t, cluster, volume)
	}
}

// losesNode gives the app a node of its own, and cuts that node's power.
func losesNode(start scenario.Func) stager {
	return func(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
		node, err := cluster.AddNode(t.Context())
		must(t, err)
		app := playing(scenario.Resident(start, node))(t, cluster, volume)
		must(t, node.PowerOff(t.Context()))
		return app
	}
}

// deletesNode leaves the disk on a stopped machine that is no longer a Node.
func deletesNode(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
	app := losesNode(scenario.Deploy)(t, cluster, volume)
	kubectl(t, cluster, "delete", "node", app.Home().Name)
	return app
}

// terminatesMachine leaves the disk free, with a driver that fails to detach it from an instance that does not exist.
func terminatesMachine(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
	app := deletesNode(t, cluster, volume)
	must(t, cluster.Cloud.Detach(app.Volume.Handle, app.Home().Name))
	cluster.Cloud.FailDetach(app.Volume.Handle, fmt.Sprintf(
		"could not detach from node %q: InvalidInstanceID.NotFound: The instance ID '%[1]s' does not exist",
		app.Home().InstanceID()))
	return app
}

// stage brings the incident about while the cloud answers at once, and then gives the disk its habits.
func (i incident) stage(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions, habits lab.Habits) *stuckMount {
	m := &stuckMount{user: admin(t, cluster), App: i.play(t, cluster, volume), cluster: cluster, target: "pvc/app"}
	cluster.Cloud.SetHabits(m.Volume.Handle, habits)
	m.reach = []string{"--yes"}
	if i.allow != "" {
		m.reach = append(m.reach, "--allow", i.allow)
	}
	if i.inspects {
		m.reach = append(m.reach, "--image", unmoorImage(t, cluster))
	}
	if i.fenced {
		m.reach = append(m.reach, "--fenced", m.Home().Name)
	}
	return m
}
