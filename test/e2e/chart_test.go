//go:build e2e && linux

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/test/lab"
)

var update = flag.Bool("update", false, "rewrite deploy/manifests")

func render(t testing.TB, flags ...string) (string, error) {
	tools, err := lab.ToolsDir()
	must(t, err)
	args := append([]string{"template", "unmoor", chartDir, "--namespace", operatorNamespace}, flags...)
	out, err := exec.CommandContext(t.Context(), filepath.Join(tools, "helm4", "bin", "helm"), args...).CombinedOutput()
	return string(out), err
}

func TestPlainManifestsAreCurrent(t *testing.T) {
	const namespace = `apiVersion: v1
kind: Namespace
metadata:
  name: unmoor
  labels: {pod-security.kubernetes.io/enforce: privileged}
`
	isCurrent(t, chartDir+"/files/provisioners.yaml",
		"# Written by make generate, from the drivers' profiles.\nuncontended: '"+driver.Uncontended()+"'\n")
	for name, flags := range map[string]string{
		"observe":   "--include-crds --no-hooks --set heal.allow={}",
		"heal":      "--include-crds --no-hooks --set heal.allow={safe,disruptive,lossy}",
		"admission": "--show-only templates/lint.yaml",
	} {
		rendered, err := render(t, strings.Fields(flags)...)
		must(t, err)
		if name != "admission" {
			rendered = namespace + rendered
		}
		isCurrent(t, "../../deploy/manifests/"+name+".yaml", "# Written by make generate, from deploy/chart.\n"+
			strings.ReplaceAll(rendered, "managed-by: Helm", "managed-by: kubectl"))
	}
}

func isCurrent(t *testing.T, path, want string) {
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date: run make generate", path)
	}
}

func TestChartChoosesItsPolicies(t *testing.T) {
	// A cluster lists its kinds. This one has no admission policies.
	const without = "--api-versions apps/v1/Deployment"
	for flags, want := range map[string]string{
		"":                             "lint locks",
		"--set admission=null":         "lint locks",
		"--set admission.action=Deny":  "lint lint-deny locks",
		"--set admission.action=Off":   "locks",
		"--set admission.action=false": "locks",
		"--set rbac.create=false":      "",
		"--set rbac.create=false,admission.action=Deny": "lint lint-deny",
		without: "locks",
		without + ",admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy": "lint locks",
	} {
		rendered, err := render(t, strings.Fields(flags)...)
		must(t, err)
		got := slices.DeleteFunc([]string{"lint", "lint-deny", "locks"}, func(name string) bool {
			return !strings.Contains(rendered, "policyName: unmoor-"+name+"\n")
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave the policies %q, want %q", flags, got, want)
		}
	}
	if out, _ := render(t, strings.Fields(without+" --set admission.action=Deny")...); !strings.Contains(out,
		"does not serve") {
		t.Errorf("Deny was accepted where it can have no effect: %.300s", out)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for value, want := range map[string]string{
		"heal.allow={fenced}":         "/heal/allow/0",
		"heal.alow={safe}":            "alow",
		"admission.action=warn":       "/admission/action",
		"stuckAfter=30":               "/stuckAfter",
		"fence.url=http://plain.test": "/fence/url",
		"fence.url=https://bare.test": "fence.url needs fence.caBundle",
	} {
		if out, err := render(t, "--set", value); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gave %.300s", value, out)
		}
	}
}
