//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/report"
)

func TestPreflightSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	own, image := namespace(t, cluster), unmoorImage(t, cluster)
	ready := func(p *process) map[string]bool {
		var document report.Preflight
		must(t, json.Unmarshal([]byte(p.stdout.String()), &document))
		can := map[string]bool{}
		for _, r := range document.Repairs {
			can[r.Repair] = len(r.Missing) == 0
		}
		return can
	}

	admin(t, cluster).run(0, "doctor", "-A", "--preflight", "--image", image, "--helper-namespace", own).says("A helper pod ran on")
	admin(t, cluster).run(1, "doctor", "-A", "--preflight", "--image", "localhost/absent:1", "--helper-namespace", own).says("localhost/absent:1")
	if can := ready(admin(t, cluster).run(1, "doctor", "-A", "--preflight", "-o", "json")); !can["lost node"] || can["deleted pod on hung FUSE"] {
		t.Errorf("with no image, an admin can run %v", can)
	}
	user := tenant(t, cluster, own, "admin")
	if can := ready(user.run(1, "doctor", "-n", own, "--preflight", "-o", "json")); !can["rollout deadlock"] || can["lost node"] {
		t.Errorf("a tenant can run %v", can)
	}
	user.run(1, "doctor", "-n", own, "--preflight").says("RBAC permission to get/patch nodes", "give --image")
}

// Each of these repairs runs on the node, and the remount also taints the node and evicts.
func TestPreflightOfTheRepairsOfNFSAndDisks(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	own := namespace(t, cluster)
	lacks := func(u user, code int, flags ...string) map[string]string {
		var document report.Preflight
		p := u.run(code, append([]string{"doctor", "-n", own, "--preflight", "-o", "json"}, flags...)...)
		must(t, json.Unmarshal([]byte(p.stdout.String()), &document))
		rows := map[string]string{}
		for _, r := range document.Repairs {
			rows[r.ID] = r.Flags + ": " + strings.Join(r.Missing, "; ")
		}
		return rows
	}
	ready := lacks(admin(t, cluster), 0, "--image", unmoorImage(t, cluster), "--helper-namespace", own)
	noImage, viewer := lacks(admin(t, cluster), 1), lacks(tenant(t, cluster, own, "view"), 1)
	for id, risk := range map[string]string{"force-nfs": "lossy", "stop-queueing": "lossy", "restage": "disruptive"} {
		if ready[id] != "--allow "+risk+": " || !strings.Contains(noImage[id], "give --image") {
			t.Errorf("%s: an admin gets %q, and with no image %q", id, ready[id], noImage[id])
		}
		for _, right := range []string{"patch nodes", "pods/eviction", "poddisruptionbudgets"} {
			if strings.Contains(viewer[id], right) != (id == "restage") {
				t.Errorf("%s, as to %s: a viewer gets %q", id, right, viewer[id])
			}
		}
	}
}
