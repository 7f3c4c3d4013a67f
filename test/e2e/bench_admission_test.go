//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// A PVC of this class keeps no controller busy.
const waitingClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: waits},
 provisioner: example.test/none, volumeBindingMode: WaitForFirstConsumer}`

// BenchmarkAdmission times a kubectl apply that changes a Deployment's image, with and without the policy.
// Run it with -benchtime 1x.
func BenchmarkAdmission(b *testing.B) {
	const rounds, batch, pvcs = 3, 5, 1000
	a := applier{b, privateCluster(b), "default"}
	a.apply(waitingClass)
	var all strings.Builder
	for i := range pvcs {
		all.WriteString(strings.Replace(variant{}.pvc(fmt.Sprint("v", i)), "''", "waits", 1))
	}
	// Paused, it starts no rollout.
	deployment := variant{spec: "paused: true"}.workload("v0")
	kubectl(b, a.cluster, "create", "--validate=false", "--save-config", "-f", manifest(b, all.String()+deployment))

	walls, cpus := map[string][]time.Duration{}, map[string]time.Duration{}
	actions := []string{"Off", "Warn", "Deny"}
	fates := map[string]string{"Off": "passed", "Warn": "warned", "Deny": "denied"}
	for round := range rounds {
		for _, action := range actions {
			a.setAction(action)
			a.await("v0", fates[action])
			before := apiServerCPU(a)
			for i := range batch {
				apply := a.applying(strings.Replace(deployment, "app:v1", fmt.Sprint("app:", action, round, i), 1))
				start := time.Now()
				if got := a.fate(apply...); got != strings.Replace(fates[action], "denied", "warned", 1) {
					b.Fatalf("under %s the apply was %s", action, got)
				}
				walls[action] = append(walls[action], time.Since(start))
			}
			cpus[action] += apiServerCPU(a) - before
		}
	}
	b.ReportMetric(0, "ns/op")
	fmt.Print("\n| Policy | `kubectl apply` | The API server's CPU time |\n|---|---|---|\n")
	for _, action := range actions {
		slices.Sort(walls[action])
		fmt.Printf("| %s | %d ms | %d ms |\n", action, walls[action][rounds*batch/2].Milliseconds(),
			cpus[action].Milliseconds()/(rounds*batch))
	}
}

// apiServerCPU depends far less on the machine's other work than the time of an apply does.
func apiServerCPU(a applier) time.Duration {
	_, rest, _ := strings.Cut(kubectl(a.t, a.cluster, "get", "--raw", "/metrics"), "\nprocess_cpu_seconds_total ")
	seconds, _, _ := strings.Cut(rest, "\n")
	used, err := time.ParseDuration(seconds + "s")
	must(a.t, err)
	return used
}
