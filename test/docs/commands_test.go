package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"
)

// invocation matches unmoor where a shell would run it, up to its arguments.
var invocation = regexp.MustCompile(`(?:^|[|;&(]|\bsudo|\brun:|^\$) *(?:[\w./]*/)?(?:kubectl[ -])?unmoor +`)

// commandsIn returns the arguments of each unmoor command in some lines of shell.
func commandsIn(t *testing.T, script string) (commands [][]string) {
	t.Helper()
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		line, _, _ = strings.Cut(" "+line, " #")
		line = strings.TrimSpace(line)
		for _, at := range invocation.FindAllStringIndex(line, -1) {
			rest, _, _ := strings.Cut(line[at[1]:], ")")
			args, err := shellwords.Parse(rest) // it stops at a pipe or a redirection
			if err != nil {
				t.Errorf("%s: %v", line, err)
			} else if len(args) > 0 {
				commands = append(commands, args)
			}
		}
	}
	return commands
}

// standIns take the place of the words in capitals that the manual leaves to the reader.
var standIns = strings.NewReplacer(
	"$NODE", "node-a", "TYPE/NAME", "pod/web", "NAMESPACE", "shop", "NAME", "web", "NODE", "node-a", "POD", "web", "CLAIM", "data", "VOLUME", "pv",
	"FILE", "kubelet.log", "ID", "node-lost", "SHELL", "bash",
)

// enterWorkspace goes to a directory with the files that the manual's examples name.
func enterWorkspace(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.CopyFS("examples", os.DirFS(filepath.Join(repository, "examples"))))
	for name, like := range map[string]string{
		"kubelet.log": examplePaste, "events.txt": examplePaste, "cluster-dump/all.yaml": exampleDump, "web.yaml": exampleManifest, "deploy/web.yaml": exampleManifest,
	} {
		writeFile(t, name, readFile(t, like))
	}
	bundle, err := os.ReadFile(filepath.Join(repository, "internal/source/bundle/testdata/format-1.tar.gz"))
	must(t, err)
	writeFile(t, "incident.tar.gz", string(bundle))
}

const (
	examplePaste    = "examples/rollout-deadlock.txt"
	exampleDump     = "examples/rollout-deadlock.yaml"
	exampleManifest = "examples/deployment.yaml"
)

func TestDocumentedCommands(t *testing.T) {
	cluster := serveCluster(t, "")
	enterWorkspace(t)
	checked := map[string]bool{}
	for _, p := range manual(t) {
		for _, s := range p.code {
			if !slices.Contains([]string{inline, "", "sh", "yaml", "console"}, s.language) {
				continue
			}
			for _, args := range commandsIn(t, standIns.Replace(s.text)) {
				if line := strings.Join(args, " "); !checked[line] {
					checked[line] = true
					t.Run(p.name+": "+line, func(t *testing.T) { tryCommand(t, cluster, args) })
				}
			}
		}
	}
	for _, line := range []string{"doctor -n shop", "rm /var/lib/kubelet", "scan --script", "lint . -o github"} {
		if !checked[line] {
			t.Errorf("unmoor %s is in the manual, and was not found", line)
		}
	}
}

// tryCommand takes a command as far as it can go with no root, and a cluster that lets nobody in.
func tryCommand(t *testing.T, cluster *cluster, args []string) {
	// With --help, a command parses its flags and their values, and does nothing.
	if got := unmoor(t, "", append([]string{"--help=true"}, args...)...); got.code != 0 {
		t.Fatal(got.stderr)
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return slices.Contains(flags, name)
		})
	}
	switch command := args[0]; {
	case has("--help", "--local", "--kubeconfig", "--context", "--server", "-s", "--proxy-url"):
	case command == "fix" && len(args) == 1: // a mention
	case slices.Contains([]string{"doctor", "fix", "bundle"}, command), has("--live"):
		if command == "bundle" {
			t.Chdir(t.TempDir()) // it replaces no file
		}
		before := cluster.requests.Load()
		// A test binary that was built with cgo, as for the race detector, cannot be carried to a node.
		if got := unmoor(t, "", args...); cluster.requests.Load() == before && !strings.Contains(got.stderr, "dynamically linked") {
			t.Errorf("it does not get as far as the API server: %s", got.stderr)
		}
	case slices.Contains([]string{"explain", "lint", "post-render", "causes", "version", "completion"}, command), has("--script"):
		if got := unmoor(t, readFile(t, exampleManifest), args...); got.code > 1 {
			t.Errorf("exit %d: %s", got.code, got.stderr)
		}
	}
}

// A console block is one command after "$ ", and then its output, in which … stands for any lines.
func TestShownOutputIsReal(t *testing.T) {
	enterWorkspace(t)
	if len(readPage(t, "README.md").blocks("console")) == 0 {
		t.Error("the README shows no run")
	}
	for _, p := range manual(t) {
		for _, block := range p.blocks("console") {
			command, shown, _ := strings.Cut(block, "\n")
			commands := commandsIn(t, command)
			if len(commands) != 1 || !slices.Contains([]string{"explain", "lint", "causes"}, commands[0][0]) {
				t.Errorf("%s: %s cannot be run here: show it in another kind of block", p.name, command)
				continue
			}
			pattern := regexp.MustCompile(`(?m)^ *…\n`).ReplaceAllString(regexp.QuoteMeta(shown), `(?:.*\n)+`)
			if got := unmoor(t, "", commands[0]...); !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(got.stdout) {
				t.Errorf("%s: %s prints:\n%s%s", p.name, command, got.stdout, got.stderr)
			}
		}
	}
}
