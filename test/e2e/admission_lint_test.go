//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
)

const plainPolicy = "../../deploy/manifests/admission.yaml"

// admissionPolicies has a cluster of its own, since a policy holds in every namespace.
func admissionPolicies(t *testing.T) {
	cluster := privateCluster(t)
	kubectl(t, cluster, "create", "-f", manifest(t, foreignKinds()))
	var parts sync.WaitGroup
	for name, run := range map[string]func(*testing.T, *lab.Cluster){
		"accounts": chartNarrowsItsAccounts, "lint": policyAgreesWithLint,
		"live-rolling": livePatchesWork("rolling"), "live-recreate": livePatchesWork("recreate"),
		"live-helm": liveNamesHelm,
	} {
		parts.Go(func() { t.Run(name, func(t *testing.T) { run(t, cluster) }) })
	}
	parts.Wait()
}

// applier runs kubectl in one namespace, and keeps its warnings.
type applier struct {
	t         testing.TB
	cluster   *lab.Cluster
	namespace string
}

func (a applier) try(args ...string) (said string, err error) {
	cmd := exec.CommandContext(a.t.Context(), a.cluster.KubectlPath(), append([]string{"-n", a.namespace}, args...)...)
	cmd.Env = []string{"KUBECONFIG=" + a.cluster.Kubeconfig, "HOME=" + a.cluster.Dir}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (a applier) applying(text string, flags ...string) []string {
	return append([]string{"apply", "--validate=false", "-f", manifest(a.t, text)}, flags...)
}

func (a applier) apply(text string, flags ...string) string {
	a.t.Helper()
	said, err := a.try(a.applying(text, flags...)...)
	if err != nil {
		a.t.Fatalf("%v: %s", err, said)
	}
	return said
}

// fate says what the API server does about a write: "passed", "warned" or "denied", and else what went wrong.
func (a applier) fate(args ...string) string {
	switch said, err := a.try(args...); {
	case err != nil && strings.Contains(said, "with binding 'unmoor-lint-deny' denied request") &&
		strings.Contains(said, "label the namespace unmoor.io/admission=disabled"):
		return "denied"
	case err != nil:
		return said
	case strings.Contains(said, "with binding 'unmoor-lint'"):
		return "warned"
	}
	return "passed"
}

// await waits until a deadlock on a PVC has this fate. The API server's caches take a moment to fill.
func (a applier) await(pvc, fate string) {
	a.t.Helper()
	probe := a.applying(variant{claim: "claimName: " + pvc}.workload("probe"), "--dry-run=server")
	must(a.t, lab.Wait(a.t.Context(), "a deadlock to be "+fate, func(context.Context) error {
		if got := a.fate(probe...); got != fate {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	}))
}

// setAction turns the policy off by the namespace's label, since deleting its binding may freeze its PVCs.
func (a applier) setAction(action string) {
	label := "unmoor.io/admission=disabled"
	if action != "Off" {
		label = "unmoor.io/admission=enabled"
		rendered, err := render(a.t, "--set", "admission.action="+action, "--show-only", "templates/lint.yaml")
		must(a.t, err)
		kubectl(a.t, a.cluster, "delete", "validatingadmissionpolicybinding/unmoor-lint-deny", "--ignore-not-found")
		a.apply(rendered)
	}
	kubectl(a.t, a.cluster, "label", "namespace", a.namespace, label, "--overwrite")
}

var objection = regexp.MustCompile(`(` + deadlocks + `|` + shares + `): \w+ (v\d+) `)

// objections returns, by variant, the rules that kubectl's output names.
func objections(said string) map[string][]string {
	rules := map[string][]string{}
	for _, match := range objection.FindAllStringSubmatch(said, -1) {
		rules[match[2]] = append(rules[match[2]], match[1])
	}
	return rules
}

func policyAgreesWithLint(t *testing.T, cluster *lab.Cluster) {
	a := applier{t, cluster, namespace(t, cluster)}
	var pvcs, workloads string
	for i, v := range variants {
		pvcs, workloads = pvcs+v.pvc(fmt.Sprint("v", i)), workloads+v.workload(fmt.Sprint("v", i))
	}
	linted := map[string][]string{}
	for _, f := range admin(t, cluster).run(1, "lint", "-o", "json", manifest(t, pvcs+workloads)).document().Findings {
		if f.Cause == deadlocks || f.Cause == shares {
			linted[f.Subject.Name] = append(linted[f.Subject.Name], f.Cause)
		}
	}
	kubectl(t, cluster, "apply", "-f", plainPolicy)
	a.apply(pvcs + variant{}.pvc("data") + variant{}.pvc("other"))
	a.await("other", "warned")
	var helms sync.WaitGroup
	defer helms.Wait()
	for _, major := range []int{3, 4} {
		helms.Go(func() { t.Run(fmt.Sprint("Helm ", major), func(t *testing.T) { helmWarns(t, cluster, major) }) })
	}
	warned := objections(a.apply(workloads, "--dry-run=server"))
	t.Run("no PVC", func(t *testing.T) { applier{t, cluster, namespace(t, cluster)}.await("data", "passed") })
	// These stay, as mistakes from before Deny.
	onData := "claimName: data"
	a.apply(variant{claim: onData, metadata: "finalizers: [example.test/hold]"}.workload("old") +
		variant{claim: onData, spec: "replicas: 0"}.workload("stopped") +
		variant{claim: onData, spec: recreates}.workload("sound"))

	helms.Wait()
	a.setAction("Deny")
	a.await("other", "denied")
	said, _ := a.try(a.applying(workloads, "--dry-run=server")...)
	denied := objections(said)
	for i, v := range variants {
		name, want := fmt.Sprint("v", i), strings.Fields(v.want)
		slices.Sort(linted[name])
		// A refusal gives only its first reason.
		if !slices.Equal(linted[name], want) || !slices.Equal(warned[name], want) ||
			!slices.Equal(denied[name], want[:min(len(want), 1)]) {
			t.Errorf("want %q, but lint found %q, Warn %q and Deny %q:\n%s", want, linted[name], warned[name],
				denied[name],
				v.workload(name)+v.pvc(name))
		}
	}
	denyRefusesOnlyNewMistakes(a)
}

func denyRefusesOnlyNewMistakes(a applier) {
	const onOther = `{"name":"data","persistentVolumeClaim":{"claimName":"other"}}`
	const rolling = `{"spec":{"strategy":{"type":"RollingUpdate"}}}`
	for _, write := range []struct{ command, want string }{
		{"set image deployment/old app=localhost/app:v2", "warned"},
		{`patch deployment/old -p {"spec":{"strategy":{"rollingUpdate":{"maxSurge":0}}}}`, "passed"},
		{`patch deployment/stopped -p {"spec":{"replicas":1}}`, "warned"},
		{`patch deployment/old -p {"spec":{"replicas":2}}`, "denied"},
		{`patch deployment/old -p {"spec":{"template":{"spec":{"volumes":[` + onOther + `]}}}}`, "denied"},
		{"patch deployment/sound -p " + rolling, "denied"},
		{"patch deployment/sound --field-manager unmoor -p " + rolling, "passed"},
		// The scale subresource shows no volumes.
		{"scale deployment/sound --replicas 2", "passed"},
		{"delete deployment/old --wait=false --dry-run=none", "passed"},
		{`patch deployment/old -p {"metadata":{"finalizers":null}} --dry-run=none`, "passed"},
	} {
		if got := a.fate(slices.Insert(strings.Fields(write.command), 1, "--dry-run=server")...); got != write.want {
			a.t.Errorf("kubectl %s: %s, want %s", write.command, got, write.want)
		}
	}
	breaksCEL := variant{kind: "Rollout", claim: "claimName: data", spec: "strategy: {canary: {maxUnavailable: many}}"}
	if got := a.fate(a.applying(breaksCEL.workload("odd"), "--dry-run=server")...); got != "passed" {
		a.t.Errorf("a write on which the policy itself fails was %s", got)
	}
	kubectl(a.t, a.cluster, "-n", a.namespace, "label", "pvc/other", "unmoor.io/admission=disabled")
	a.await("other", "passed")
	a.await("data", "denied")
	a.setAction("Off")
	a.await("data", "passed")
}

func helmWarns(t *testing.T, cluster *lab.Cluster, major int) {
	a := applier{t, cluster, namespace(t, cluster)}
	helm := newHelm(t, cluster, major, a.namespace)
	helm.run("install", "dashboard", "testdata/dashboard", "--no-hooks")
	a.await("dashboard", "warned")
	helm.start("upgrade", "dashboard", "testdata/dashboard", "--no-hooks", "--set", "version=v2").exits(0).
		says("rollout-deadlock: Deployment dashboard will deadlock")
}
