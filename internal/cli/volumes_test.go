package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/test/fakeapi"
)

func somePV(name, size, phase, claim, more string) string {
	namespace, pvc, _ := strings.Cut(claim, "/")
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s, %s}, status: {phase: %s},
  spec: {capacity: {storage: %s}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Retain,
    csi: {driver: disk.test, volumeHandle: %[1]s}, claimRef: {namespace: %[5]q, name: %q}}}`,
		name, more, phase, size, namespace, pvc)
}

func boundPVC(namespace, name, size, more string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s, %s},
  spec: {volumeName: pv-%[2]s, accessModes: [ReadWriteOnce]}, status: {phase: Bound, capacity: {storage: %[4]s}}}
---
`, namespace, name, more, size) + somePV("pv-"+name, size, "Bound", namespace+"/"+name, "")
}

func podWith(namespace, name, node, phase string, pvcs ...string) string {
	var volumes []string
	for _, pvc := range pvcs {
		volumes = append(volumes,
			fmt.Sprintf("{name: %s, persistentVolumeClaim: {claimName: %[1]s, readOnly: %t}}", pvc, pvc == "assets"))
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app: %[2]s}},
  spec: {nodeName: %s, volumes: [%s]}, status: {phase: %s}}`, namespace, name, node, strings.Join(volumes, ", "), phase)
}

func readyNode(name string) string {
	return `{apiVersion: v1, kind: Node, metadata: {name: ` + name + `},
  status: {conditions: [{type: Ready, status: "True"}]}}`
}

// estate has a volume in each state.
var estate = strings.Join([]string{
	readyNode("a"), readyNode("b"),
	boundPVC("shop", "data", "10Gi", "labels: {tier: gold}"), boundPVC("shop", "assets", "2Gi", ""),
	podWith("shop", "db", "a", "Running", "data", "assets"),
	boundPVC("shop", "spare", "500Mi", ""), podWith("shop", "job", "a", "Succeeded", "spare"),
	boundPVC("shop", "doomed", "3Gi", `deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: [example.com/hold]`),
	boundPVC("bank", "ledger", "1Ti", ""), podWith("bank", "teller", "b", "Running", "ledger"),
	`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: later}, status: {phase: Pending},
  spec: {storageClassName: lazy, resources: {requests: {storage: 1Gi}}}}`,
	`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy}, provisioner: disk.test,
  volumeBindingMode: WaitForFirstConsumer}`,
	somePV("old", "20Gi", "Released", "shop/data", "labels: {tier: gold}"),
	somePV("theirs", "30Gi", "Released", "bank/gone", "labels: {tier: gold}"),
	somePV("free", "4Gi", "Available", "", ""),
}, "\n---\n")

// serveEstate refuses the resources that are named. Node b's PVC is full, and so is the one that is only read.
func serveEstate(t *testing.T, forbidden ...string) *fakeapi.Server {
	api := fakeapi.New(t, estate)
	api.Add("{apiVersion: v1, kind: Namespace, metadata: {name: empty}}")
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "cluster.invalid"})
	proxy.Transport = api.Config(nil).Transport
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := func(resource string) bool { return slices.Contains(strings.Split(r.URL.Path, "/"), resource) }
		switch {
		case r.Method != http.MethodGet:
			t.Errorf("%s %s is no read", r.Method, r.URL)
		case slices.ContainsFunc(forbidden, asked):
			http.Error(w, "forbidden", http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "/stats/summary"):
			fmt.Fprint(w, `{"pods": [{"volume": [
{"pvcRef": {"namespace": "shop", "name": "data"}, "capacityBytes": 4400, "usedBytes": 1024, "availableBytes": 3072},
{"pvcRef": {"namespace": "shop", "name": "assets"}, "capacityBytes": 2048, "usedBytes": 2048},
{"pvcRef": {"namespace": "bank", "name": "ledger"}, "capacityBytes": 4096, "usedBytes": 4096}]}]}`)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("KUBECONFIG", kubeconfig(t, server.URL))
	return api
}

func volumes(t *testing.T, stdin, args string) result {
	t.Helper()
	return unmoor(t, stdin, append([]string{"volumes"}, strings.Fields(args)...)...)
}

func TestVolumesHasARowForEachPVCAndEachPVWithoutOne(t *testing.T) {
	// A rescue's backup is no volume.
	serveEstate(t).Add(somePV("pv-doomed-rescue", "1", "Available", "",
		`annotations: {unmoor.io/rescue: '{"version": 1, "backupOf": {"name": "pv-doomed"}}'}`))
	r := unmoor(t, "", "ls", "-A")
	r.wantQuiet(t, []string{
		"NAMESPACE NAME STATE SIZE USED USE% ACCESS DRIVER NODE PODS AGE CAUSE",
		"bank ledger stuck 1Ti 4Ki 100% RWO disk.test b teller 10m volume-full",
		"shop assets in-use 2Gi 2Ki 100% RWO disk.test a db 10m -",
		"shop data in-use 10Gi 1Ki 25% RWO disk.test a db 10m -",
		"shop doomed terminating 3Gi - - RWO disk.test - - 10m",
		"shop later pending 1Gi - - - - - - 10m -",
		"shop spare idle 500Mi - - RWO disk.test - - 10m -",
		"- pv/free idle 4Gi", "shop pv/old released 20Gi", "bank pv/theirs released 30Gi",
		"9 volumes:", "Idle capacity: 4.5Gi in 2 volumes. Released capacity: 50Gi in 2 volumes.", "unmoor doctor -A",
	}, []string{"pv-doomed-rescue", "?"})
}

func TestVolumesChoosesAlikeFromAClusterAndADump(t *testing.T) {
	serveEstate(t)
	dump := writeFile(t, "dump.yaml", "---\n"+estate)
	for args, want := range map[string]string{
		"-n shop":                     "assets data doomed later spare old",
		"-n empty":                    "",
		"-n shop pvc/data":            "data",
		"-n shop data spare":          "data spare",
		"-n shop pv/pv-ledger pv/old": "ledger old",
		"-n shop pod/db":              "assets data",
		"-n shop pod/job pvc/data":    "data spare",
		"node/b":                      "ledger",
		"--node a":                    "assets data",
		"--node a -n bank":            "",
		"--node a -A -l tier=gold":    "data",
		"-A -l tier=gold":             "data old theirs",
		"-n shop -l tier=gold":        "data old",
		"-n empty -l tier=gold":       "",
		"-A -l app=teller":            "ledger",
		"-A -l app=absent":            "",
		"-n shop --sort-by SIZE":      "spare later assets doomed data old",
		"-n shop --sort-by -state":    "doomed later old spare assets data",
		"-n shop --sort-by {.spec.capacity.storage}": "spare later assets doomed data old",
		"-n shop --sort-by .metadata.name":           "assets data doomed later old spare",
	} {
		for _, source := range []string{"", " -f " + dump} {
			r := volumes(t, "", args+source+" -o name")
			got := strings.NewReplacer("persistentvolumeclaim/", "", "persistentvolume/", "").Replace(r.stdout)
			if r.code != 0 || strings.Join(strings.Fields(got), " ") != want {
				t.Errorf("%s%s: got %+v, want %q", args, source, r, want)
			}
		}
	}
	for args, cause := range map[string]string{
		"-n shop absent":             "was not found",
		"--sort-by colour":           "cannot sort by",
		"--node ../a":                "node",
		"-l a=b=c":                   "is not a label selector",
		"-n shop pvc/data -l tier=a": "not both",
	} {
		volumes(t, "", args).wantCannotRun(t, cause)
		volumes(t, "", args+" -f "+dump).wantCannotRun(t, cause)
	}
	volumes(t, "", "--node absent").wantCannotRun(t, "node/absent was not found")
	volumes(t, "", "--node absent -n shop").wantCannotRun(t, "node/absent was not found")
	volumes(t, "", "-w -f "+dump).wantCannotRun(t, "does not go with -f")
	volumes(t, "The roses did well.\n", "-f -").wantCannotRun(t, "no PVC or PV")
	if r := volumes(t, "", "-n shop data absent"); r.code != 2 || !strings.Contains(r.stdout, "in-use") {
		t.Errorf("got %+v, want the one that exists, and exit 2", r)
	}
}

func TestVolumesShowsNoGuessAsAFact(t *testing.T) {
	clusterWide := []string{"persistentvolumes", "nodes", "volumeattachments", "storageclasses"}
	serveEstate(t, clusterWide...)
	volumes(t, "", "-n shop").wantQuiet(t, []string{
		"data in-use 10Gi ? ? RWO ? a db 10m -", "spare idle 500Mi - - RWO ? ? - 10m -", "Released capacity: unknown",
		"where they show ?: USED, USE%, DRIVER, NODE, CAUSE.", "nodes/proxy",
	}, nil)

	serveEstate(t, "pods")
	withoutPods := volumes(t, "", "-n shop")
	for _, r := range []result{
		withoutPods,
		volumes(t, "---\n"+boundPVC("shop", "data", "10Gi", ""), "-f -"),
		volumes(t, "---\n"+boundPVC("shop", "data", "10Gi", "")+"\n---\n"+podWith("bank", "a", "b", "Running"), "-f -"),
		volumes(t, "---\n"+somePV("data", "10Gi", "Bound", "shop/data", ""), "-f -"),
	} {
		r.wantQuiet(t, []string{"data bound 10Gi ? ? RWO disk.test ? ?", "Idle capacity: unknown"}, []string{" idle"})
	}

	serveEstate(t, "persistentvolumeclaims")
	volumes(t, "", "-A").wantCannotRun(t, "give -n")
	volumes(t, "", "-n shop -l tier=gold").wantCannotRun(t, "cannot read persistentvolumeclaims")
}

func TestVolumesKeepsAPVFromAPVCThatOnlyNamesIt(t *testing.T) {
	const waiting = `{kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data, uid: new},
  spec: {volumeName: old}, status: {phase: Pending}}`
	released := strings.Replace(somePV("old", "1Gi", "Released", "shop/data", ""),
		"claimRef: {", "claimRef: {uid: old, ", 1)
	volumes(t, "---\n"+waiting+"\n---\n"+released, "-f -").wantQuiet(t, []string{"pv/old released", "2 volumes"}, nil)
}

func TestVolumesCallsNoDiskUnusedThatMayBeInUse(t *testing.T) {
	api := serveEstate(t)
	imported := somePV("imported", "1Gi", "Released", "shop/former", "")
	api.Add(strings.Join([]string{
		strings.Replace(imported, "volumeHandle: imported", "volumeHandle: pv-ledger", 1),
		somePV("stripped", "1Gi", "Released", "shop/deleted", ""), podWith("shop", "survivor", "a", "Running", "deleted"),
		`{kind: VolumeAttachment, metadata: {name: left}, status: {attached: true},
  spec: {attacher: disk.test, nodeName: lost, source: {persistentVolumeName: pv-spare}}}`,
		strings.Replace(readyNode("lost"), "True", "Unknown", 1),
	}, "\n---\n"))
	volumes(t, "", "-n shop --stuck-after 1h").wantQuiet(t, []string{
		"pv/imported bound", "pv/stripped in-use", "survivor", "Idle capacity: none. Released capacity: 20Gi in 1 volume.",
	}, []string{"ledger", "spare idle"})

	clusterInfo := podWith("default", "a", "a", "Running") + "\n---\n" + podWith("kube-system", "b", "a", "Running")
	volumes(t, "---\n"+clusterInfo+"\n---\n"+boundPVC("shop", "data", "1Gi", ""), "-f -").
		wantQuiet(t, []string{"data bound"}, nil)
	if r := volumes(t, "", "-A -o name"); !strings.Contains(r.stderr, "several namespaces") {
		t.Errorf("got %+v, want a warning", r)
	}
}

func TestVolumesDrawsAChain(t *testing.T) {
	serveEstate(t)
	volumes(t, "", "-n shop pv/pv-data").wantQuiet(t,
		[]string{"PVC shop/data (ReadWriteOnce) → pv-data └─ a mounted → db Running"}, []string{"assets", "✗"})
	volumes(t, "", "-n shop spare").wantQuiet(t, []string{"→ pv-spare └─ no pod"}, nil)
	volumes(t, "", "pvc/app -f ../../examples/rollout-deadlock.yaml").wantQuiet(t,
		[]string{"node-b waiting ✗", "node-a attached →", "rollout-deadlock: pod default/"}, nil)
}

func TestVolumesOfABundleAreThoseOfItsCluster(t *testing.T) {
	serveEstate(t)
	var path string
	for scope, wantsReleased := range map[string]bool{"-n shop": false, "-A": true} {
		path = filepath.Join(t.TempDir(), "bundle.tar.gz")
		if r := unmoor(t, "", append([]string{"bundle", "-f", path}, strings.Fields(scope)...)...); r.code != 0 {
			t.Fatalf("%+v", r)
		}
		var live, saved report.Volumes
		for args, into := range map[string]*report.Volumes{"-n shop data": &live, "data -f " + path: &saved} {
			if r := volumes(t, "", args+" -o json"); json.Unmarshal([]byte(r.stdout), into) != nil {
				t.Fatalf("%s: %+v", args, r)
			}
		}
		want, _ := json.Marshal(live.Volumes)
		got, _ := json.Marshal(saved.Volumes)
		if diff := cmp.Diff(string(want), string(got)); diff != "" || len(live.Volumes) != 1 {
			t.Errorf("%s (-live +saved): %s", scope, diff)
		}
		if r := volumes(t, "", "-f "+path); strings.Contains(r.stdout, "Released capacity: unknown") == wantsReleased {
			t.Errorf("%s: got %+v", scope, r)
		}
	}
	volumes(t, "", "-l tier=gold -f "+path).wantCannotRun(t, "keeps no labels")
}
