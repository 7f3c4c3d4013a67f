//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkAdmission times a kubectl apply that changes a Deployment's image, with and without the policy.
// Run it with -benchtime 1x.
func BenchmarkAdmission(b *testing.B) {
	const samples = 15
	cluster := privateCluster(b)
	type row struct {
		pvcs  int
		times map[string][]time.Duration
	}
	var rows []row
	in := func(pvcs int, policy string) applier { return applier{b, cluster, fmt.Sprint(policy, "-", pvcs)} }
	for _, pvcs := range []int{10, 100, 1000} {
		rows = append(rows, row{pvcs, map[string][]time.Duration{}})
		for _, policy := range []string{"enabled", "disabled"} {
			a := in(pvcs, policy)
			a.apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, "+
				"labels: {unmoor.io/admission: %s}}}", a.namespace, policy))
			var all strings.Builder
			// The time without the policy does not depend on the PVCs.
			for i := range map[string]int{"enabled": pvcs, "disabled": 1}[policy] {
				// A PVC whose StorageClass waits for a pod keeps no controller busy.
				all.WriteString(strings.Replace(variant{}.pvc(fmt.Sprint("v", i)), "''", "waits", 1))
			}
			a.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: waits}, "+
				"provisioner: example.test/none, volumeBindingMode: WaitForFirstConsumer}\n"+all.String(), "--server-side")
			a.apply(variant{spec: "paused: true"}.workload("v0"))
		}
	}
	for _, action := range []string{"Warn", "Deny"} {
		rendered, err := render(b, "--set", "admission.action="+action, "--show-only", "templates/lint.yaml")
		must(b, err)
		in(10, "enabled").apply(rendered)
		in(1000, "enabled").await("v999", map[string]string{"Warn": "warned", "Deny": "denied"}[action])
		for i := range samples {
			changed := strings.Replace(variant{spec: "paused: true"}.workload("v0"), "app:v1",
				fmt.Sprint("app:", action, i), 1)
			for _, r := range rows {
				for policy, want := range map[string]string{"enabled": "warned", "disabled": "passed"} {
					a := in(r.pvcs, policy)
					apply, start := a.applying(changed), time.Now()
					if got := a.fate(apply...); got != want {
						b.Fatalf("in %s the apply was %s", a.namespace, got)
					}
					r.times[action+policy] = append(r.times[action+policy], time.Since(start))
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	fmt.Print("\n| PVCs | `admission.action` | Without | With | Added |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		median := func(key string) int64 { return slices.Sorted(slices.Values(r.times[key]))[samples/2].Milliseconds() }
		for _, action := range []string{"Warn", "Deny"} {
			without, with := median(action+"disabled"), median(action+"enabled")
			fmt.Printf("| %d | `%s` | %d ms | %d ms | %d ms |\n", r.pvcs, action, without, with, with-without)
		}
	}
}
