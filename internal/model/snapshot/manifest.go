package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// IgnoreAnnotation lists, with commas, the rules that lint is not to report of an object, or says "all".
const IgnoreAnnotation = "unmoor.io/ignore"

// Location is a place in a manifest. Lines and columns start at 1, and columns count characters.
type Location struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Template is the chart's file that the object was rendered from.
	Template string `json:"template,omitempty"`
	// Via names the overlay, chart or release that the object was built through.
	Via string `json:"via,omitempty"`
}

func (l Location) String() string { return fmt.Sprintf("%s:%d:%d", l.File, l.Line, l.Column) }

// Manifests are objects as they are written. Two files may declare the same name.
type Manifests struct {
	// Namespace is that of the objects that name none.
	Namespace string
	// Objects counts them all, of whatever kind.
	Objects   int
	Workloads []*Workload
	PVCs      []*DeclaredPVC
	Classes   []*DeclaredClass
}

// NamespaceOf returns the namespace that an object will be in.
func (m *Manifests) NamespaceOf(ref Ref) string { return cmp.Or(ref.Namespace, m.Namespace, "default") }

// OnlyNamespace returns the namespace that workloads and PVCs name, unless they name none or several.
func (m *Manifests) OnlyNamespace() string {
	named := map[string]bool{}
	for _, w := range m.Workloads {
		named[w.Namespace] = true
	}
	for _, pvc := range m.PVCs {
		named[pvc.Namespace] = true
	}
	if delete(named, ""); len(named) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(named))[0]
}

// Declared is what every object in a manifest has.
type Declared struct {
	Ref
	APIVersion string
	At         Location
	Ignored    []string
}

// Ignores reports whether the object's annotation silences a rule.
func (d *Declared) Ignores(rule string) bool {
	return slices.Contains(d.Ignored, rule) || slices.Contains(d.Ignored, "all")
}

// DeclaredPVC is a PVC, or a template for PVCs.
type DeclaredPVC struct {
	Declared
	Modes     AccessModes
	ModesAt   Location
	PV, Class string
	// Size is in bytes, or 0 if it is not given.
	Size int64
	// Block is true if it has no filesystem.
	Block bool
}

// DeclaredClass is a StorageClass.
type DeclaredClass struct {
	Declared
	Provisioner string
	WaitsForPod bool
	ModeAt      Location
	Parameters  map[string]string
	// Zones counts the values of its allowedTopologies.
	Zones int
}

// Workload is anything that makes pods, or a pod by itself.
type Workload struct {
	Declared
	// Replicas is how many pods run at once, and MostReplicas how many may under an autoscaler. A DaemonSet has two.
	Replicas, MostReplicas int
	// ReplicasAt is what sets MostReplicas.
	ReplicasAt Location
	Autoscaled bool
	// Rollout is nil unless a new pod can be made while an old one is kept.
	Rollout *Rolling
	PodTemplate
}

// PodTemplate holds what lint needs of a workload's pods.
type PodTemplate struct {
	Labels map[string]string
	// Node is the one node that its pods may run on, if there is only one.
	Node string
	// Follows select the pods that its own must share a node with.
	Follows []labels.Selector
	Volumes []WorkloadVolume
	// OwnPVCs are the templates from which each pod gets PVCs of its own.
	OwnPVCs    []*DeclaredPVC
	Containers []Container
	// WalksAt is where fsGroup is set, if nothing keeps the kubelet from visiting every file.
	WalksAt *Location
}

// Rolling is the way in which a workload replaces its pods.
type Rolling struct {
	At Location
	// MaxUnavailable is a number of pods, after the kind's defaults and rounding.
	MaxUnavailable int
	// Keeps names what keeps old pods running whatever MaxUnavailable says, if anything does.
	Keeps string
}

// WorkloadVolume is a volume of a pod template.
type WorkloadVolume struct {
	PodVolume
	At       Location
	HostPath string
	EmptyDir bool
	ReadOnly bool
}

// Container holds what lint needs of a container.
type Container struct {
	Name string
	At   Location
	// Words are its image, command and arguments, and PreStop those of that hook.
	Words, PreStop string
	// Init is true of an init container, and so of a sidecar that the kubelet stops last.
	Init   bool
	Mounts []ContainerMount
}

// ContainerMount is one of a container's volumeMounts.
type ContainerMount struct {
	Volume, Propagation, SubPath string
	ReadOnly                     bool
	At                           Location
}

// Storage is a PVC or a disk, and the workloads that name it.
type Storage struct {
	// PVC is nil for a disk that is named inline, and for a PVC that was not seen.
	PVC   *DeclaredPVC
	Users []*Workload
}

type declaredIndex struct {
	claims  map[Ref][]*DeclaredPVC
	storage map[storageKey]*Storage
	classes map[string][]*DeclaredClass
	leaders map[leadersKey][]*Workload
}

type storageKey struct {
	pvc     *DeclaredPVC
	missing Ref
	disk    string
}

func (v *View) indexManifests() {
	m := &v.Manifests
	v.declared = declaredIndex{
		claims:  groupBy(m.PVCs, func(c *DeclaredPVC) Ref { return Ref{KindPVC, m.NamespaceOf(c.Ref), c.Name} }),
		classes: groupBy(m.Classes, func(c *DeclaredClass) string { return c.Name }),
		storage: map[storageKey]*Storage{},
		leaders: indexLeaders(m),
	}
	for _, w := range m.Workloads {
		for _, volume := range w.Volumes {
			key := v.storageKey(w, volume)
			if key == (storageKey{}) {
				continue
			}
			if v.declared.storage[key] == nil {
				v.declared.storage[key] = &Storage{PVC: key.pvc}
			}
			if s := v.declared.storage[key]; len(s.Users) == 0 || s.Users[len(s.Users)-1] != w {
				s.Users = append(s.Users, w)
			}
		}
	}
}

func (v *View) storageKey(w *Workload, volume WorkloadVolume) storageKey {
	if volume.PVC == "" {
		return storageKey{disk: volume.Disk}
	}
	name := Ref{KindPVC, v.Manifests.NamespaceOf(w.Ref), volume.PVC}
	claims := v.declared.claims[name]
	if len(claims) == 0 {
		return storageKey{missing: name}
	}
	return storageKey{pvc: Nearest(claims, w.At, func(c *DeclaredPVC) Location { return c.At })}
}

// Nearest picks among objects of one name, as a directory of several apps or overlays has: the one in the same file,
// or else in the closest directory. Of equals it takes the last, as applying them in order would.
func Nearest[T any](candidates []T, to Location, at func(T) Location) T {
	closeness := func(candidate T) int {
		if at(candidate).File == to.File {
			return 2*len(to.File) + 2
		}
		a, b, shared := filepath.ToSlash(filepath.Dir(at(candidate).File))+"/", filepath.ToSlash(filepath.Dir(to.File))+"/", 0
		for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
			if a[i] == '/' {
				shared = 2 * (i + 1)
			}
		}
		if a == b {
			shared++
		}
		return shared
	}
	best := candidates[0]
	for _, candidate := range candidates[1:] {
		if closeness(candidate) >= closeness(best) {
			best = candidate
		}
	}
	return best
}

// StorageOf returns what a workload's volume stands for, or nil if it is neither a PVC nor a disk.
func (v *View) StorageOf(w *Workload, volume WorkloadVolume) *Storage {
	return v.declared.storage[v.storageKey(w, volume)]
}

// ClassOf returns the PVC's StorageClass, if the manifests declare it.
func (v *View) ClassOf(pvc *DeclaredPVC) *DeclaredClass {
	if classes := v.declared.classes[pvc.Class]; len(classes) > 0 {
		return Nearest(classes, pvc.At, func(c *DeclaredClass) Location { return c.At })
	}
	return nil
}

// MissingPVCs returns the PVCs that workloads name, and that the manifests do not declare.
func (v *View) MissingPVCs() []Ref {
	var missing []Ref
	for key := range v.declared.storage {
		if key.missing.Name != "" {
			missing = append(missing, key.missing)
		}
	}
	slices.SortFunc(missing, Ref.Compare)
	return missing
}
