package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/sys/interrupt"
)

const (
	chartFile = "Chart.yaml"
	// renderTime is far more than the largest charts take.
	renderTime = time.Minute
)

// separator is what Helm splits documents at. Charts rely on it to undo a {{- that has joined two lines.
var separator = regexp.MustCompile(`(?m)^---\s*`)

// values are a chart's, as Helm keeps them.
type values = map[string]any

// A release is a chart with its values.
type release struct {
	dir, name, namespace string
	values               values
	// defaults, if set, take the place of the chart's values.yaml.
	defaults values
	// undeployed is set for a chart that is rendered only to be linted.
	undeployed bool
	// via names it in the places of its objects, and subject in what was not seen.
	via, subject string
}

// inChart reports whether a file is among a chart's templates, CRDs or subcharts.
func (r *repository) inChart(file string) bool {
	return slices.ContainsFunc(above(file), func(dir string) bool {
		return slices.Contains([]string{"templates", "charts", "crds"}, filepath.Base(dir)) &&
			r.files[filepath.Join(filepath.Dir(dir), chartFile)] != nil
	})
}

// IsTemplate reports whether a file is a chart's template, even one that is valid YAML as it stands.
func IsTemplate(name string) bool {
	return exists(name) && slices.ContainsFunc(above(manifest.Identity(name)), func(dir string) bool {
		return filepath.Base(dir) == "templates" && exists(filepath.Join(filepath.Dir(dir), chartFile))
	})
}

// helm returns what a release renders, or records why it cannot be rendered.
func (t *tree) helm(r release) []Object {
	h := &helmRun{tree: t, release: r, files: map[*common.File]string{}}
	objects, err := h.run()
	if err != nil && h.missing != nil {
		err = fmt.Errorf("it lacks dependencies (%s): run helm dependency build", strings.Join(h.missing, ", "))
	}
	if err != nil {
		t.miss("%s, which cannot be rendered: %v", r.subject, err)
		return nil
	}
	if h.missing != nil {
		t.miss("the dependencies (%s) of %s: run helm dependency build", strings.Join(h.missing, ", "), r.subject)
	}
	intoNamespace(r.namespace, objects)
	return objects
}

type helmRun struct {
	*tree
	release
	// files has the name of each template that is a file of the repository.
	files map[*common.File]string
	// missing are the dependencies that are needed and are not in the repository.
	missing []string
}

func (h *helmRun) run() (objects []Object, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it makes Helm fail with: %v", cause)
		}
	}()
	c, err := h.load(h.dir, nil)
	if err != nil || c.Metadata.Type == "library" {
		return nil, err
	}
	if h.defaults != nil {
		c.Values = h.defaults
	}
	if err := chartutil.ProcessDependencies(c, h.values); err != nil {
		return nil, err
	}
	templates := map[string]*common.File{}
	h.survey(c, templates)
	rendered, err := h.render(c, false)
	if err != nil && h.undeployed && strings.HasPrefix(err.Error(), "execution error") {
		// The default values need not be complete: helm lint, too, goes on after required and fail.
		if anyway, failure := h.render(c, true); failure == nil {
			h.miss("what more values would make of %s, which was rendered in spite of: %v", h.subject, err)
			rendered, err = anyway, nil
		}
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if path.Base(name) == "NOTES.txt" || templates[name] == nil {
			continue
		}
		f := &manifest.File{Name: name, Text: []byte(separator.ReplaceAllString(strings.TrimSpace(rendered[name]), "---\n"))}
		if err := f.Objects(func(o manifest.Object) error {
			objects = append(objects, h.trace(o, name, templates[name]))
			return nil
		}); err != nil {
			return nil, fmt.Errorf("in the output of %w", err)
		}
	}
	return objects, nil
}

func (h *helmRun) render(c *chart.Chart, lenient bool) (map[string]string, error) {
	options := common.ReleaseOptions{
		Name: cmp.Or(h.name, c.Name()), Namespace: cmp.Or(h.release.namespace, "default"),
		Revision: 1, IsInstall: true,
	}
	// Checking the values would fetch each $ref of their schema, and says nothing of volumes.
	const skipSchema = true
	all, err := commonutil.ToRenderValuesWithSchemaValidation(c, h.values, options, nil, skipSchema)
	if err != nil {
		return nil, err
	}
	called := map[string]bool{}
	offline := engine.Engine{LintMode: lenient, CustomTemplateFuncs: template.FuncMap{
		"lookup":        func(_, _, _, _ string) values { called["lookup"] = true; return values{} },
		"getHostByName": func(string) string { called["getHostByName"] = true; return "" },
	}}
	ctx, cancel := context.WithTimeout(h.ctx, renderTime)
	defer cancel()
	rendered, err := interrupt.Run(ctx, func() (map[string]string, error) {
		return offline.RenderWithContext(ctx, c, all)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("its templates did not finish in %s", renderTime)
	} else if err != nil {
		return nil, err
	}
	for function := range called {
		h.miss("what %s would find for %s, which was rendered as if it found nothing", function, h.subject)
	}
	return rendered, nil
}

// load reads a chart, with the dependencies that helm dependency build would take from the repository.
func (h *helmRun) load(dir string, dependents []string) (*chart.Chart, error) {
	dir, err := h.confine(dir)
	if err != nil {
		return nil, err
	} else if slices.Contains(dependents, dir) {
		return nil, fmt.Errorf("%s depends on itself", h.tree.name(dir))
	}
	h.takeChart(dir)
	if err := h.confineLinks(dir, map[string]bool{}); err != nil {
		return nil, err
	}
	c, err := loader.Load(dir)
	if err != nil {
		return nil, err
	}
	return c, h.complete(c, dir, append(dependents, dir))
}

// confineLinks fails if a symlink leads out of the repository. Helm would follow it, and a template could print it.
func (h *helmRun) confineLinks(dir string, seen map[string]bool) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if path, err = h.confine(path); err != nil || seen[path] || !isDir(path) {
			return err
		}
		seen[path] = true
		return h.confineLinks(path, seen)
	})
}

// takeChart marks a chart's own files as used. Manifests that only lie beside them are not.
func (h *helmRun) takeChart(dir string) {
	for file := range h.tree.files {
		name, inside := strings.CutPrefix(file, dir+string(filepath.Separator))
		if inside && (h.inChart(file) || name == chartFile || strings.HasPrefix(name, "values")) {
			h.used[file] = true
		}
	}
}

func (h *helmRun) complete(c *chart.Chart, dir string, dependents []string) error {
	for _, file := range c.Templates {
		h.files[file] = h.tree.name(filepath.Join(dir, file.Name))
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "charts")) // most charts have none
	for _, entry := range entries {
		subdir := filepath.Join(dir, "charts", entry.Name())
		if metadata, err := chartutil.LoadChartfile(filepath.Join(subdir, chartFile)); err == nil {
			if subchart := subchartOf(c, metadata.Name); subchart != nil {
				if err := h.complete(subchart, subdir, dependents); err != nil {
					return err
				}
			}
		}
	}
	for _, dependency := range c.Metadata.Dependencies {
		relative, local := strings.CutPrefix(dependency.Repository, "file://")
		if subdir := filepath.Join(dir, relative); local && subchartOf(c, dependency.Name) == nil && isDir(subdir) {
			subchart, err := h.load(subdir, dependents)
			if err != nil {
				return err
			}
			c.AddDependency(subchart)
		}
	}
	return nil
}

func subchartOf(c *chart.Chart, name string) *chart.Chart {
	for _, subchart := range c.Dependencies() {
		if subchart.Name() == name {
			return subchart
		}
	}
	return nil
}

// survey finds the templates, by Helm's names for them, and the dependencies that are enabled and missing.
func (h *helmRun) survey(c *chart.Chart, templates map[string]*common.File) {
	for _, file := range c.Templates {
		templates[path.Join(c.ChartFullPath(), file.Name)] = file
	}
	for _, dependency := range c.Metadata.Dependencies {
		if subchartOf(c, dependency.Name) == nil {
			h.missing = append(h.missing, dependency.Name)
		}
	}
	for _, subchart := range c.Dependencies() {
		h.survey(subchart, templates)
	}
}

func (h *helmRun) trace(o manifest.Object, name string, file *common.File) Object {
	o.Node = manifest.Flat(o.Node)
	kind, source := o.Kind, h.files[file]
	start := snapshot.Location{File: source, Line: 1, Column: 1, Template: name, Via: h.via}
	if !exists(source) {
		// It is in an archive.
		if start.File = h.tree.name(filepath.Join(h.dir, chartFile)); !isDir(h.dir) {
			start.File = h.tree.name(h.dir)
		}
		file = &common.File{}
	}
	o.Origin = func(path manifest.Path) snapshot.Location { return inTemplate(start, string(file.Data), kind, path) }
	o.At, o.Document = o.Origin(nil), o.Node
	return Object{Object: o}
}
