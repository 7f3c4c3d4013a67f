package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

type reading struct {
	into *snapshot.Snapshot
	// These refer to one another by name, and so wait until all have been read.
	drafts  []draft
	scalers []scaler
}

// Read makes one snapshot of the files, and of objects that have been built. namespace is that of those that name none.
func Read(files []*File, namespace string, built ...Object) (*snapshot.Snapshot, error) {
	r := &reading{into: snapshot.New()}
	r.into.Manifests.Namespace, r.into.Input.Files = namespace, len(files)
	for _, f := range files {
		before := r.into.Manifests.Objects
		if err := f.Objects(r.add); err != nil && !r.excuses(f, err, len(files) > 1) {
			return nil, err
		}
		if r.into.Manifests.Objects == before {
			r.into.Input.PassedOver++
		}
	}
	for _, o := range built {
		if err := r.add(o); err != nil {
			return nil, err
		}
	}
	r.link()
	return r.into, nil
}

// excuses reports whether a file that cannot be read is no reason to stop.
func (r *reading) excuses(f *File, err error, amongMany bool) bool {
	kinds := f.apparentKinds()
	switch {
	case !f.Walked:
		// A glob may have named one such as a tsconfig.json with comments.
		return amongMany && strings.HasSuffix(f.Name, ".json") && kinds == nil
	case !errors.Is(err, errUnrendered):
		return kinds == nil
	case slices.ContainsFunc(kinds, isExamined):
		r.into.AddUnseen(fmt.Sprintf("%s, which is %v", f.Name, errUnrendered))
	}
	return true
}

func isExamined(kind snapshot.Kind) bool {
	return slices.Contains(workloadKinds, kind) || kind == snapshot.KindPVC || kind == snapshot.KindStorageClass
}

func (r *reading) add(o Object) error {
	r.into.Manifests.Objects++
	if !o.Kind.IsKnown(o.APIVersion) {
		if meant := snapshot.ResourceNamed(string(o.Kind)).Kind; meant.IsKnown(o.APIVersion) {
			r.into.AddUnseen(fmt.Sprintf("the object at %s: its kind must be written %s", o.At, meant))
		}
		return nil
	}
	m := &r.into.Manifests
	switch o.Kind {
	case snapshot.KindPVC:
		pvc := pvcOf(o, declare(o), o.Node)
		if _, spec := Find(o.Node, "spec"); slices.ContainsFunc(pvc.Modes, isVariable) {
			return r.unlessVariable(unfilled(o, spec, "accessModes"))
		}
		// One with no access mode is a patch of another.
		if len(pvc.Modes) > 0 {
			m.PVCs = append(m.PVCs, pvc)
		}
	case snapshot.KindStorageClass:
		m.Classes = append(m.Classes, classOf(o))
	case snapshot.KindPV:
		return r.addVolume(o)
	case snapshot.KindAutoscaler, snapshot.KindScaledObject:
		return r.unlessVariable(r.addScaler(o))
	default:
		if slices.Contains(workloadKinds, o.Kind) {
			return r.unlessVariable(r.addWorkload(o))
		}
	}
	return nil
}

// errVariable is a value that Flux, envsubst or a template has yet to fill in.
var errVariable = errors.New("has yet to be filled in")

func isVariable(written string) bool {
	return strings.HasPrefix(written, "$") || strings.Contains(written, "{{")
}

func unfilled(o Object, n *yaml.Node, key string) error {
	return fmt.Errorf("%s: its %s %w", o.locate(n, key), key, errVariable)
}

func (r *reading) unlessVariable(err error) error {
	if errors.Is(err, errVariable) {
		r.into.AddUnseen("the object at " + err.Error())
		return nil
	}
	return err
}

func declare(o Object) snapshot.Declared {
	_, metadata := Find(o.Node, "metadata")
	d := snapshot.Declared{
		Ref:        snapshot.Ref{Kind: o.Kind, Namespace: text(metadata, "namespace"), Name: cmp.Or(text(metadata, "name"), text(metadata, "generateName"))},
		APIVersion: o.APIVersion, At: o.At,
	}
	d.Ignored = ignored(metadata)
	return d
}

func ignored(metadata *yaml.Node) []string {
	return strings.Fields(strings.ReplaceAll(text(metadata, "annotations", snapshot.IgnoreAnnotation), ",", " "))
}

var hugeExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)

// pvcOf reads a PVC, or a template for one.
func pvcOf(o Object, declared snapshot.Declared, n *yaml.Node) *snapshot.DeclaredPVC {
	pvc := &snapshot.DeclaredPVC{
		Declared: declared, Modes: texts(n, "spec", "accessModes"), ModesAt: o.locate(n, "spec", "accessModes"),
		PV: text(n, "spec", "volumeName"), Block: text(n, "spec", "volumeMode") == "Block",
		Class: cmp.Or(text(n, "metadata", "annotations", "volume.beta.kubernetes.io/storage-class"), text(n, "spec", "storageClassName")),
	}
	// Parsing a quantity with a huge exponent takes for ever.
	if written := text(n, "spec", "resources", "requests", "storage"); !hugeExponent.MatchString(written) {
		if size, err := resource.ParseQuantity(written); err == nil {
			pvc.Size = size.Value()
		}
	}
	return pvc
}

func classOf(o Object) *snapshot.DeclaredClass {
	class := &snapshot.DeclaredClass{
		Declared: declare(o), Provisioner: text(o.Node, "provisioner"), Parameters: textMap(o.Node, "parameters"),
		WaitsForPod: text(o.Node, "volumeBindingMode") == "WaitForFirstConsumer", ModeAt: o.locate(o.Node, "volumeBindingMode"),
	}
	for _, term := range items(o.Node, "allowedTopologies") {
		for _, expression := range items(term, "matchLabelExpressions") {
			class.Zones += len(items(expression, "values"))
		}
	}
	return class
}

func (r *reading) addVolume(o Object) error {
	raw := fmt.Appendf(nil, `{"metadata":{"name":%s},"spec":`,
		appendJSON(nil, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: declare(o).Name}))
	_, spec := Find(o.Node, "spec")
	if err := object.NewDecoder(r.into, nil).Object(append(appendJSON(raw, spec), '}'), o.Kind, o.At.String()); err != nil {
		return fmt.Errorf("%s: %w", o.At, err)
	}
	return nil
}
