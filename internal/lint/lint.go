package lint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/source/render"
	"github.com/unmoor/unmoor/internal/sys/interrupt"
	"github.com/unmoor/unmoor/internal/text/invocation"
)

// Linter is one run of lint or of post-render.
type Linter struct {
	Catalog *check.Catalog
	Program invocation.Program
	// Paths are files, directories and [manifest.Stdin].
	Paths []string
	// Namespace is that of the objects that name none.
	Namespace string
	// Cluster, if set, is asked for the PVCs that the manifests name and do not declare.
	Cluster *Cluster
	// Flags make a suggested command see the same PVCs.
	Flags   []string
	Autofix Autofix

	Stdin io.Reader
	// Stdout takes manifests, diffs and patches, and Stderr the notes about them.
	Stdout, Stderr io.Writer

	// others are the files outside Paths that the latest builds have read.
	others []*manifest.File
}

// Result is what a run leaves to be shown.
type Result struct {
	// Diagnosis has the findings that remain.
	check.Diagnosis
	// UsedStdout is true if manifests, diffs or patches went there, so that the findings must not.
	UsedStdout bool
	// Blind says why the lack of an error proves nothing, if it does not.
	Blind error
}

// Rules returns the causes that a manifest can show.
func (l *Linter) Rules() []*check.Cause {
	return slices.DeleteFunc(slices.Clone(l.Catalog.Causes()), func(c *check.Cause) bool {
		return c.Workload == nil && c.DeclaredClass == nil
	})
}

// Run lints the manifests, and fixes them if Autofix says so.
func (l *Linter) Run(ctx context.Context) (Result, error) {
	files, err := l.open(ctx)
	if err != nil {
		return Result{}, err
	}
	return l.autofix(files, func(files []*manifest.File) (check.Diagnosis, error) { return l.lint(ctx, files) })
}

func (l *Linter) open(ctx context.Context) ([]*manifest.File, error) {
	files, err := interrupt.Run(ctx, func() ([]*manifest.File, error) { return manifest.Open(l.Paths, l.Stdin) })
	if slices.ContainsFunc(files, func(f *manifest.File) bool { return f.Piped && len(bytes.TrimSpace(f.Text)) == 0 }) {
		return nil, errors.New("standard input is empty: the command before the pipe may have failed")
	}
	return files, err
}

// lint returns the findings by severity, and then in the order of the files' names and lines.
func (l *Linter) lint(ctx context.Context, files []*manifest.File) (check.Diagnosis, error) {
	deployed, err := l.render(ctx, files)
	if err != nil {
		return check.Diagnosis{}, err
	}
	groups, err := interrupt.Run(ctx, func() ([]*group, error) { return groupsOf(deployed, l.Namespace) })
	if err != nil {
		return check.Diagnosis{}, err
	}
	all := merger{first: map[mistake]int{}, missed: map[string]bool{}}
	for _, g := range groups {
		borrowed := g.borrow()
		missing, err := l.Cluster.addPVCs(ctx, g.facts)
		if err != nil {
			return check.Diagnosis{}, fmt.Errorf("--cluster: %w", err)
		}
		one, err := interrupt.Run(ctx, func() (check.Diagnosis, error) { return l.diagnose(g.facts), nil })
		if err != nil {
			return one, err
		}
		missing.explain(one.Unseen)
		all.add(one, borrowed)
	}
	for _, what := range deployed.Unseen {
		all.miss(what)
	}
	diagnosis := all.Diagnosis
	diagnosis.Checked.Files, l.others = len(files)+len(deployed.Others), deployed.Others
	if !all.examined {
		diagnosis.NothingExamined = &finding.Advice{Text: "The input has no workload, PVC or StorageClass, " +
			"so nothing was examined. Give the manifests of the workloads and of their PVCs."}
	}
	if len(deployed.Units) == 0 && groups[0].facts.Manifests.Objects == 0 {
		diagnosis.Unseen = append(diagnosis.Unseen, "any Kubernetes object: nothing in the input has a kind and metadata")
	}
	aimFixes(diagnosis.Findings, deployed)
	slices.SortStableFunc(diagnosis.Findings, func(a, b finding.Finding) int {
		// By the alphabet, too, an error comes before a warning.
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Location.File, b.Location.File),
			cmp.Compare(a.Location.Line, b.Location.Line), cmp.Compare(a.Location.Column, b.Location.Column))
	})
	for i := range diagnosis.Findings {
		l.suggestCommand(&diagnosis.Findings[i])
	}
	return diagnosis, nil
}

func (l *Linter) render(ctx context.Context, files []*manifest.File) (*render.Result, error) {
	deployed, err := interrupt.Run(ctx, func() (render.Result, error) {
		return render.Files(ctx, files, l.Namespace), nil
	})
	return &deployed, cmp.Or(err, ctx.Err())
}

func (l *Linter) diagnose(facts *snapshot.Snapshot) check.Diagnosis {
	diagnosis := l.Catalog.NewPass(facts, check.Settings{Program: l.Program}).Diagnose()
	// A PV among the manifests has no state for the other checks to judge.
	diagnosis.Findings = slices.DeleteFunc(diagnosis.Findings, func(f finding.Finding) bool { return f.Location == nil })
	return diagnosis
}

const postRender = "helm upgrade RELEASE CHART --post-renderer unmoor --post-renderer-args post-render"

var forCharts = finding.Advice{Text: "If the chart is yours, make that edit in its template. " +
	"If not, use the post-renderer. For Helm 4, install unmoor's plugin and leave out --post-renderer-args."}

func (l *Linter) suggestCommand(f *finding.Finding) {
	fixes := f.SuggestedFixes()
	switch {
	case len(fixes) == 0:
	case !slices.ContainsFunc(fixes, func(fix *finding.SuggestedFix) bool { return fix.Obstacle == "" }):
		f.Obstacle = "lint --fix does not make this edit: " + fixes[0].Obstacle + "."
	case f.Location.Template != "":
		f.Fix, f.Advice = l.Program.Spell(postRender), slices.Concat(f.Advice, []finding.Advice{forCharts})
	default:
		f.Fix = l.fixCommand(f)
	}
}

// maxRepeatedPaths is how many arguments a suggested command repeats. A hook may pass hundreds.
const maxRepeatedPaths = 4

// fixCommand must read the PVC too, which may be in another file.
func (l *Linter) fixCommand(f *finding.Finding) string {
	paths := slices.Clone(l.Paths)
	// The edit of a base is right only beside all of its overlays.
	if len(paths) > maxRepeatedPaths && f.Location.Via == "" {
		paths = slices.DeleteFunc(paths, func(path string) bool { return !cites(f, path) })
	}
	looksLikeFlag := func(path string) bool { return path != manifest.Stdin && strings.HasPrefix(path, "-") }
	if slices.ContainsFunc(paths, looksLikeFlag) {
		paths = slices.Insert(paths, 0, "--")
	}
	return l.Program.Command(slices.Concat([]string{"lint", "--fix"}, l.Flags, paths)...)
}

// cites reports whether any evidence is in the file, or beneath the directory.
func cites(f *finding.Finding, path string) bool {
	if path == manifest.Stdin {
		path = manifest.StdinName
	}
	directory := filepath.Clean(path) + string(filepath.Separator)
	return path == "." || slices.ContainsFunc(f.Evidence, func(e finding.Evidence) bool {
		return strings.HasPrefix(e.Source, path+":") || strings.HasPrefix(e.Source, directory)
	})
}
