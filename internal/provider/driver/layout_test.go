package driver

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/sys/fusecache"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

// The workers' packages are below this one, and so have rules of their own.
func TestTheNodesRulesAgree(t *testing.T) {
	const root, handle = "/var/lib/kubelet", "volume-1"
	for _, p := range All() {
		staging := root + "/plugins/kubernetes.io/csi/" + kubelet.StagingKey(p.Name, handle) + "/" + kubelet.StagingDir
		if p.Layout.StagesUnderHandle && kubelet.StagedHandle(staging+"/"+handle) != handle {
			t.Errorf("%s: a mount under the handle is not recognised", p.Title)
		}
		if file := p.Layout.UnstageFile; file != "" && !kubelet.IsDriverFile(staging+"/"+file) {
			t.Errorf("%s: %s would be taken for a stray file", p.Title, file)
		}
		if dir := p.Layout.SourcesDir; dir != "" {
			if place, ok := kubelet.Locate(root + "/" + dir + "/source"); !ok || place.Role != kubelet.Staging {
				t.Errorf("%s: a mount in %s is at %+v", p.Title, dir, place)
			}
		}
		if fsType := p.Habits.CachesWrites; fsType != "" {
			if !fusecache.MayHoldWrites(fsType, "rw") || !strings.Contains(fusecache.Location(fsType), p.Title) {
				t.Errorf("%s: the cache of %s is not known", p.Title, fsType)
			}
		}
	}
}
