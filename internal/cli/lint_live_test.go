package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// serving returns the arguments that lint a cluster with these lists, by resource. A number stands for that status.
func serving(t *testing.T, lists map[string]string) []string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("lint --live sent %s %s", r.Method, r.URL)
		}
		items, code := lists[path.Base(r.URL.Path)], 0
		if _, err := fmt.Sscan(items, &code); err == nil {
			w.WriteHeader(code)
			return
		}
		list, err := yaml.YAMLToJSON([]byte("{kind: List, items: [" + items + "]}"))
		if err != nil {
			t.Error(err)
		}
		_, _ = w.Write(list)
	}))
	t.Cleanup(server.Close)
	return []string{"lint", "--live", "-n", "shop", "--kubeconfig", kubeconfig(t, server.URL)}
}

const livePodSpec = "{volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}"

func liveWorkload(name, metadata, spec string) string {
	return fmt.Sprintf("{metadata: {name: %s, namespace: shop, %s}, spec: {template: {spec: %s}, %s}},", name,
		metadata, livePodSpec, spec)
}

func livePVC(name, metadata string) string {
	return "{metadata: {name: " + name + ", namespace: shop, " + metadata +
		"}, spec: {accessModes: [ReadWriteOnce], volumeName: disk}},"
}

func TestLiveNamesTheManager(t *testing.T) {
	const helm = "annotations: {meta.helm.sh/release-name: web}, "
	writers := func(most string) string {
		return "managedFields: [{manager: kubectl-patch, fieldsV1: {'f:spec': {}}}, {manager: " + most +
			", fieldsV1: {'f:spec': {'f:template': {}}}}]"
	}
	const (
		instance = "labels: {app.kubernetes.io/instance: old}, "
		operator = "ownerReferences: [{kind: Grafana, name: main, uid: a, controller: true}]"
		patch    = `'{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}'`
	)
	for _, test := range []struct{ metadata, owner, source string }{
		{helm, "Helm (release web)", "the chart or values of release web"},
		{helm + "labels: {helm.toolkit.fluxcd.io/name: hr}", "Flux (HelmRelease hr)", "the values or postRenderers"},
		{"labels: {kustomize.toolkit.fluxcd.io/name: apps}", "Flux (Kustomization apps)", "the repository that Flux"},
		{"annotations: {argocd.argoproj.io/tracking-id: 'a:b:c'}", "Argo CD (application a)", "the repository"},
		{instance + writers("argocd-controller"), "Argo CD (application old)", "the repository that Argo CD"},
		{instance + writers("kubectl-create"), "kubectl", "the manifest that kubectl was given"},
		{helm + operator, "the operator of Grafana main", "Grafana main"},
		{writers("Terraform"), "field manager Terraform", "whatever Terraform applies"},
		{"", "no known tool", "the manifest"},
	} {
		args := serving(t, map[string]string{
			"deployments": liveWorkload("web", test.metadata, ""), "persistentvolumeclaims": livePVC("data", ""),
		})
		unmoor(t, "", args...).wantLint(t, 1, "owner "+test.owner+" seen deployment/web:", "make it in "+test.source,
			"fix kubectl --kubeconfig "+args[5]+" -n shop patch deployment/web --type merge -p "+patch)
	}
}

func TestLiveCountsEachWorkloadOnce(t *testing.T) {
	owner := func(kind string) string {
		return "ownerReferences: [{kind: " + kind + ", name: web, controller: true}]"
	}
	pod := func(name, metadata, phase string) string {
		return fmt.Sprintf("{metadata: {name: %s, namespace: shop, %s}, spec: %s, status: {phase: %s}},", name,
			metadata, livePodSpec, phase)
	}
	lists := map[string]string{
		"persistentvolumeclaims": livePVC("data", ""),
		"deployments":            liveWorkload("web", "", "strategy: {type: Recreate}"),
		"replicasets":            liveWorkload("web-1", owner("Deployment"), ""),
		"jobs": strings.Replace(liveWorkload("failed", "", ""), "spec:",
			"status: {conditions: [{type: Failed, status: 'True'}]}, spec:", 1),
		"pods": pod("web-1-a", owner("ReplicaSet"), "Running") + pod("done", "", "Succeeded") +
			pod("going", "deletionTimestamp: '2026-01-01T00:00:00Z'", "Running"),
		"storageclasses": "{metadata: {name: unused}, provisioner: ebs.csi.aws.com}",
		"rollouts":       "404",
	}
	unmoor(t, "", serving(t, lists)...).wantLint(t, 0, "No volume trouble found.", "1 workload")
	unmoor(t, "", append(serving(t, lists), "-A")...).wantLint(t, 0, "warning[zonal-immediate-binding]")
	lists["pods"] += pod("debug", "", "Running")
	unmoor(t, "", serving(t, lists)...).wantLint(t, 1, "error[shared-rwo-claim]",
		"Deployment shop/web, managed by no known tool")
	unmoor(t, "", append(serving(t, lists), "-o", "sarif")...).wantLint(t, 1, `"fullyQualifiedName": "shop/pod/debug"`)
	unmoor(t, "", append(serving(t, lists), "-o", "github")...).wantLint(t, 1, "::error title=shared-rwo-claim::")

	lists["persistentvolumes"] = "{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], csi: {driver: a.test}}}"
	lists["csidrivers"] = "{metadata: {name: a.test}, spec: {attachRequired: false}}"
	unmoor(t, "", serving(t, lists)...).wantLint(t, 0, "No volume trouble found.")
}

func TestLiveOffersNoPatchThatMayLoseData(t *testing.T) {
	const deleted = "deletionTimestamp: '2026-01-01T00:00:00Z'"
	const ownPVCs = "volumeClaimTemplates: [{metadata: {name: own}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}}]"
	web := liveWorkload("web", "", "")
	for want, lists := range map[string]map[string]string{
		"rescue persistentvolumeclaim/data": {"deployments": web, "persistentvolumeclaims": livePVC("data", deleted)},
		// An upgrade has dropped it from the template, and only the old pod holds it.
		"rescue persistentvolumeclaim/former": {
			"deployments": web, "persistentvolumeclaims": livePVC("data", "") + livePVC("former", deleted),
		},
		"rescue persistentvolume/disk": {
			"deployments": web, "persistentvolumeclaims": livePVC("data", ""),
			"persistentvolumes": "{metadata: {name: disk, " + deleted +
				"}, spec: {accessModes: [ReadWriteOnce], csi: {driver: a.test}}}",
		},
		"rescue persistentvolumeclaim/own-db-10": {
			"statefulsets": strings.Replace(liveWorkload("db", "", ownPVCs), "{volumes",
				"{securityContext: {fsGroup: 1}, volumes", 1),
			"persistentvolumeclaims": livePVC("own-db-10", deleted),
		},
		"runs 2 pods at once": {
			"statefulsets":           liveWorkload("db", "", "replicas: 2, "+ownPVCs),
			"persistentvolumeclaims": livePVC("data", ""),
		},
	} {
		r := unmoor(t, "", append(serving(t, lists), "--fail-on", "warning")...)
		if r.wantLint(t, 1, want); strings.Contains(r.stdout, " patch deployment/") ||
			strings.Contains(r.stdout, " patch statefulset/") {
			t.Errorf("a patch was offered:\n%s", r.stdout)
		}
	}
}

func TestLiveWarnsOfTheRolloutThatAPatchStarts(t *testing.T) {
	large := strings.Replace(livePVC("data", ""), "volumeName", "resources: {requests: {storage: 1Ti}}, volumeName", 1)
	for rule, pinning := range map[string]string{"rollout-deadlock": "", "rollout-overlap": "nodeName: a, "} {
		web := strings.Replace(liveWorkload("web", "", ""), "{volumes",
			"{securityContext: {fsGroup: 1}, containers: [{volumeMounts: [{name: v}]}], "+pinning+"volumes", 1)
		args := serving(t, map[string]string{"deployments": web, "persistentvolumeclaims": large})
		unmoor(t, "", append(args, "--fail-on", "warning")...).wantLint(t, 1, "so fix "+rule+" before it")
	}
}

func TestLiveSaysWhatItCannotSee(t *testing.T) {
	lists := map[string]string{"deployments": liveWorkload("web", "", "")}
	unmoor(t, "", serving(t, lists)...).wantLint(t, 0, "PVC shop/data, which does not exist")
	lists["rollouts"] = liveWorkload("odd", "", "strategy: {canary: {maxSurge: many}}")
	unmoor(t, "", serving(t, lists)...).wantLint(t, 0, "1 workload", `shop/rollout/odd, since maxSurge is "many"`)
	lists["persistentvolumeclaims"], lists["cronjobs"] = "403", "403"
	unmoor(t, "", serving(t, lists)...).wantLint(t, 2, "You may not list PVCs",
		"PVC shop/data, which you may not list", "cronjobs, which you may not list")
	lists["jobs"] = "401"
	unmoor(t, "", serving(t, lists)...).wantCannotRun(t, "log in again")
	unmoor(t, "", serving(t, nil)...).wantLint(t, 0, "nothing was examined")
	for args, cause := range map[string]string{
		"-A": "no effect without --live", "--live a.yaml": "reads no files",
		"--live --fix": "--fix is for files",
	} {
		unmoor(t, "", strings.Fields("lint "+args)...).wantCannotRun(t, cause)
	}
}
