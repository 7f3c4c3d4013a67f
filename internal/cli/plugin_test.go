package cli_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/cli"
)

func runAs(t *testing.T, executable string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := cli.RunAs(t.Context(), executable, args, cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	return result{code, stdout.String(), stderr.String()}
}

func TestPluginSaysKubectlEverywhere(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", writeFile(t, "kubeconfig", ""))
	const example = "../../examples/rollout-deadlock"
	runs := [][]string{
		{"--help"},
		{"causes", "-o", "json"},
		{"causes", "absent"},
		{"doctor"},
		{"doctor", "--absent"},
		{"lint", "../../deploy/chart/templates/agent.yaml"},
		{"lint", example + ".yaml"},
		{"explain", example + ".txt"},
		{"explain", example + ".yaml", "-o", "json"},
		{"explain", example + ".yaml", "-o", "html"},
	}
	commands := completions(t, "")
	for _, command := range commands {
		runs = append(runs, []string{command, "--help"})
	}
	suggestion := regexp.MustCompile(`(sudo )?(kubectl )?\bunmoor (?:` + strings.Join(commands, "|") + `)\b`)
	for _, args := range runs {
		r := runAs(t, "/usr/local/bin/kubectl-unmoor", args...)
		found := suggestion.FindAllStringSubmatch(r.stdout+r.stderr, -1)
		if len(found) == 0 && !strings.Contains(r.stdout, "kubectl unmoor [command]") {
			t.Errorf("%v suggests no command: %+v", args, r)
		}
		for _, match := range found {
			if onNode, throughKubectl := match[1] != "", match[2] != ""; onNode == throughKubectl {
				t.Errorf("%v suggests %q", args, match[0])
			}
		}
	}
}

func TestExecutableNames(t *testing.T) {
	for executable, want := range map[string]string{
		"bin/unmoor":         "\n  unmoor doctor [TYPE/NAME]",
		"unmoor-helper":      "\n  unmoor doctor [TYPE/NAME]",
		"bin/kubectl-unmoor": "\n  kubectl unmoor doctor [TYPE/NAME]",
		"kubectl-unmoor.exe": "\n  kubectl unmoor doctor [TYPE/NAME]",
		"KUBECTL-UNMOOR.EXE": "\n  kubectl unmoor doctor [TYPE/NAME]",
	} {
		if r := runAs(t, executable, "doctor", "--help"); !strings.Contains(r.stdout, want) {
			t.Errorf("%s does not say %q:\n%s", executable, want, r.stdout)
		}
	}
}

func TestVersionFormsAgree(t *testing.T) {
	var info struct{ Release, Platform string }
	if err := json.Unmarshal([]byte(unmoor(t, "", "version", "-o", "json").stdout), &info); err != nil || info.Release == "" {
		t.Fatalf("got %+v, %v", info, err)
	}
	text := unmoor(t, "", "version")
	if !strings.HasPrefix(text.stdout, "unmoor "+info.Release+" ") || !strings.Contains(text.stdout, info.Platform) {
		t.Errorf("got %+v, want the facts of %+v", text, info)
	}
	if flag := unmoor(t, "", "--version"); flag != text {
		t.Errorf("--version gave %+v, want %+v", flag, text)
	}
}
