package render

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/unmoor/unmoor/internal/source/manifest"
)

// fluxReference names a source, or a ConfigMap or Secret.
type fluxReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
}

func (r fluxReference) String() string { return r.Kind + " " + r.Name }

// overrides are the fields of a kustomization that Flux and Argo CD can set.
type overrides struct {
	NamePrefix string        `json:"namePrefix"`
	NameSuffix string        `json:"nameSuffix"`
	Patches    []types.Patch `json:"patches"`
	Components []string      `json:"components"`
}

// apply makes the changes, which an object has at the given keys.
func (o overrides) apply(k *kustomization, namespace string, in manifest.Object, keys ...string) {
	k.Namespace = cmp.Or(namespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(o.NamePrefix, k.NamePrefix), cmp.Or(o.NameSuffix, k.NameSuffix)
	k.Patches, k.Components = append(k.Patches, o.Patches...), append(k.Components, o.Components...)
	k.place(o.Patches, in, append(keys, "patches")...)
}

type fluxKustomization struct {
	overrides
	Path            string        `json:"path"`
	SourceRef       fluxReference `json:"sourceRef"`
	TargetNamespace string        `json:"targetNamespace"`
	PostBuild       *struct {
		Substitute     map[string]string `json:"substitute"`
		SubstituteFrom []fluxReference   `json:"substituteFrom"`
	} `json:"postBuild"`
}

func specOf[T any](p pointer) (T, error) {
	var object struct {
		Spec T `json:"spec"`
	}
	err := decode(p.Node, &object)
	return object.Spec, err
}

func (t *tree) fluxKustomization(p pointer) error {
	spec, err := specOf[fluxKustomization](p)
	if err != nil {
		return err
	}
	top, found := t.top(spec.SourceRef.Name, spec.Path)
	if spec.SourceRef.Kind == "ExternalArtifact" {
		return fmt.Errorf("only Flux can assemble its %s", spec.SourceRef)
	} else if !found {
		return fmt.Errorf("its path %s of %s %w", cmp.Or(spec.Path, "./"), spec.SourceRef, errElsewhere)
	}
	// A directory of Flux's objects stands for a cluster.
	unit := &Unit{Cluster: t.name(filepath.Dir(t.start))}
	if p.unit != nil && p.unit.Cluster == "" {
		p.unit.Cluster = unit.Cluster
	}
	r := recipe{
		dir: manifest.Identity(filepath.Join(top, spec.Path)), subject: p.subject(),
		via:  fmt.Sprintf("Kustomization %s from %s", p.ref, unit.Cluster),
		edit: func(k *kustomization) { spec.apply(k, spec.TargetNamespace, p.Object, "spec") },
	}
	if kustomizationFile(r.dir) == "" {
		if r.resources, err = t.manifestsIn(r.dir, fluxTakes.MatchString); err != nil || r.resources == nil {
			return err
		}
	}
	objects := t.kustomize(r)
	if spec.PostBuild != nil {
		variables, complete := map[string]string{}, true
		for _, from := range spec.PostBuild.SubstituteFrom {
			data, found := t.config(from, p.ref.Namespace)
			maps.Copy(variables, data)
			complete = complete && (found || from.Optional)
		}
		maps.Copy(variables, spec.PostBuild.Substitute)
		substitute(objects, variables, complete)
	}
	t.deployFrom(p, unit, objects)
	return nil
}

// fluxTakes matches what Flux puts into the kustomization of a directory that has none.
var fluxTakes = regexp.MustCompile(`(\.ya?ml|/)$`)

var variable = regexp.MustCompile(`\$?\$\{(\w+)(:?[=-][^}]*)?\}`)

// substitute fills in Flux's variables. A default counts only if all variables are known.
func substitute(objects []Object, variables map[string]string, complete bool) {
	const key = "kustomize.toolkit.fluxcd.io/substitute"
	fill := func(written string) string {
		parts := variable.FindStringSubmatch(written)
		value, known := variables[parts[1]]
		switch {
		case strings.HasPrefix(written, "$$"):
			return written[1:]
		case value == "" && (known || complete) && parts[2] != "":
			return strings.TrimPrefix(parts[2], ":")[1:]
		case known:
			return value
		}
		return written
	}
	for _, o := range objects {
		_, metadata := manifest.Find(o.Node, "metadata")
		if text(metadata, "annotations", key) == "disabled" || text(metadata, "labels", key) == "disabled" {
			continue
		}
		eachScalar(o.Node, func(n *yaml.Node) {
			// Flux substitutes in the text, so what is filled in may be a number.
			if filled := variable.ReplaceAllStringFunc(n.Value, fill); filled != n.Value {
				n.Value, n.Tag, n.Style = filled, "", 0
			}
		})
	}
}

func isConfig(o manifest.Object) bool { return o.Kind == "ConfigMap" || o.Kind == "Secret" }

// config returns the data of a ConfigMap or a Secret that the tree deploys, or that lies beside a plain file.
func (t *tree) config(ref fluxReference, namespace string) (map[string]string, bool) {
	for _, o := range slices.Concat(t.configs, t.beside(ref.Name)) {
		own := text(o.Node, "metadata", "namespace")
		if string(o.Kind) != ref.Kind || text(o.Node, "metadata", "name") != ref.Name ||
			own != namespace && own != "" && namespace != "" || text(o.Node, "sops", "mac") != "" {
			continue
		}
		var config struct {
			Data       map[string]string `json:"data"`
			StringData map[string]string `json:"stringData"`
		}
		if decode(o.Node, &config) != nil {
			continue
		}
		data := map[string]string{}
		for key, value := range config.Data {
			if plain, err := base64.StdEncoding.DecodeString(value); err == nil && o.Kind == "Secret" {
				value = string(plain)
			}
			data[key] = value
		}
		maps.Copy(data, config.StringData)
		return data, true
	}
	return nil, false
}

// beside returns the objects of the files that have a name in them, in the start's directory.
// Further away, they may be another cluster's.
func (t *tree) beside(name string) (objects []manifest.Object) {
	for _, path := range slices.Sorted(maps.Keys(t.files)) {
		if filepath.Dir(path) == filepath.Dir(t.start) && bytes.Contains(t.files[path].Text, []byte(name)) {
			objects = append(objects, t.objectsIn(path)...)
		}
	}
	return objects
}

type helmRelease struct {
	Chart struct {
		Spec struct {
			Chart                    string        `json:"chart"`
			SourceRef                fluxReference `json:"sourceRef"`
			ValuesFiles              []string      `json:"valuesFiles"`
			IgnoreMissingValuesFiles bool          `json:"ignoreMissingValuesFiles"`
		} `json:"spec"`
	} `json:"chart"`
	ChartRef        *fluxReference  `json:"chartRef"`
	ReleaseName     string          `json:"releaseName"`
	TargetNamespace string          `json:"targetNamespace"`
	Values          values          `json:"values"`
	ValuesFrom      []fluxReference `json:"valuesFrom"`
	PostRenderers   []struct {
		Kustomize overrides `json:"kustomize"`
	} `json:"postRenderers"`
}

func (t *tree) helmRelease(p pointer) error {
	spec, err := specOf[helmRelease](p)
	chart := spec.Chart.Spec
	top, found := t.top(chart.SourceRef.Name, chart.Chart)
	switch {
	case err != nil:
		return err
	case spec.ChartRef != nil:
		return fmt.Errorf("its chart is in %s", spec.ChartRef)
	case chart.Chart == "":
		return errNoChart
	case !found || chart.SourceRef.Kind == "HelmRepository":
		return fmt.Errorf("its chart %s is in %s", chart.Chart, chart.SourceRef)
	}
	r := release{
		dir: filepath.Join(top, chart.Chart), via: p.via(), subject: p.subject(),
		name:      cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+p.ref.Name, "-")),
		namespace: cmp.Or(spec.TargetNamespace, p.ref.Namespace, t.namespace),
	}
	for _, name := range chart.ValuesFiles {
		if path := filepath.Join(top, name); exists(path) || !chart.IgnoreMissingValuesFiles {
			if r.defaults, err = t.valuesIn(path, r.defaults); err != nil {
				return err
			}
		}
	}
	if r.values, err = t.releaseValues(p, spec); err != nil {
		return err
	}
	objects := t.helm(r)
	for i, post := range spec.PostRenderers {
		edit := func(k *kustomization) {
			post.Kustomize.apply(k, "", p.Object, "spec", "postRenderers", strconv.Itoa(i), "kustomize")
		}
		if objects != nil {
			objects = t.kustomize(recipe{dir: top, via: r.via, subject: r.subject, objects: objects, edit: edit})
		}
	}
	// Its PVC is often beside it.
	t.deploy(cmp.Or(p.unit, &Unit{}), objects)
	return nil
}

// releaseValues merges valuesFrom in order, and then values. A targetPath wins over both.
func (t *tree) releaseValues(p pointer, spec helmRelease) (all values, err error) {
	var assignments []string
	for _, from := range spec.ValuesFrom {
		data, _ := t.config(from, p.ref.Namespace)
		written, found := data[cmp.Or(from.ValuesKey, "values.yaml")]
		switch {
		case !found:
			t.miss("the values that %s takes from %s, which is encrypted or is not in the input", p.subject(), from)
		case from.TargetPath != "":
			assignments = append(assignments, from.TargetPath+"="+written)
		default:
			// The parser's words could quote a secret.
			if all, err = mergeValues(all, written); err != nil {
				return nil, fmt.Errorf("its values in %s are not valid YAML", from)
			}
		}
	}
	all = loader.MergeMaps(all, spec.Values)
	for _, assignment := range assignments {
		if strvals.ParseInto(assignment, all) != nil {
			path, _, _ := strings.Cut(assignment, "=")
			return nil, fmt.Errorf("its value for targetPath %s cannot be set", path)
		}
	}
	return all, nil
}
