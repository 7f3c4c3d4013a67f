//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
)

// places keeps the number of clusters to two, the shared one included.
var places = make(chan struct{}, 2)

// TestAlone runs the tests that need a cluster of their own, longest first. As tests
// of their own, they would each hold one of the few parallel slots while they waited.
func TestAlone(t *testing.T) {
	var running sync.WaitGroup
	// They begin at once. Parallel returns only after every serial test, and when a slot is free.
	running.Go(func() { takeTurns(t) })
	t.Parallel()
	running.Wait()
}

func takeTurns(t *testing.T) {
	turns := make(chan func())
	var lanes sync.WaitGroup
	for range cap(places) {
		lanes.Go(func() {
			for run := range turns {
				run()
			}
		})
	}
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"operator", operatorHeals},
		{"slow-cloud", fixWaitsForASlowCloud},
		{"failover", fixFailsOver},
		{"outages", fixFreesWhatAnOutageLeft},
		{"attachments", fixFreesAttachments},
		{"back-offs", fixCutsBackOffsShort},
		{"restage", fixRestages},
		{"drain-and-scan", drainAndScan},
		{"diagnosis-of-power-loss", inPrivateWard(kubeletStopAndPowerLoss)},
		{"diagnosis-of-reboot", inPrivateWard(rebootAndDriverLoss)},
		{"diagnosis-of-shutdown", inPrivateWard(healthAndShutdown)},
		{"lab-faults", labBreaksNodes},
		{"admission", admissionPolicies},
		{"lab-killed", labLeavesNothingAfterSIGKILL},
		{"lab-failed-start", labLeavesNothingAfterFailedStart},
	} {
		turns <- func() { t.Run(test.name, test.run) }
	}
	close(turns)
	lanes.Wait()
}

// ownTurn leaves one place to the shared cluster, for as long as that is in use.
var ownTurn = make(chan struct{}, 1)

func takePlace(t testing.TB) {
	for {
		select {
		case ownTurn <- struct{}{}:
			t.Cleanup(func() { <-ownTurn })
		case <-time.After(sharedIdle):
			if !shared.retire() {
				continue
			}
		}
		places <- struct{}{}
		t.Cleanup(func() { <-places })
		return
	}
}

func startCluster(ctx context.Context, options lab.Options) (*lab.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	return lab.Start(ctx, options)
}

// privateCluster starts a cluster that the test may break, once there is a place for it. Such a test is listed in [TestAlone].
func privateCluster(t testing.TB) *lab.Cluster {
	t.Helper()
	return privateClusterWith(t, lab.Options{})
}

func privateClusterWith(t testing.TB, options lab.Options) *lab.Cluster {
	t.Helper()
	takePlace(t)
	cluster, err := startCluster(t.Context(), options)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the end of each log:\n" + cluster.Logs("", 20))
		}
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

// sharedIdle is how long the shared cluster has no user before it gives up its place.
const sharedIdle = 5 * time.Second

var shared commons

type commons struct {
	mu       sync.Mutex
	cluster  *lab.Cluster
	users    int
	lastUsed time.Time
	failure  error
}

// sharedCluster returns the cluster of all tests that keep to their own namespaces and break no node.
func sharedCluster(t testing.TB) *lab.Cluster {
	t.Helper()
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.cluster == nil && shared.failure == nil {
		places <- struct{}{}
		if shared.cluster, shared.failure = startCluster(context.Background(), lab.Options{}); shared.failure != nil {
			<-places
		}
	}
	must(t, shared.failure)
	shared.users++
	t.Cleanup(func() {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		shared.users, shared.lastUsed = shared.users-1, time.Now()
	})
	return shared.cluster
}

func (c *commons) is(cluster *lab.Cluster) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cluster == cluster
}

// retire closes the cluster if it is idle, and reports whether there is none.
func (c *commons) retire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users == 0 && time.Since(c.lastUsed) >= sharedIdle {
		c.failure = c.close()
	}
	return c.cluster == nil
}

func (c *commons) close() error {
	if c.cluster == nil {
		return c.failure
	}
	defer func() { <-places }()
	cluster := c.cluster
	c.cluster = nil
	return errors.Join(c.failure, cluster.Close())
}
