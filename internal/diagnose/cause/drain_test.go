package cause_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/internal/diagnose/cause"
	"github.com/unmoor/unmoor/internal/diagnose/cause/draining"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/test/fakeapi"
)

var drainDirective = regexp.MustCompile(`(?m)^#(before|after)-drain (\w+)$`)

// drainObjects make a healthy object each. Their one argument is its name.
const drainObjects = `
{{define "node"}}{kind: Node, metadata: {name: {{.}}, labels: {kubernetes.io/hostname: {{.}}, zone: east}},
  status: {conditions: [{type: Ready, status: "True"}]}}
---
{kind: Lease, metadata: {name: {{.}}, namespace: kube-node-lease}, spec: {renewTime: "{{now}}"}}
---
{kind: CSINode, metadata: {name: {{.}}}, spec: {drivers: [{name: disk.test}]}}{{end}}

{{define "pvc"}}{kind: PersistentVolumeClaim, metadata: {name: {{.}}, namespace: shop},
  spec: {volumeName: pv-{{.}}, accessModes: [ReadWriteOnce]}, status: {phase: Bound}}
---
{kind: PersistentVolume, metadata: {name: pv-{{.}}}, status: {phase: Bound},
  spec: {accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: {{.}}},
    csi: {driver: disk.test, volumeHandle: disk-{{.}}}}}
---
{kind: VolumeAttachment, metadata: {name: va-{{.}}}, status: {attached: true},
  spec: {attacher: disk.test, nodeName: a, source: {persistentVolumeName: pv-{{.}}}}}{{end}}

{{define "pod"}}{kind: Pod, metadata: {name: {{.}}, namespace: shop, labels: {app: {{.}}},
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: {{.}}, controller: true}]},
  spec: {nodeName: a, volumes: [{name: data, persistentVolumeClaim: {claimName: {{.}}}}]},
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}{{end}}

{{define "app"}}{{template "pod" .}}
---
{{template "pvc" .}}{{end}}

{{define "pdb"}}{kind: PodDisruptionBudget, metadata: {name: {{.}}, namespace: shop},
  spec: {selector: {matchLabels: {app: db}}}, status: {expectedPods: 1, currentHealthy: 1, desiredHealthy: 1}}{{end}}`

// drain checks the drain of node a. The cluster starts with the nodes a and b, and on a the pod shop/db with a PVC of
// that name. The first line of the script is #before-drain or #after-drain, and the verdict. The others are:
//
//	add TEMPLATE NAME...   objects of drainObjects
//	put OBJECT             any other object
//	merge KEY PATCH        a merge patch, with a key of package fakeapi
//	remove KEY...
//	forbid RESOURCE...
//	host HOST              what an inspection of the node saw, as JSON
//	later DURATION         that much time has passed
//	uninspected            an inspection that failed
func drain(t *testing.T, script string) report.Diagnosis {
	t.Helper()
	c := newDrainedCluster(t)
	for line := range strings.Lines(strings.ReplaceAll(script, "\n  ", " ")) {
		c.do(strings.TrimSpace(line))
	}
	asked := drainDirective.FindStringSubmatch(script)
	scope := cluster.ChainOf(snapshot.Ref{Kind: snapshot.KindNode, Name: "a"})
	scope.Drain = snapshot.DrainPhase(asked[1])
	connected, err := cluster.Connect(c.Config(nil))
	c.must(err)
	facts, err := connected.Read(t.Context(), scope, cluster.Options{Matcher: cause.Catalog(), Hosts: c.hosts})
	c.must(err)
	facts.Uninspected, facts.Now = c.uninspected, facts.Now.Add(c.later)

	settings := check.Settings{StuckAfter: check.DefaultStuckAfter, Program: []string{"unmoor"}}
	pass := cause.Catalog().NewPass(facts, settings)
	found := pass.Diagnose()
	result := report.NewDiagnosis(found.Findings, found.Unseen)
	result.Checked, result.Drain = found.Checked, new(draining.Judge(pass, found.Findings))
	if string(result.Drain.Verdict) != asked[2] {
		t.Errorf("the verdict is %s, want %s", result.Drain.Verdict, asked[2])
	}
	return result
}

type drainedCluster struct {
	*fakeapi.Server
	t           *testing.T
	templates   *template.Template
	hosts       []*snapshot.Host
	uninspected []string
	later       time.Duration
}

func newDrainedCluster(t *testing.T) *drainedCluster {
	now := template.FuncMap{"now": func() string { return time.Now().Format(time.RFC3339) }}
	c := &drainedCluster{
		Server: fakeapi.New(t, "{kind: CSIDriver, metadata: {name: disk.test}}"), t: t,
		templates: template.Must(template.New("").Funcs(now).Parse(drainObjects)),
	}
	c.do("add node a b")
	c.do("add app db")
	return c
}

func (c *drainedCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *drainedCluster) existing(key string) string {
	if !slices.Contains(c.Keys(key), key) {
		c.t.Fatalf("there is no %s", key)
	}
	return key
}

func (c *drainedCluster) do(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	first, others, _ := strings.Cut(rest, " ")
	switch verb {
	case "add":
		for name := range strings.FieldsSeq(others) {
			var objects strings.Builder
			c.must(c.templates.ExecuteTemplate(&objects, first, name))
			c.Add(objects.String())
		}
	case "put":
		c.Add(rest)
	case "merge":
		c.Merge(c.existing(first), others)
	case "remove":
		for key := range strings.FieldsSeq(rest) {
			c.Remove(c.existing(key))
		}
	case "forbid":
		c.Before = func(r fakeapi.Request) error {
			if slices.Contains(strings.Fields(rest), r.Resource) {
				return apierrors.NewForbidden(schema.GroupResource{Resource: r.Resource}, r.Name, errors.New("by RBAC"))
			}
			return nil
		}
	case "host":
		host := &snapshot.Host{Name: "a", Kubelets: []*snapshot.Kubelet{{Root: "/var/lib/kubelet"}}}
		c.must(json.Unmarshal([]byte(rest), host))
		c.hosts = append(c.hosts, host)
	case "later":
		var err error
		c.later, err = time.ParseDuration(rest)
		c.must(err)
	case "uninspected":
		c.uninspected = []string{"a"}
	case "", "#before-drain", "#after-drain":
	default:
		c.t.Fatalf("cannot do %q", line)
	}
}
