// Package operator runs the pipeline in a loop: as the controller, on the cluster's
// objects, and as the agent, on one node. Neither has a rule or a repair of its own.
// They choose when to look, and whether a plan may go ahead.
package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/examine"
	"github.com/unmoor/unmoor/internal/fence"
	"github.com/unmoor/unmoor/internal/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
)

// Options are what the controller and the agent have in common.
type Options struct {
	Config *rest.Config
	Log    logr.Logger
	// Namespace is unmoor's own. It takes the incidents that are about no other.
	Namespace string
	Policy    Policy
	// StuckAfter is how long a state must last to count as stuck, and Timeout how long a workload is given to come back.
	StuckAfter, Timeout time.Duration
	// Fence is nil if there is no way to learn that a machine is off.
	Fence func(context.Context, fence.Machine) error

	MetricsAddress, HealthAddress string
}

func newManager(o Options, own manager.Options) (manager.Manager, error) {
	own.Scheme = runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{clientgoscheme.AddToScheme, v1alpha1.AddToScheme} {
		if err := add(own.Scheme); err != nil {
			return nil, err
		}
	}
	own.Logger, own.HealthProbeBindAddress, own.Metrics = o.Log, o.HealthAddress, metricsserver.Options{BindAddress: o.MetricsAddress}
	mgr, err := manager.New(o.Config, own)
	if err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	if err := mgr.AddHealthzCheck("alive", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("alive", healthz.Ping)
}

// newHealer reads incidents from the API server, and not from a cache, so that it always sees its own writes.
func newHealer(o Options, mgr manager.Manager, reporter string) (*healer, error) {
	connection, err := cluster.Connect(o.Config)
	if err != nil {
		return nil, err
	}
	direct, err := client.New(o.Config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return nil, err
	}
	settings := check.Settings{StuckAfter: o.StuckAfter, Program: []string{"unmoor"}, FenceCheck: o.Fence != nil}
	return &healer{
		Options: o, reader: direct,
		examiner:  examine.Examiner{Cluster: connection, Settings: settings},
		incidents: &incidents{client: direct, events: mgr.GetEventRecorder(snapshot.EventSource), home: o.Namespace, reporter: reporter},
		breaker:   newBreaker(time.Now),
	}, nil
}
