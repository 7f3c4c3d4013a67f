//go:build e2e && linux

// Package e2e tests unmoor on real clusters. It needs root, and the programs
// that test/install-tools.sh installs.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

func TestMain(m *testing.M) {
	lab.Init()
	code := m.Run()
	if err := shared.close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// unmoorBinary returns the path of unmoor, which the first caller builds. The
// nodes see it at the same path.
func unmoorBinary(t testing.TB) string {
	t.Helper()
	path, err := buildUnmoor()
	must(t, err)
	return path
}

var buildUnmoor = sync.OnceValues(func() (string, error) {
	tools, err := lab.ToolsDir()
	if err != nil {
		return "", err
	}
	// One place for each checkout: a killed run leaves no litter, and go build
	// does not link again what has not changed.
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	path := filepath.Join(tools, "build", here, "unmoor")
	build := exec.Command("go", "build", "-o", path, "github.com/unmoor/unmoor/cmd/unmoor")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build unmoor: %w\n%s", err, out)
	}
	return path, nil
})

// namespace makes a namespace that is deleted when the test ends. If the test
// failed, its pods, events and log lines are printed first.
func namespace(t testing.TB, cluster *lab.Cluster) string {
	t.Helper()
	name, err := cluster.CreateNamespace(t.Context(), "test")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("namespace %s:\n%s%s", name, cluster.Describe(name), cluster.Logs(name, 15))
		}
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		if err := cluster.DeleteNamespace(ctx, name); err != nil && !apierrors.IsNotFound(err) {
			t.Error(err)
		}
	})
	return name
}

// stage plays a scenario, in a namespace of the test's own unless the options name one.
func stage(t testing.TB, cluster *lab.Cluster, play scenario.Func, options scenario.Options) *scenario.App {
	t.Helper()
	if options.Namespace == "" {
		options.Namespace = namespace(t, cluster)
	}
	app, err := play(t.Context(), cluster, options)
	must(t, err)
	return app
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
