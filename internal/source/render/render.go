// Package render works out what a repository would deploy. It builds Kustomize overlays, renders Helm charts, and
// follows Flux and Argo CD to both. It uses no network and runs no program.
package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Result is what a set of files would deploy.
type Result struct {
	// Plain are the inputs that no tool takes, which are deployed as they are written.
	Plain []*manifest.File
	Units []*Unit
	// Others are the files that were read, and are not among the inputs.
	Others []*manifest.File
	// Unbuilt has, by name, each file of an overlay that could not be built, and that overlay.
	Unbuilt map[string]string
	// Unapplied names an object of Flux or Argo CD that patches a strategy, where it is not known whose.
	Unapplied string
	Unseen    []string
}

// A Unit is what one overlay, chart, Flux Kustomization, HelmRelease or Argo CD Application deploys.
type Unit struct {
	Objects []Object
	// Cluster is the same for the units that are known to go to one cluster, and empty if that is not known.
	Cluster string
	// Sample is set for a chart with its default values, which nothing in the input deploys.
	Sample bool
}

// An Object has been built. Its places are those in its sources.
type Object struct {
	manifest.Object
	// Written is the object as its file has it. One from a chart or a generator has none.
	Written *manifest.Object
	// patches are those that were applied to it, in order.
	patches []layer
}

// PatchedAt returns the place of the last patch that sets or removes a field.
func (o Object) PatchedAt(path manifest.Path) (snapshot.Location, bool) {
	for _, patch := range slices.Backward(o.patches) {
		if at, found := patch(path); found {
			return at, true
		}
	}
	return snapshot.Location{}, false
}

// AsWritten reports whether a field has come through the build as its file has it.
func (o Object) AsWritten(keys ...string) bool {
	var built, written any
	value := func(n *yaml.Node, into any) error {
		_, field := manifest.Find(n, keys...)
		if field == nil {
			return nil
		}
		return field.Decode(into)
	}
	return o.Written != nil && value(o.Node, &built) == nil && value(o.Written.Node, &written) == nil &&
		reflect.DeepEqual(built, written)
}

// A start is a kustomization, a chart, or a file with objects of Flux or Argo CD.
type start struct {
	path string
	// includes are the kustomizations and files that it lists.
	includes []string
	expand   func(*tree)
}

// Files works out what the files deploy. namespace is that of a release that names none.
func Files(ctx context.Context, files []*manifest.File, namespace string) Result {
	r := newRepository(files)
	result, used := Result{Unbuilt: map[string]string{}}, map[string]bool{}
	// What an overlay that fails would have included comes up in the next round.
	for pending := r.starts(files); len(pending) > 0; {
		var outer []start
		outer, pending = outermost(pending)
		trees := make([]*tree, len(outer))
		for i, s := range outer {
			trees[i] = &tree{
				repository: r.at(s.path), ctx: ctx, start: s.path, namespace: namespace,
				used: map[string]bool{}, followed: map[visit]bool{}, unbuilt: map[string]string{},
			}
			trees[i].grow(s.expand)
		}
		// A tree that leads to another's start has used all of its files, and more.
		slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(b.size(), a.size()) })
		for _, t := range trees {
			if !used[t.start] {
				maps.Copy(used, t.used)
				maps.Copy(result.Unbuilt, t.unbuilt)
				result.Unapplied = cmp.Or(result.Unapplied, t.unapplied)
				result.Units, result.Unseen = append(result.Units, t.units...), append(result.Unseen, t.unseen...)
			}
		}
		pending = slices.DeleteFunc(pending, func(s start) bool { return used[s.path] })
	}
	for _, f := range files {
		if id := r.inputs[f]; !used[id] {
			result.Plain = append(result.Plain, f)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(used)) {
		if f := r.files[path]; f != nil && r.inputs[f] == "" {
			result.Others = append(result.Others, f)
		}
	}
	slices.Sort(result.Unseen)
	result.Unseen = slices.Compact(result.Unseen)
	return result
}

// outermost splits off the starts that no other includes. In a cycle, that is all of them.
func outermost(starts []start) (outer, inner []start) {
	included := map[string]bool{}
	for _, s := range starts {
		for _, path := range s.includes {
			included[path] = true
		}
	}
	for _, s := range starts {
		if included[s.path] {
			inner = append(inner, s)
		} else {
			outer = append(outer, s)
		}
	}
	if outer == nil {
		return inner, nil
	}
	return outer, inner
}

func (r *repository) starts(files []*manifest.File) (starts []start) {
	for _, f := range files {
		path := r.inputs[f]
		dir := manifest.Identity(filepath.Dir(f.Name))
		switch {
		case r.inChart(path):
		case !f.Piped && isKustomization(f.Name):
			starts = append(starts, start{path, r.at(path).includesOf(dir), func(t *tree) { t.overlay(dir) }})
		case !f.Piped && filepath.Base(f.Name) == chartFile:
			starts = append(starts, start{path: path, expand: func(t *tree) { t.sample(dir) }})
		case mayHavePointers(f):
			starts = append(starts, start{path: path, expand: func(t *tree) { t.plain(f) }})
		}
	}
	return starts
}

// A tree is all that one start leads to.
type tree struct {
	*repository
	ctx       context.Context
	start     string
	namespace string

	units  []*Unit
	unseen []string
	// used has the real paths of the files that its units stand for.
	used      map[string]bool
	unbuilt   map[string]string
	unapplied string
	// configs are its ConfigMaps and Secrets.
	configs []manifest.Object
	// queue has the objects of Flux and Argo CD that have yet to be followed.
	queue    []pointer
	followed map[visit]bool
}

func (t *tree) size() int {
	if t.used[t.start] {
		return len(t.used)
	}
	return len(t.used) + 1
}

// miss records what could not be seen. An error among the arguments may quote a value or a URL, and is redacted.
func (t *tree) miss(format string, args ...any) {
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			args[i] = safetext.Redact(err.Error())
		}
	}
	t.unseen = append(t.unseen, oneLine(fmt.Sprintf(format, args...)))
}

// overlay builds a kustomization that nothing else deploys.
func (t *tree) overlay(dir string) {
	via := "overlay " + t.name(dir)
	if k, err := t.kustomizationIn(dir); err == nil && k.isComponent() {
		t.giveUp(recipe{dir: dir, via: via})
		return
	}
	t.deploy(&Unit{}, t.kustomize(recipe{dir: dir, via: via, subject: via}))
}

// sample renders a chart that nothing deploys.
func (t *tree) sample(dir string) {
	via := "chart " + t.name(dir) + " with its default values"
	r := release{dir: dir, namespace: t.namespace, undeployed: true, via: via, subject: via}
	t.deploy(&Unit{Sample: true}, t.helm(r))
}

// plain follows the objects of Flux and Argo CD in a file that stays as it is.
func (t *tree) plain(f *manifest.File) {
	// The file's errors are reported when it is linted.
	_ = f.Objects(func(o manifest.Object) error {
		t.notice(nil, o)
		return nil
	})
}

// deploy adds objects to a unit, and the unit to the tree.
func (t *tree) deploy(unit *Unit, objects []Object) {
	if !slices.Contains(t.units, unit) {
		t.units = append(t.units, unit)
	}
	unit.Objects = append(unit.Objects, objects...)
	for _, o := range objects {
		t.notice(unit, o.Object)
	}
}
