//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSuggestedCommandsRunInTheShell(t *testing.T) {
	entrance, built := filepath.Join(t.TempDir(), "enter"), filepath.Join(t.TempDir(), "my clone")
	if err := errors.Join(
		writeScript(entrance, `PATH=/usr/bin:/bin; exec "$@"`),
		os.Mkdir(built, 0o755),
		writeScript(filepath.Join(built, "unmoor"), `echo "$# $2"`),
	); err != nil {
		t.Fatal(err)
	}
	shell, err := writeShell(entrance, built)
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(shell, "sudo", "unmoor", "rm", "a b").CombinedOutput(); err != nil || string(out) != "2 a b\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
