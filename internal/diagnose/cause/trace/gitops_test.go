package trace_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

func TestWhoDeletesAPVCAgain(t *testing.T) {
	type keys = map[string]string
	const (
		tracking, options = "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/sync-options"
		id                = "shop:/PersistentVolumeClaim:shop/data"
		release, policy   = "meta.helm.sh/release-name", "helm.sh/resource-policy"
		flux              = "kustomize.toolkit.fluxcd.io/"
	)
	kustomized, released := keys{flux + "name": "apps"}, keys{"helm.toolkit.fluxcd.io/name": "db"}
	for name, c := range map[string]struct {
		labels, annotations keys
		says                string
		notes               int
		prunes              bool
	}{
		"nobody":          {},
		"Argo CD":         {nil, keys{tracking: id}, "add Prune=false,Delete=false to", 1, true},
		"half guarded":    {nil, keys{tracking: id, options: "Prune=false"}, "add Delete=false to", 1, true},
		"Helm's guard":    {nil, keys{tracking: id, policy: "keep"}, "add Prune=false to", 1, true},
		"guarded":         {nil, keys{tracking: id, options: "Prune=confirm, Delete=false"}, "", 0, false},
		"forced":          {nil, keys{tracking: id, options: "Prune=false,Delete=false,Force=true"}, "Force=true", 1, true},
		"by label":        {keys{"argocd.argoproj.io/instance": "shop"}, nil, "volumeClaimTemplates", 2, true},
		"a common label":  {keys{"app.kubernetes.io/instance": "shop"}, nil, "If Argo CD has an application shop", 1, true},
		"Flux":            {kustomized, nil, "prune: disabled", 1, true},
		"Flux, guarded":   {kustomized, keys{flux + "prune": "disabled"}, "", 0, false},
		"Flux, forced":    {kustomized, keys{flux + "prune": "disabled", flux + "force": "enabled"}, "force", 1, true},
		"Flux, by label":  {keys{flux + "name": "apps", flux + "prune": "disabled"}, nil, "", 0, false},
		"a HelmRelease":   {released, keys{release: "db"}, "resource-policy: keep", 1, true},
		"one that's kept": {released, keys{release: "db", policy: "keep"}, "", 0, false},
		"Helm":            {nil, keys{release: "db"}, "release db is uninstalled", 1, false},
		"Helm, guarded":   {keys{"app.kubernetes.io/instance": "db"}, keys{release: "db", policy: "keep"}, "", 0, false},
	} {
		raw, _ := json.Marshal(map[string]keys{"labels": c.labels, "annotations": c.annotations})
		facts := snapshot.New()
		raw = append([]byte(`{"metadata": {"name": "data", `), append(raw[1:], '}')...)
		if err := object.NewDecoder(facts, nil).Object(raw, snapshot.KindPVC, ""); err != nil {
			t.Fatal(err)
		}
		pvc := facts.PVCs.Get("", "data")
		notes, prunes := trace.DeletesAgain(pvc), pvc.MayBePruned()
		if len(notes) != c.notes || prunes != c.prunes || !strings.Contains(fmt.Sprint(notes), c.says) {
			t.Errorf("%s: got %v and prunes %t", name, notes, prunes)
		}
	}
}
