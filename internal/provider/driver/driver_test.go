package driver

import (
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"ebs.csi.aws.com":            "Amazon EBS",
		"awsElasticBlockStore":       "Amazon EBS",
		"kubernetes.io/gce-pd":       "GCE Persistent Disk",
		"rook-ceph.rbd.csi.ceph.com": "Ceph RBD",
		"a.b.cephfs.csi.ceph.com":    "CephFS",
		"other.ebs.csi.aws.com":      "",
		"myrbd.csi.ceph.com":         "",
		"example.rbd":                "",
		"rbd.csi.ceph.com.example":   "",
		"":                           "",
	} {
		if p := Named(name); p.Title != want || p.Name != name || p.Known() != (want != "") {
			t.Errorf("%q is %q under the name %q, want %q", name, p.Title, p.Name, want)
		}
	}
}

func TestAnUnknownDriverIsTrustedWithNothing(t *testing.T) {
	for _, p := range []*Profile{Named("disk.example"), Of(nil)} {
		if p.Habits != (Habits{}) || p.Identity != "" || !p.Attaches() || p.Diskless() || p.InOwnBackoff("any error") {
			t.Errorf("the profile is %+v", p)
		}
	}
}

func TestVariants(t *testing.T) {
	for _, c := range []struct {
		driver, handle string
		attributes     map[string]string
		want           Kind
	}{
		{"csi.trident.netapp.io", "pvc-1", map[string]string{"protocol": "block"}, Disk},
		{"csi.trident.netapp.io", "pvc-1", map[string]string{"protocol": "file"}, Share},
		{"csi.trident.netapp.io", "pvc-1", nil, Disk},
		{"driver.longhorn.io", "pvc-1", map[string]string{"share": "true"}, Share},
		{"driver.longhorn.io", "pvc-1", map[string]string{"share": "true", "migratable": "True"}, Disk},
		{"csi.vsphere.vmware.com", "file:1234", nil, Share},
		{"csi.vsphere.vmware.com", "1234", nil, Disk},
	} {
		variant := Named(c.driver).VariantOf(c.handle, c.attributes)
		if got := Of(&snapshot.PV{Driver: c.driver, Variant: variant}).Kind; got != c.want {
			t.Errorf("%s %s %v is a %s, want a %s", c.driver, c.handle, c.attributes, got, c.want)
		}
	}
}

func TestOnlySomeProvidersKeepASecondMachineOut(t *testing.T) {
	for _, c := range []struct {
		driver, handle string
		want           bool
	}{
		{"ebs.csi.aws.com", "vol-1", true},
		{"csi.vsphere.vmware.com", "1234", true},
		{"csi.vsphere.vmware.com", "file:1234", false},
		{"cinder.csi.openstack.org", "1234", false},
		{"disk.csi.azure.com", "1234", false},
	} {
		pv := &snapshot.PV{Driver: c.driver, Variant: Named(c.driver).VariantOf(c.handle, nil)}
		if Of(pv).Habits.AttachesOnce != c.want {
			t.Errorf("%s %s: AttachesOnce is not %v", c.driver, c.handle, c.want)
		}
	}
}

func TestOnlyALabelOfOneNodePins(t *testing.T) {
	for _, c := range []struct {
		driver, key, value string
		want               bool
	}{
		{"local", "kubernetes.io/hostname", "not-its-name", true},
		{"local", snapshot.NodeNameField, "a", true},
		{"zfs.csi.openebs.io", "openebs.io/nodeid", "7", true},
		{"lvm.example", "lvm.example/node", "a", true},
		{"lvm.example", "lvm.example/node", "storage", false},
		{"ebs.csi.aws.com", "topology.kubernetes.io/zone", "a", false},
	} {
		if Pinned(&snapshot.PV{Driver: c.driver, Needs: map[string]string{c.key: c.value}}, "a") != c.want {
			t.Errorf("%s=%s for %s: pinned is not %v", c.key, c.value, c.driver, c.want)
		}
	}
}

func TestMistakesInAProfileAreRefused(t *testing.T) {
	const sound = "title: A\nnames: {own: [a]}\nkind: disk\nbasis: {read: [{repository: a/b}]}\n"
	other := &fstest.MapFile{Data: []byte(strings.Replace(sound, "[a]", "[b]", 1))}
	for text, want := range map[string]string{
		sound:                                 "",
		sound + "habits: {leavesDisks: true}": "leavesDisks",
		sound + "identity: serial":            "identity",
		sound + "habits: {ownBackoff: {longest: 1m}}": "back-off",
		sound + "variants: [{title: B, kind: share}]": "condition",
		sound + "logs: {node: [{selector: a=b}]}":     "container",
		strings.Replace(sound, "disk", "tape", 1):     "kind",
		strings.Replace(sound, "[a]", "[]", 1):        "name",
		strings.Replace(sound, "[a]", "[b]", 1):       "b is a name of",
		strings.Split(sound, "basis")[0]:              "source",
	} {
		_, err := load(fstest.MapFS{"profiles/a.yaml": {Data: []byte(text)}, "profiles/b.yaml": other})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, text)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := load(files); err != nil {
			b.Fatal(err)
		}
	}
}

func TestUncontendedAgreesWithTheProfiles(t *testing.T) {
	pattern, names := regexp.MustCompile(Uncontended()),
		[]string{"disks.example.test", "example.test/NFS", "topolvm.io"}
	for _, p := range All() {
		names = append(names, p.Names.All()...)
		if p.Names.Prefixed {
			names = append(names, "storage."+p.Names.Own[0])
		}
	}
	for _, name := range names {
		if p := Named(name); pattern.MatchString(name) != (p.Local() || !p.Attaches()) {
			t.Errorf("the admission policy and lint would disagree about %s", name)
		}
	}
}
