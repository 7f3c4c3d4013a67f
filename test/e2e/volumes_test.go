//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/internal/diagnose/inventory"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

func TestVolumes(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	app := stage(t, cluster, scenario.Deploy, scenario.Options{})
	pod, err := app.ReadyPod(t.Context())
	must(t, err)
	root, pvc := admin(t, cluster), app.Volume.Claim

	var listed report.Volumes
	printed := root.run(0, "volumes", "-n", app.Namespace, "--node", pod.Spec.NodeName, "-o", "json")
	must(t, json.Unmarshal([]byte(printed.stdout.String()), &listed))
	if len(listed.Volumes) != 1 {
		t.Fatalf("got %d volumes, want 1", len(listed.Volumes))
	}
	if v := listed.Volumes[0]; v.PVC != pvc || v.PV != app.Volume.Name || v.State != inventory.InUse ||
		!slices.Equal(v.Pods, []string{pod.Name}) || !slices.Equal(v.Nodes, []string{pod.Spec.NodeName}) {
		t.Errorf("got %+v", v)
	}
	root.run(0, "ls", "-n", app.Namespace, pvc).says(app.Volume.Name, pod.Spec.NodeName+" attached → "+pod.Name)
	tenant(t, cluster, app.Namespace, "view").run(0, "volumes", "-n", app.Namespace, "-o", "wide").
		says(pvc+" in-use", "USED, USE%", "RECLAIM.", "Released capacity: unknown", "you are not allowed")

	watching := root.start("volumes", "-n", app.Namespace, "-w").reaches(pvc + " in-use")
	kubectl(t, cluster, "-n", app.Namespace, "delete", "deployment", app.Name, "--wait=false")
	watching.reaches(pvc + " idle")
	kubectl(t, cluster, "-n", app.Namespace, "delete", "pvc", pvc, "--wait=false")
	watching.reaches(pvc + " gone").reaches("pv/" + app.Volume.Name + " released").signal(os.Interrupt).exits(130)
}
