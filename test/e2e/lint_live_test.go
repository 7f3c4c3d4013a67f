//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/test/lab"
)

// mistakes are workloads, by name, that one or more patches each put right.
var mistakes = map[string]variant{
	"plain":  {},
	"spread": {spec: "replicas: 3"},
	"pinned": {pod: onOneNode},
	"owned":  {pod: "securityContext: {fsGroup: 1}"},
	"jobs":   {kind: "Job", spec: "parallelism: 2"},
	"cron":   {kind: "CronJob", spec: "parallelism: 2", pod: "securityContext: {fsGroup: 1}"},
	"set":    {kind: "StatefulSet", spec: "replicas: 2"},
	"argo":   {kind: "Rollout", spec: "strategy: {canary: {}}"},
	"shift":  {kind: "DeploymentConfig"},
}

const watchesTheKubelet = `---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      nodeSelector: {pool: none}
      initContainers: [{name: first, image: app}]
      containers:
        - {name: second, image: app}
        - {name: third, image: app, volumeMounts: [{name: tmp, mountPath: /tmp}, {name: host, mountPath: /host}]}
      volumes: [{name: tmp, emptyDir: {}}, {name: host, hostPath: {path: /var/lib/kubelet}}]
`

// byName returns a line for each finding, in order.
func byName(findings []finding.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.Subject.Name+":"+f.Cause)
	}
	return strings.Join(lines, " ")
}

// unguarded returns a namespace in which no admission policy refuses a mistake.
func unguarded(t *testing.T, cluster *lab.Cluster) string {
	name := namespace(t, cluster)
	kubectl(t, cluster, "label", "namespace", name, "unmoor.io/admission=disabled")
	return name
}

func livePatchesWork(strategy string) func(*testing.T, *lab.Cluster) {
	return func(t *testing.T, cluster *lab.Cluster) {
		a := applier{t, cluster, unguarded(t, cluster)}
		all := watchesTheKubelet
		for _, name := range slices.Sorted(maps.Keys(mistakes)) {
			all += mistakes[name].pvc(name) + mistakes[name].workload(name)
		}
		a.apply(all)
		must(t, lab.Wait(t.Context(), "the pods that must not count again", func(context.Context) error {
			if pods, _ := a.try("get", "pods", "-l", "app in (spread, jobs)", "-o", "name"); strings.Count(pods,
				"pod/") < 5 {
				return errors.New(pods)
			}
			return nil
		}))
		lint := []string{
			"lint", "--live", "-n", a.namespace, "--strategy", strategy, "--fail-on", "warning", "-o",
			"json",
		}
		findings := tenant(t, cluster, a.namespace, "view").run(1, lint...).
			says("persistentvolumes, which you may not list", "rollouts, which you may not list").document().Findings
		const builtIn = "cron:shared-rwo-claim owned:rollout-deadlock plain:rollout-deadlock spread:rollout-deadlock " +
			"spread:shared-rwo-claim jobs:shared-rwo-claim set:shared-rwo-claim cron:fsgroup-on-large-volume " +
			"logs:kubelet-folder-private owned:fsgroup-on-large-volume pinned:rollout-overlap"
		if got := byName(findings); got != builtIn {
			t.Errorf("a viewer got %s, want %s", got, builtIn)
		}
		all, findings = byName(findings), admin(t, cluster).run(1, lint...).document().Findings
		if len(findings) != len(strings.Fields(all))+2 {
			t.Errorf("got %s, want those and the Rollout and the DeploymentConfig", byName(findings))
		}
		for _, f := range findings {
			words, err := shellwords.Parse(f.Fix)
			if err != nil || len(words) == 0 || f.ManagedBy != "kubectl" {
				t.Fatalf("%s has the patch %q, and is managed by %q", f.Summary, f.Fix, f.ManagedBy)
			}
			kubectl(t, cluster, words[1:]...)
		}
		admin(t, cluster).run(0, lint...)
	}
}

func liveNamesHelm(t *testing.T, cluster *lab.Cluster) {
	in := unguarded(t, cluster)
	newHelm(t, cluster, 4, in).run("install", "board", "testdata/dashboard", "--no-hooks")
	admin(t, cluster).run(1, "lint", "--live", "-A").says("Deployment "+in+"/dashboard will deadlock",
		"owner Helm (release board)",
		"make it in the chart or values of release board")
	tenant(t, cluster, in, "view").run(2, "lint", "--live", "-A").says("In place of -A")
}
