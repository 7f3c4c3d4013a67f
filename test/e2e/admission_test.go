//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab"
)

// A write is one that RBAC lets an account make, and that a policy refuses with these words, if any.
type write struct{ account, verb, path, body, refusal string }

const (
	notItsLock     = "only its own locks"
	notItsIncident = "only the incidents of its own node"
	notItsEvent    = "name unmoor as their source"
	notItsTaint    = "but its own taint"
	notItsEntry    = "but its own entries in volumesAttached"
	notItsHelper   = "no pod but unmoor's helper"

	agentsNode = "here"
	incidents  = "/apis/unmoor.io/v1alpha1/namespaces/default/volumeincidents"
)

func incidentOf(name, reporter, kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: unmoor.io/v1alpha1, kind: VolumeIncident, metadata: {name: %s, namespace: default, labels: {unmoor.io/reporter: %s}},
 spec: {cause: dead-mount, subject: {kind: Pod, name: any}, scope: {kind: %s, name: %s}}}`, name, reporter, kind, scope)
}

func nodeWith(name, taint string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {taints: [%s]}}", name, taint)
}

func outOfService(value string) string {
	return `{"key": "node.kubernetes.io/out-of-service", "value": "` + value + `", "effect": "NoExecute"}`
}

func patchNode(name, op, path, value, refusal string) write {
	return write{"controller", http.MethodPatch, "/api/v1/nodes/" + name, fmt.Sprintf(`[{"op": %q, "path": %q, "value": %s}]`, op, path, value), refusal}
}

func taintWrites(ownTaintRefusal string) []write {
	const restage = `{"key": "unmoor.io/restage-0", "value": "1", "effect": "%s"}`
	return []write{
		patchNode("plain", "add", "/spec/taints/-", fmt.Sprintf(restage, "NoSchedule"), ownTaintRefusal),
		patchNode("plain", "add", "/spec/taints/-", fmt.Sprintf(restage, "NoExecute"), notItsTaint),
		patchNode("plain", "add", "/metadata/labels", `{"unmoor.io/restaging": "1"}`, ""),
		patchNode("plain", "add", "/spec/taints/-", outOfService("unmoor"), ownTaintRefusal),
		patchNode("plain", "add", "/spec/taints/-", outOfService("nodeshutdown"), notItsTaint),
		patchNode("plain", "add", "/spec/taints/-", `{"key": "other", "value": "unmoor", "effect": "NoExecute"}`, notItsTaint),
		patchNode("ours", "remove", "/spec/taints/0", "null", ""),
		patchNode("theirs", "remove", "/spec/taints/0", "null", notItsTaint),
		patchNode("plain", "remove", "/spec/taints/0", "null", notItsTaint),
		patchNode("plain", "add", "/spec/unschedulable", "true", notItsTaint),
		patchNode("plain", "add", "/spec/providerID", `"aws:///a/i-1"`, notItsTaint),
		patchNode("plain", "add", "/spec/podCIDR", `"10.0.0.0/24"`, notItsTaint),
		patchNode("plain", "add", "/metadata/labels", `{"a": "b"}`, notItsTaint),
		patchNode("plain", "add", "/metadata/annotations", `{"a": "b"}`, notItsTaint),
		patchNode("plain", "add", "/metadata/finalizers", `["a.test/b"]`, notItsTaint),
		patchNode("plain", "add", "/metadata/ownerReferences", `[{"apiVersion": "v1", "kind": "Node", "name": "gone", "uid": "1"}]`, notItsTaint),
	}
}

func statusWrites() []write {
	const entry = `{"name": "kubernetes.io/csi/d^new", "devicePath": %q}`
	return []write{
		patchNode("listing/status", "add", "/status/volumesAttached/-", fmt.Sprintf(entry, "unmoor.io/reported"), ""),
		patchNode("plain/status", "add", "/status/volumesAttached", "["+fmt.Sprintf(entry, "unmoor.io/reported")+"]", ""),
		patchNode("listing/status", "remove", "/status/volumesAttached/1", "null", ""),
		patchNode("listing/status", "add", "/status/volumesAttached/-", fmt.Sprintf(entry, ""), notItsEntry),
		patchNode("listing/status", "remove", "/status/volumesAttached/0", "null", notItsEntry),
		patchNode("listing/status", "remove", "/status/volumesInUse", "null", notItsEntry),
		patchNode("listing/status", "add", "/status/addresses", `[{"type": "InternalIP", "address": "10.0.0.1"}]`, notItsEntry),
		patchNode("listing/status", "add", "/metadata/labels", `{"a": "b"}`, notItsEntry),
		patchNode("listing/status", "add", "/metadata/annotations", `{"a": "b"}`, notItsEntry),
	}
}

func lockWrites() []write {
	lock := func(account, namespace, name, refusal string) write {
		return write{account, http.MethodPost, "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases", "{metadata: {name: " + name + "}}", refusal}
	}
	own := "unmoor-" + strings.Repeat("0", 20)
	return []write{
		lock("controller", "default", own, ""),
		lock("controller", operatorNamespace, "unmoor-controller", ""),
		lock("controller", "kube-system", "elected", notItsLock),
		lock("controller", "kube-node-lease", own, notItsLock),
		lock("agent", "kube-system", own, ""),
		lock("agent", "kube-system", "unmoor-controller", notItsLock),
		{"controller", http.MethodDelete, "/apis/coordination.k8s.io/v1/namespaces/default/leases/theirs", "", notItsLock},
	}
}

func reportWrites() []write {
	event := func(component, refusal string) write {
		body := "{metadata: {name: told}, involvedObject: {}, source: {component: " + component + "}}"
		return write{"agent", http.MethodPost, "/api/v1/namespaces/default/events", body, refusal}
	}
	const claimIt = `[{"op": "add", "path": "/metadata/labels", "value": {"unmoor.io/reporter": "agent"}}]`
	return []write{
		{"agent", http.MethodPost, incidents, incidentOf("new", "agent", "Node", agentsNode), ""},
		{"agent", http.MethodPost, incidents, incidentOf("new", "agent", "Node", "another"), notItsIncident},
		{"agent", http.MethodPost, incidents, incidentOf("new", "agent", "Pod", agentsNode), notItsIncident},
		{"agent", http.MethodPost, incidents, incidentOf("new", "controller", "Node", agentsNode), notItsIncident},
		{"agent", http.MethodPatch, incidents + "/controllers", claimIt, notItsIncident},
		{"agent", http.MethodPatch, incidents + "/anothers/status", `[{"op": "add", "path": "/status", "value": {"fix": "true"}}]`, notItsIncident},
		event("unmoor", ""),
		event("kubelet", notItsEvent),
	}
}

func helperWrites() []write {
	const own = "image: 'localhost/unmoor:dev', args: [helper]"
	pod := func(container, more, refusal string) write {
		body := fmt.Sprintf("{metadata: {name: visit}, spec: {automountServiceAccountToken: false, containers: [{name: c, %s}], %s}}", container, more)
		return write{"controller", http.MethodPost, "/api/v1/namespaces/" + operatorNamespace + "/pods", body, refusal}
	}
	writes := []write{
		pod(own, "", ""),
		pod("image: other, args: [helper]", "", notItsHelper),
		pod("image: 'localhost/unmoor:dev', args: [rm]", "", notItsHelper),
		pod(own+", command: [sh]", "", notItsHelper),
		pod(own+", lifecycle: {postStart: {exec: {command: [sh]}}}", "", notItsHelper),
		pod(own, "initContainers: [{name: i, image: other}]", notItsHelper),
		pod(own, "volumes: [{name: v, secret: {secretName: s}}]", notItsHelper),
	}
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		writes = append(writes, pod(own+", "+probe+": {exec: {command: [sh]}}", "", notItsHelper))
	}
	return writes
}

// try makes the write as a dry run, and returns an error if its fate is not the expected one.
func (w write) try(ctx context.Context, cluster *lab.Cluster) error {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{
		UserName: "system:serviceaccount:" + operatorNamespace + ":unmoor-" + w.account,
		Extra:    map[string][]string{"authentication.kubernetes.io/node-name": {agentsNode}},
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	format := "application/yaml"
	if w.verb == http.MethodPatch {
		format = "application/json-patch+json"
	}
	err = client.Discovery().RESTClient().Verb(w.verb).AbsPath(w.path).Param("dryRun", "All").
		SetHeader("Content-Type", format).Body([]byte(w.body)).Do(ctx).Error()
	if (err == nil) != (w.refusal == "") || !strings.Contains(fmt.Sprint(err), w.refusal) {
		return fmt.Errorf("the %s's %s %s %s gave %q, want %q", w.account, w.verb, w.path, w.body, fmt.Sprint(err), w.refusal)
	}
	return nil
}

func chartNarrowsItsAccounts(t *testing.T, cluster *lab.Cluster) {
	kubectl(t, cluster, "create", "namespace", operatorNamespace)
	kubectl(t, cluster, "apply", "-f", chartDir+"/crds")
	kubectl(t, cluster, "wait", "--for=condition=Established", "-f", chartDir+"/crds")
	kubectl(t, cluster, "create", "-f", manifest(t, strings.Join([]string{
		nodeWith("plain", "{key: other, value: unmoor, effect: NoSchedule}"),
		nodeWith("ours", outOfService("unmoor")),
		nodeWith("theirs", outOfService("nodeshutdown")),
		`{apiVersion: v1, kind: Node, metadata: {name: listing}, status: {volumesInUse: [a],
 volumesAttached: [{name: a, devicePath: ""}, {name: b, devicePath: unmoor.io/reported}]}}`,
		incidentOf("controllers", "controller", "Node", agentsNode),
		incidentOf("anothers", "agent", "Node", "another"),
		"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: theirs, namespace: default}}",
	}, "\n---\n")))

	check := func(values string, tables ...[]write) {
		rendered, err := render(t, "--set", values, "--show-only", "templates/rbac.yaml", "--show-only", "templates/admission.yaml")
		must(t, err)
		kubectl(t, cluster, "apply", "-f", manifest(t, rendered))
		// Roles and policies take a moment to reach the API server's caches.
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		must(t, lab.Wait(ctx, "the policies to hold with "+values, func(context.Context) (failures error) {
			for _, table := range tables {
				for _, w := range table {
					failures = errors.Join(failures, w.try(t.Context(), cluster))
				}
			}
			return failures
		}))
	}
	check("heal.allow={safe}", taintWrites(notItsTaint), statusWrites(), lockWrites(), reportWrites(), helperWrites())
	check("heal.allow={disruptive},fence.url=https://fence.test,fence.caBundle=any", taintWrites(""))
}
