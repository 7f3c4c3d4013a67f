package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// copiedDisks is a copy of sysfs with two EBS volumes, and a disk whose serial would act on a terminal.
func copiedDisks(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range map[string]string{
		"nvme1n1/dev": "259:0", "nvme1n1/size": "20971520", "nvme1n1/device/model": "Amazon Elastic Block Store", "nvme1n1/device/serial": "vol0aaa",
		"nvme1n1/nvme1n1p1/dev": "259:1", "nvme1n1/nvme1n1p1/size": "3072", "nvme1n1/nvme1n1p1/partition": "1",
		"nvme2n1/dev": "259:2", "nvme2n1/size": "2097152", "nvme2n1/device/model": "Amazon Elastic Block Store", "nvme2n1/device/serial": "vol0bbb",
		"sda/dev": "8:0", "sda/size": "2048", "sda/device/model": "Odd", "sda/device/serial": "a,b=c\x1b[2Jd",
		"sdb/dev": "8:16", "sdb/size": "2048", "sdb/device/model": "Odd", "sdb/device/serial": "a,b=c",
	} {
		file := filepath.Join(root, "sys/block", name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

type deviceDocument struct {
	Version                int
	Device, Verdict, InUse string
	Evidence               []struct{ Source, Text string }
	Volumes                []struct {
		Name, Driver, Handle string
		Pods                 []string
	}
}

func askDevice(t *testing.T, args ...string) (deviceDocument, int) {
	t.Helper()
	got := unmoor(t, "", append([]string{"device", "-o", "json"}, args...)...)
	var document deviceDocument
	if err := json.Unmarshal([]byte(got.stdout), &document); err != nil || document.Version != 1 || document.Evidence == nil {
		t.Fatalf("got %+v (%v)", got, err)
	}
	return document, got.code
}

func TestDeviceAnswers(t *testing.T) {
	root := copiedDisks(t)
	for args, want := range map[string]struct {
		verdict, device string
		code            int
	}{
		"--driver ebs.csi.aws.com --handle vol-0bbb":                       {"verified", "/dev/nvme2n1", 0},
		"--driver ebs.csi.aws.com --handle vol-0aaa --context partition=1": {"verified", "/dev/nvme1n1p1", 0},
		"--driver ebs.csi.aws.com --handle vol-0ccc":                       {"absent", "", 1},
		"--driver other --handle x":                                        {"unknown", "", 1},
		"--driver other --handle x --context a=b --context serial=a,b=c":   {"verified", "/dev/sdb", 0},
		"--driver other --handle vol0aaa --context serial=vol0bbb":         {"ambiguous", "", 1},
		"/dev/nvme1n1p1": {"", "/dev/nvme1n1p1", 0},
	} {
		got, code := askDevice(t, append(strings.Fields(args), "--root", root)...)
		if got.Verdict != want.verdict || got.Device != want.device || code != want.code || got.InUse != "unknown" {
			t.Errorf("%s: got %+v and exit %d, want %+v", args, got, code, want)
		}
	}
}

func TestDeviceText(t *testing.T) {
	root := copiedDisks(t)
	for args, want := range map[string]string{
		"": "NAME     SIZE  IDENTITY      VOLUME  IN-USE\nnvme1n1  10Gi  aws vol-0aaa  <none>  unknown\n",
		"--driver ebs.csi.aws.com --handle vol-0bbb": "verified: /dev/nvme2n1 is vol-0bbb\n\n  disk   /dev/nvme2n1, 1Gi, aws vol-0bbb,",
		"nvme1n1p1": "/dev/nvme1n1p1 (partition, 1.5Mi)\n\n  disk   /dev/nvme1n1, 10Gi, aws vol-0aaa,",
		"/dev/sda":  "/dev/sda (disk, 1Mi)\n",
	} {
		got := unmoor(t, "", append([]string{"device", "--root", root}, strings.Fields(args)...)...)
		if got.code != 0 || !strings.HasPrefix(got.stdout, want) {
			t.Errorf("%s: got exit %d and\n%s%s\nwant it to begin\n%s", args, got.code, got.stdout, got.stderr, want)
		}
		// With colour, no writer strips escapes afterwards.
		if got := unmoor(t, "", append([]string{"device", "--color=always", "--root", root}, strings.Fields(args)...)...); strings.Contains(got.stdout, "\x1b[2J") {
			t.Errorf("%s: a disk's escape reached the terminal: %q", args, got.stdout)
		}
	}
}

func TestDeviceBadValues(t *testing.T) {
	root := copiedDisks(t)
	for args, cause := range map[string]string{
		"--driver disk.csi.azure.com --handle d --context LUN=": "the LUN is empty",
		"--driver disk.csi.azure.com --handle d --context LUN":  "an equals sign",
		"--driver d --handle h --context LUN=1 --context LUN=2": "already given",
		"--driver d --handle h --context LUN=1 --context lun=2": "already given",
		"--driver d --handle=":                                  "the handle is empty",
		"--driver d":                                            "both --driver and --handle",
		"--context LUN=1":                                       "both --driver and --handle",
		"--driver d --handle h /dev/sda":                        "not both",
		"/dev/sdz":                                              "not a disk of this machine",
		"--root=":                                               "--root is empty",
	} {
		t.Run(args, func(t *testing.T) {
			unmoor(t, "", append([]string{"device", "--root", root}, strings.Fields(args)...)...).wantCannotRun(t, cause)
		})
	}
}
