//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/test/lab/scenario"
)

// k9sPlugin has the fields that k9s requires, and args. Any other fails the test.
type k9sPlugin struct {
	ShortCut    string   `json:"shortCut"`
	Description string   `json:"description"`
	Scopes      []string `json:"scopes"`
	Command     string   `json:"command"`
	Args        []string `json:"args"`
}

// k9sVariable matches what k9s replaces in an argument.
var k9sVariable = regexp.MustCompile(`\$[\w-]+`)

func TestEachK9sKey(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../deploy/k9s/unmoor.yaml")
	must(t, err)
	var file struct {
		Plugins map[string]k9sPlugin `json:"plugins"`
	}
	must(t, yaml.UnmarshalStrict(text, &file))

	d := newDeadlock(t, scenario.Options{})
	waiter, err := d.BlockedPod(t.Context())
	must(t, err)
	rows := map[string]string{
		"pods": waiter.Name, "deployments": d.Name, "replicasets": waiter.OwnerReferences[0].Name,
		"persistentvolumeclaims": d.Volume.Claim, "persistentvolumes": d.Volume.Name, "nodes": waiter.Spec.NodeName,
	}
	shows := map[string]string{
		"Shift-W": "error[rollout-deadlock]", "Shift-H": d.Volume.Claim, "Shift-Y": "--allow disruptive", "Shift-B": "drain",
	}
	// The pager is cat, and the kubeconfig is the second of a list.
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "less"), []byte("#!/bin/sh\nexec cat\n"), 0o700))
	path := strings.Join([]string{bin, filepath.Dir(unmoorBinary(t)), os.Getenv("PATH")}, ":")
	variables := map[string]string{
		"$KUBECONFIG": filepath.Join(bin, "absent") + ":" + d.kubeconfig, "$NAMESPACE": d.Namespace,
		"$CONTEXT": strings.TrimSpace(d.kubectl("config", "current-context")),
	}
	defer d.unchanged()()
	bound := map[string]bool{}
	for name, plugin := range file.Plugins {
		if shows[plugin.ShortCut] == "" || plugin.Description == "" || len(plugin.Scopes) == 0 {
			t.Errorf("%s is incomplete: %+v", name, plugin)
		}
		for _, view := range plugin.Scopes {
			if bound[view+plugin.ShortCut] {
				t.Errorf("%s has %s twice", view, plugin.ShortCut)
			}
			bound[view+plugin.ShortCut] = true
			row, want := rows[view], shows[plugin.ShortCut]
			if row == "" {
				row, want = "absent", "/absent was not found"
			}
			variables["$RESOURCE_NAME"], variables["$NAME"] = view, row
			press := exec.CommandContext(t.Context(), plugin.Command)
			for _, arg := range plugin.Args {
				press.Args = append(press.Args, k9sVariable.ReplaceAllStringFunc(arg, func(variable string) string {
					if variables[variable] == "" {
						t.Fatalf("%s: k9s does not set %s", name, variable)
					}
					return variables[variable]
				}))
			}
			press.Env = []string{"PATH=" + path, "HOME=" + bin}
			out, err := press.CombinedOutput()
			if err != nil || !strings.Contains(string(out), want) || row != "absent" && strings.HasPrefix(string(out), "unmoor: ") {
				t.Errorf("%s on %s: %v, want %q:\n%s", name, view, err, want, out)
			}
		}
	}
}
