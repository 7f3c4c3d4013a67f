package render

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/unmoor/unmoor/internal/source/manifest"
)

var (
	errGenerated = errors.New("only Argo CD can run its generators")
	errNoChart   = errors.New("it names no chart")
)

type application struct {
	Source      *argoSource  `json:"source"`
	Sources     []argoSource `json:"sources"`
	Destination struct {
		Name      string `json:"name"`
		Server    string `json:"server"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

type argoSource struct {
	RepoURL   string    `json:"repoURL"`
	Path      string    `json:"path"`
	Chart     string    `json:"chart"`
	Ref       string    `json:"ref"`
	Helm      argoHelm  `json:"helm"`
	Plugin    *struct{} `json:"plugin"`
	Kustomize struct {
		overrides
		Namespace string `json:"namespace"`
		Replicas  []struct {
			Name  string             `json:"name"`
			Count intstr.IntOrString `json:"count"`
		} `json:"replicas"`
	} `json:"kustomize"`
	Directory argoDirectory `json:"directory"`
}

type argoHelm struct {
	ReleaseName             string   `json:"releaseName"`
	ValueFiles              []string `json:"valueFiles"`
	IgnoreMissingValueFiles bool     `json:"ignoreMissingValueFiles"`
	Values                  string   `json:"values"`
	ValuesObject            values   `json:"valuesObject"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
}

type argoDirectory struct {
	Recurse bool   `json:"recurse"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`
}

func (t *tree) application(p pointer) error {
	app, err := specOf[application](p)
	if err != nil {
		return err
	}
	unit := &Unit{Cluster: cmp.Or(app.Destination.Name, app.Destination.Server)}
	if unit.Cluster == "in-cluster" || strings.HasPrefix(unit.Cluster, "https://kubernetes.default.svc") {
		unit.Cluster = ""
	}
	deploy := func(source argoSource, keys ...string) {
		objects, err := t.argoSource(p, app, source, keys)
		if err != nil {
			t.stopAt(p, err)
		}
		intoNamespace(app.Destination.Namespace, objects)
		t.deployFrom(p, unit, objects)
	}
	if app.Sources == nil && app.Source != nil {
		deploy(*app.Source, "spec", "source")
	}
	for i, source := range app.Sources {
		// One with only a ref lends its files to the others.
		if source.Path != "" || source.Chart != "" {
			deploy(source, "spec", "sources", strconv.Itoa(i))
		}
	}
	return nil
}

// argoSource builds one source, which the Application has at the given keys.
func (t *tree) argoSource(p pointer, app application, source argoSource, keys []string) ([]Object, error) {
	top, found := t.top(source.RepoURL, source.Path)
	dir := manifest.Identity(filepath.Join(top, source.Path))
	switch {
	case source.Chart != "":
		return nil, fmt.Errorf("its chart %s of %s %w", source.Chart, source.RepoURL, errElsewhere)
	case !found:
		return nil, fmt.Errorf("its path %s of %s %w", source.Path, source.RepoURL, errElsewhere)
	case source.Plugin != nil:
		return nil, errors.New("it needs a plugin, which runs a program")
	case kustomizationFile(dir) != "":
		return t.kustomize(recipe{dir: dir, via: p.via(), subject: p.subject(), edit: func(k *kustomization) {
			source.Kustomize.apply(k, source.Kustomize.Namespace, p.Object, append(keys, "kustomize")...)
			for _, r := range source.Kustomize.Replicas {
				k.Replicas = append(k.Replicas, types.Replica{Name: r.Name, Count: int64(r.Count.IntValue())})
			}
		}}), nil
	case exists(filepath.Join(dir, chartFile)):
		all, err := t.argoValues(source.Helm, top, dir)
		if err != nil {
			return nil, err
		}
		return t.helm(release{
			dir: dir, name: cmp.Or(source.Helm.ReleaseName, p.ref.Name), namespace: app.Destination.Namespace,
			values: all, via: p.via(), subject: p.subject(),
		}), nil
	}
	if jsonnet, _ := filepath.Glob(filepath.Join(dir, "*.jsonnet")); jsonnet != nil {
		t.miss("the Jsonnet files of %s", p.subject())
	}
	names, err := t.manifestsIn(dir, source.Directory.has)
	var objects []Object
	for _, name := range names {
		path := manifest.Identity(filepath.Join(dir, name))
		t.used[path] = true
		for _, written := range t.objectsIn(path) {
			objects = append(objects, unchanged(written, p.via()))
		}
	}
	return objects, err
}

// unchanged returns an object that is deployed as it is written.
func unchanged(written manifest.Object, via string) Object {
	o := written
	o.Node, o.At.Via = manifest.Flat(written.Node), via
	return Object{Object: o, Written: &written}
}

func (d argoDirectory) has(name string) bool {
	matches := func(pattern string) bool {
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(name)
	}
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) &&
		(d.Recurse || !strings.Contains(name, "/")) && matches(cmp.Or(d.Include, "*")) && !matches(d.Exclude)
}

// argoValues merges valueFiles, then valuesObject or else values, and then parameters.
func (t *tree) argoValues(helm argoHelm, top, chart string) (all values, err error) {
	for _, name := range helm.ValueFiles {
		path := filepath.Join(chart, name)
		// $NAME/ is the top of another source, which will do if it is this repository.
		if _, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(name, "$") || strings.HasPrefix(name, "/") {
			path = filepath.Join(top, rest)
		}
		if strings.Contains(name, "://") {
			return nil, fmt.Errorf("its values file %s is remote", name)
		} else if exists(path) || !helm.IgnoreMissingValueFiles {
			if all, err = t.valuesIn(path, all); err != nil {
				return nil, err
			}
		}
	}
	if helm.ValuesObject != nil {
		all = loader.MergeMaps(all, helm.ValuesObject)
	} else if all, err = mergeValues(all, helm.Values); err != nil {
		return nil, err
	}
	for _, parameter := range helm.Parameters {
		parse, value := strvals.ParseInto, parameter.Value
		if parameter.ForceString {
			parse = strvals.ParseIntoString
		}
		// A comma is part of the value, unless that is a list.
		if !strings.HasPrefix(value, "{") {
			value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
		}
		if err := parse(parameter.Name+"="+value, all); err != nil {
			return nil, fmt.Errorf("its parameter %s: %w", parameter.Name, err)
		}
	}
	return all, nil
}
