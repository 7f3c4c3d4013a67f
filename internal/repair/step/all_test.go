package step_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair/step"
)

func TestEveryStepIsListed(t *testing.T) {
	declares, listed := regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) Spec\(\)`), map[string]bool{}
	for _, s := range step.All {
		listed[reflect.TypeOf(s).Name()] = true
	}
	files, _ := filepath.Glob("*.go") // the pattern is sound
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, match := range declares.FindAllStringSubmatch(string(source), -1) {
			if !listed[match[1]] || i > 0 {
				t.Errorf("%s must be listed in all.go, and be the only step in %s", match[1], file)
			}
		}
	}
}

func TestEveryStepDeclaresWhatTheLoopNeeds(t *testing.T) {
	for _, s := range step.All {
		spec := s.Spec()
		_, changes := s.(step.Change)
		_, verifies := s.(step.Verifier)
		switch {
		case spec.Action == "" || spec.Risk == "":
			t.Errorf("%T has no Action, or no Risk", s)
		case !changes && !verifies:
			t.Errorf("%T is neither a Change nor a Verifier", s)
		case changes && (spec.Event == "" || spec.Progress == "" || spec.Waits || spec.Where == step.Anywhere):
			t.Errorf("%T changes something, so it needs an Event, a Progress text and a place, and is no wait", s)
		case changes && (withObjects(s).Spec().Lock == step.Lock{} && !spec.Optional && !spec.Protects && !spec.Undoes ||
			withObjects(s).Spec().Guard.Subject.Name == ""):
			t.Errorf("%T changes something, so it needs a Lock and a Guard.Subject", s)
		}
	}
}

// withObjects returns the step with a name in each of its objects.
func withObjects(s step.Step) step.Step {
	value := reflect.New(reflect.TypeOf(s)).Elem()
	for _, field := range reflect.VisibleFields(value.Type()) {
		if field.Type == reflect.TypeFor[finding.Object]() {
			value.FieldByIndex(field.Index).Set(reflect.ValueOf(finding.Object{Ref: snapshot.Ref{Name: "x"}}))
		}
	}
	return value.Interface().(step.Step)
}

// granted returns "verb resource.group" for all that a ClusterRole of the chart allows with every risk allowed.
// test/e2e holds this manifest against the chart.
func granted(t *testing.T, name string) map[string]bool {
	manifest, err := os.ReadFile("../../../deploy/manifests/heal.yaml")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]bool{}
	for document := range strings.SplitSeq(string(manifest), "\n---") {
		var role rbacv1.ClusterRole
		if yaml.Unmarshal([]byte(document), &role) != nil || role.Kind != "ClusterRole" || role.Name != name {
			continue
		}
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					all[verb+" "+resource+"."+rule.APIGroups[0]] = true
				}
			}
		}
	}
	return all
}

func TestTheChartGrantsWhatTheStepsNeed(t *testing.T) {
	controller, agent, needed := granted(t, "unmoor-controller"), granted(t, "unmoor-agent"), map[string]bool{}
	for _, s := range step.All {
		if slices.Equal(s.Spec().Repairs, []step.Repair{step.Rescue}) {
			continue
		}
		for _, p := range s.Spec().RBAC {
			permission := p.Verb + " " + p.Resource + "." + p.Group
			needed[permission] = true
			if !controller[permission] || s.Spec().Where.AgentMay() && !agent[permission] {
				t.Errorf("%T needs %q: add it to deploy/chart/templates/_rbac.tpl, and run make generate", s, permission)
			}
		}
	}
	noChange := regexp.MustCompile(`^(get|list|watch) | (events|leases|volumeincidents)\b`)
	for permission := range controller {
		if !needed[permission] && !noChange.MatchString(permission) {
			t.Errorf("the controller may %q, which no step needs", permission)
		}
	}
	for permission := range agent {
		if !noChange.MatchString(permission) {
			t.Errorf("the agent may %q, which reaches beyond its node", permission)
		}
	}
}
