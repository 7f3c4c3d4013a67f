package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Scope is the part of a cluster to look at.
type Scope struct {
	// Namespace is empty for all of them. A target that has none is not confined to it.
	Namespace string
	// Targets narrow the scope to the chains of these objects.
	Targets []snapshot.Ref
	// Selector narrows it to the pods and PVCs that have these labels.
	Selector string
	// Deleted says that the targets are PVs and PVCs which need not exist. A Namespace stands for all its PVCs.
	Deleted bool
	// Former adds the PVs that were bound to those PVCs, which takes a list of all PVs. Alone follows no chain.
	Former, Alone bool
	// Drain, for one target that is a node, adds what the checks of that phase of its drain need.
	Drain snapshot.DrainPhase
}

// ChainOf returns the scope of one object.
func ChainOf(target snapshot.Ref) Scope {
	if target.Name == "" {
		return Scope{Namespace: target.Namespace}
	}
	return Scope{Namespace: target.Namespace, Targets: []snapshot.Ref{target}}
}

// Named reports whether the scope has targets.
func (s Scope) Named() bool { return len(s.Targets) > 0 }

// Only reports whether the scope has targets, and all are of this kind.
func (s Scope) Only(kind snapshot.Kind) bool {
	return s.Named() && !slices.ContainsFunc(s.Targets, func(target snapshot.Ref) bool { return target.Kind != kind })
}

// Aim narrows the scope to arguments in kubectl's spellings: TYPE/NAME..., TYPE NAME..., or NAME... of the kind bare,
// unless that is empty.
func (s Scope) Aim(bare snapshot.Kind, args ...string) (Scope, error) {
	if len(args) == 0 {
		return s, nil
	}
	typed, names := SplitType(bare, args)
	for _, arg := range names {
		kind, name, slashed := strings.Cut(arg, "/")
		switch {
		case slashed != strings.Contains(args[0], "/"):
			return s, errors.New("give every name as TYPE/NAME, or give one TYPE and then only names")
		case slashed && name == "", !slashed && typed == "":
			return s, fmt.Errorf("%q is not TYPE/NAME, such as pvc/data", arg)
		case !slashed:
			kind, name = typed, arg
		}
		r, err := targetNamed(kind)
		switch target := r.Ref(s.Namespace, name); {
		case err != nil:
			return s, err
		case len(validation.IsDNS1123Subdomain(name)) > 0:
			return s, fmt.Errorf("%q is not a valid name for a %s", name, r.Singular())
		case r == namespaces && len(names) > 1:
			return s, errors.New("a namespace goes with no other name: give one at a time, or -A for all of them")
		case r == namespaces:
			s.Namespace = name
		case !slices.Contains(s.Targets, target):
			s.Targets = append(slices.Clip(s.Targets), target)
		}
	}
	if len(names) > 0 {
		return s, nil
	}
	if _, err := targetNamed(typed); err != nil {
		return s, err
	}
	return s, fmt.Errorf("%q is a type, and no name follows it: give %s/NAME, or leave it out", typed, typed)
}

// SplitType returns the TYPE of the arguments that have no slash, and the arguments without it.
func SplitType(bare snapshot.Kind, args []string) (typed string, names []string) {
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		// A name may have dots too, so only an API group makes a type of what comes before one.
		word, group, _ := strings.Cut(strings.ToLower(args[0]), ".")
		r := snapshot.ResourceNamed(word)
		if r.Kind != "" && slices.Contains([]string{"", r.Group, r.Version + "." + r.Group}, group) {
			return args[0], args[1:]
		}
	}
	return strings.ToLower(string(bare)), args
}

func targetNamed(typed string) (snapshot.Resource, error) {
	word, _, _ := strings.Cut(strings.ToLower(typed), ".")
	if r := snapshot.ResourceNamed(word); slices.Contains(targets, r) {
		return r, nil
	}
	var known []string
	for _, r := range targets {
		known = append(known, r.Singular())
	}
	return snapshot.Resource{}, fmt.Errorf("unknown type %q: choose from %s", typed, strings.Join(known, ", "))
}

// Args returns the arguments that ask for the scope.
func (s Scope) Args() []string {
	var args []string
	namespaced := func(target snapshot.Ref) bool { return target.Namespace != "" }
	switch {
	case s.Named() && !slices.ContainsFunc(s.Targets, namespaced):
	case s.Namespace == "":
		args = []string{"-A"}
	default:
		args = []string{"-n", s.Namespace}
	}
	for _, target := range s.Targets {
		args = append(args, target.Arg())
	}
	if s.Selector != "" {
		args = append(args, "-l", s.Selector)
	}
	return args
}

func (s Scope) String() string { return strings.Join(s.Args(), " ") }

func (s Scope) validate() error {
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		return fmt.Errorf("%q is not a valid name for a namespace", s.Namespace)
	}
	if _, err := labels.Parse(s.Selector); err != nil {
		return fmt.Errorf("%q is not a label selector: %w", s.Selector, err)
	}
	return nil
}
