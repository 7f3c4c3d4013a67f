package mend_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/unmoor/unmoor/internal/mend"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oldFile(t *testing.T) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "app.yaml")
	must(t, os.WriteFile(name, []byte("old"), 0o600))
	return name
}

// wantOnly checks the contents, and that no temporary file is left.
func wantOnly(t *testing.T, name, want string) {
	t.Helper()
	got, _ := os.ReadFile(name)
	if all, _ := os.ReadDir(filepath.Dir(name)); string(got) != want || len(all) != 1 {
		t.Errorf("got %q among %v, want %q alone", got, all, want)
	}
}

func TestWriteGoesThroughASymlinkAndKeepsTheMode(t *testing.T) {
	name, link := oldFile(t), filepath.Join(t.TempDir(), "link.yaml")
	must(t, os.Chmod(name, 0o664))
	must(t, os.Symlink(name, link))
	reader, err := os.Open(name)
	must(t, err)
	defer reader.Close()

	must(t, mend.Write(link, []byte("old"), []byte("new")))
	wantOnly(t, name, "new")
	if info, err := os.Stat(name); err != nil || info.Mode() != 0o664 {
		t.Errorf("got %v (%v), want the mode kept", info, err)
	}
	if seen, err := io.ReadAll(reader); err != nil || string(seen) != "old" {
		t.Errorf("a reader that had the file open saw %q: it was written in place", seen)
	}
}

func TestWriteKeepsTheOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	name := oldFile(t)
	must(t, os.Chown(name, 1234, 5678))
	must(t, mend.Write(name, []byte("old"), []byte("new")))
	var st syscall.Stat_t
	if must(t, syscall.Stat(name, &st)); st.Uid != 1234 || st.Gid != 5678 {
		t.Errorf("the owner is %d:%d", st.Uid, st.Gid)
	}
}

func TestWriteRefusesWhatIsNotAsItWasRead(t *testing.T) {
	name, pipe := oldFile(t), filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	for path, reason := range map[string]string{name: "changed since it was read", pipe: "not a regular file"} {
		if err := mend.Write(path, []byte("older"), []byte("new")); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	wantOnly(t, name, "old")
}
