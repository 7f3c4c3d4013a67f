package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

const kindHelmRelease = "HelmRelease"

// A pointer is an object that tells Flux or Argo CD what to deploy.
type pointer struct {
	manifest.Object
	ref snapshot.Ref
	// unit is the one that it is in, or nil if it is in a plain file.
	unit   *Unit
	follow func(*tree, pointer) error
}

func followerOf(o manifest.Object) func(*tree, pointer) error {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	switch string(o.Kind) + "." + group {
	case "Kustomization.kustomize.toolkit.fluxcd.io":
		return (*tree).fluxKustomization
	case "HelmRelease.helm.toolkit.fluxcd.io":
		return (*tree).helmRelease
	case "Application.argoproj.io":
		return (*tree).application
	case "ApplicationSet.argoproj.io":
		return func(*tree, pointer) error { return errGenerated }
	}
	return nil
}

// mayHavePointers spares most files a second parse.
func mayHavePointers(f *manifest.File) bool {
	has := func(word string) bool { return bytes.Contains(f.Text, []byte(word)) }
	return has("toolkit.fluxcd.io/") || has("argoproj.io/") && has("Application")
}

// subject names a pointer in what was not seen.
func (p pointer) subject() string {
	return fmt.Sprintf("%s %s (%s:%d)", p.Kind, p.ref, p.At.File, p.At.Line)
}

// via names it in the places of what it deploys.
func (p pointer) via() string {
	return fmt.Sprintf("%s %s in %s", p.Kind, p.ref, cmp.Or(p.At.Via, p.At.File))
}

// notice keeps an object if it bears on what else is deployed.
func (t *tree) notice(unit *Unit, o manifest.Object) {
	if follow := followerOf(o); follow != nil {
		_, metadata := manifest.Find(o.Node, "metadata")
		ref := snapshot.Ref{Kind: o.Kind, Namespace: text(metadata, "namespace"), Name: text(metadata, "name")}
		t.queue = append(t.queue, pointer{o, ref, unit, follow})
	} else if isConfig(o) {
		t.configs = append(t.configs, o)
	}
}

// maxPointers ends a chart that renders Applications of itself under ever new names.
const maxPointers = 10_000

// grow follows pointers until none is left. Releases come last, when all ConfigMaps with values are known.
func (t *tree) grow(begin func(*tree)) {
	for begin(t); len(t.queue) > 0 && t.ctx.Err() == nil; {
		next := max(0, slices.IndexFunc(t.queue, func(p pointer) bool { return p.Kind != kindHelmRelease }))
		p := t.queue[next]
		t.queue = slices.Delete(t.queue, next, next+1)
		if len(t.followed) > maxPointers {
			t.miss("%s and others, since one file leads to more than %d", p.subject(), maxPointers)
			return
		} else if err := t.followOnce(p); err != nil {
			t.stopAt(p, err)
		}
	}
}

// stopAt records why a pointer cannot be followed. Its patches may still be for files that are here.
func (t *tree) stopAt(p pointer, why error) {
	t.miss("%s: %v", p.subject(), why)
	eachScalar(p.Node, func(n *yaml.Node) {
		if p.Kind != kindHelmRelease && !errors.Is(why, errElsewhere) && patchOfStrategy.MatchString(n.Value) {
			t.unapplied = p.subject()
		}
	})
}

var (
	patchOfStrategy = regexp.MustCompile(`/spec/strategy|\bstrategy"?:`)
	errElsewhere    = errors.New("is not in this repository")
)

// A visit is a pointer as it was built. One source may be built into several.
type visit struct {
	object string
	// unit is set for a HelmRelease, which is deployed into each unit that has it.
	unit *Unit
}

// followOnce ends a cycle: Flux's own Kustomization deploys the directory that it is in, and an Application may.
func (t *tree) followOnce(p pointer) error {
	spec, err := specOf[json.RawMessage](p)
	if err != nil {
		return err
	}
	v := visit{object: p.subject() + string(spec)}
	if p.Kind == kindHelmRelease {
		v.unit = p.unit
	}
	if t.followed[v] {
		return nil
	}
	t.followed[v] = true
	return p.follow(t, p)
}

// deployFrom adds what a pointer leads to. If that holds the pointer itself, what came with it must not count twice.
func (t *tree) deployFrom(p pointer, unit *Unit, objects []Object) {
	again := map[string]bool{}
	for _, o := range objects {
		again[o.At.String()] = o.Written != nil
	}
	if p.unit != nil && again[p.At.String()] {
		p.unit.Objects = slices.DeleteFunc(p.unit.Objects, func(o Object) bool { return again[o.At.String()] })
		t.queue = slices.DeleteFunc(t.queue, func(q pointer) bool { return q.unit == p.unit && again[q.At.String()] })
	}
	t.deploy(unit, objects)
}

// manifestsIn lists the files of Kubernetes objects beneath a directory, relative to it. wanted is asked of each file,
// and of each directory that has a kustomization, which then stands for all beneath it.
func (t *tree) manifestsIn(dir string, wanted func(relative string) bool) (found []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch path := filepath.Join(dir, relative); {
		case err != nil || path == dir:
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || exists(filepath.Join(path, chartFile))):
			return fs.SkipDir
		case entry.IsDir() && kustomizationFile(path) != "":
			if k, err := t.kustomizationIn(path); wanted(relative+"/") && (err != nil || !k.isComponent()) {
				found = append(found, "./"+relative)
			}
			return fs.SkipDir
		case !entry.IsDir() && wanted(relative) && t.objectsIn(path) != nil:
			found = append(found, "./"+relative)
		}
		return nil
	})
	return found, err
}

// objectsIn returns none of a broken file, which is then linted by itself and reported.
func (t *tree) objectsIn(path string) (objects []manifest.Object) {
	f, err := t.open(path)
	if err != nil || f.Objects(func(o manifest.Object) error { objects = append(objects, o); return nil }) != nil {
		return nil
	}
	return objects
}

// valuesIn merges a file into values. Later ones win.
func (t *tree) valuesIn(path string, into values) (values, error) {
	f, err := t.take(path)
	if err != nil {
		return into, err
	}
	return mergeValues(into, string(f.Text))
}

func mergeValues(into values, written string) (values, error) {
	more, err := loader.LoadValues(strings.NewReader(written))
	return loader.MergeMaps(into, more), err
}
