package step

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A field that Kubernetes adds fails this test, until someone has decided whether a probe needs it.
func TestAProbeKeepsWhatDecidesAdmissionAndIsolation(t *testing.T) {
	notCopied := strings.Fields(strings.Join([]string{
		// The probe has a reduced form of these, or a value of its own.
		"Volumes InitContainers Containers Affinity Resources RestartPolicy TerminationGracePeriodSeconds",
		"ActiveDeadlineSeconds DNSPolicy AutomountServiceAccountToken EnableServiceLinks",
		// Admission fills these in.
		"DeprecatedServiceAccount Overhead",
		// With these it could take another pod's place, devices or name, or never be scheduled.
		"PriorityClassName Priority PreemptionPolicy ResourceClaims",
		"Hostname Subdomain SetHostnameAsFQDN HostnameOverride",
		"SchedulerName SchedulingGates SchedulingGroup TopologySpreadConstraints",
		// These matter only to a pod that runs.
		"EphemeralContainers HostAliases DNSConfig ReadinessGates EvictionResponders",
	}, " "))
	for field := range reflect.TypeFor[corev1.PodSpec]().Fields() {
		if slices.Contains(notCopied, field.Name) {
			continue
		}
		model := new(corev1.PodSpec)
		want := reflect.ValueOf(model).Elem().FieldByIndex(field.Index)
		switch want.Kind() {
		case reflect.String:
			want.SetString("x")
		case reflect.Bool:
			want.SetBool(true)
		case reflect.Slice:
			want.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Map:
			want.Set(reflect.MakeMap(field.Type))
		default:
			want.Set(reflect.New(field.Type.Elem()))
		}
		got := reflect.ValueOf(probePod(candidate{spec: model}, time.Minute, true).Spec).FieldByIndex(field.Index)
		if !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Errorf("the probe pod lacks %s", field.Name)
		}
	}
}

func TestAProbeKeepsOnlyTheAnnotationsThatConfineIt(t *testing.T) {
	const profile, other = "container.apparmor.security.beta.kubernetes.io/db", "vault.hashicorp.com/agent-inject"
	const scc = "openshift.io/required-scc"
	got := probePod(candidate{
		spec: &corev1.PodSpec{Containers: []corev1.Container{{Name: "db"}}},
		annotations: map[string]string{
			profile: "localhost/db", profile + "-debugger": "unconfined", other: "true", scc: "anyuid",
		},
	}, time.Minute, true).Annotations
	if got[profile] == "" || got[scc] == "" || got[other] != "" || got[profile+"-debugger"] != "" {
		t.Errorf("got %v", got)
	}
}
