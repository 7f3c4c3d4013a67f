//go:build linux

package lab

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

// LogFiles returns the path of every component's log. All are under Dir.
func (c *Cluster) LogFiles() []string {
	paths := []string{c.path(sidecarLog)}
	for _, daemon := range c.allDaemons() {
		paths = append(paths, daemon.Log())
	}
	return paths
}

// ControllerManagerLog returns the path of the controller manager's log.
func (c *Cluster) ControllerManagerLog() string {
	return machine.Daemon{Machine: c.control, Name: controllerManager}.Log()
}

// Logs returns the end of every component's log: at most limit lines of each,
// and only lines that contain about.
func (c *Cluster) Logs(about string, limit int) string {
	var report strings.Builder
	for _, path := range c.LogFiles() {
		content, _ := os.ReadFile(path) // a component that never started has no log
		var lines []string
		for line := range strings.Lines(string(content)) {
			if strings.Contains(line, about) {
				lines = append(lines, line)
			}
		}
		if len(lines) > 0 {
			fmt.Fprintf(&report, "--- %s\n%s", strings.TrimPrefix(path, c.Dir+"/"), strings.Join(lines[max(0, len(lines)-limit):], ""))
		}
	}
	return report.String()
}

// Describe returns a namespace's workloads and events, for a failure message.
// It takes no context, because the caller's has often just ended.
func (c *Cluster) Describe(namespace string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var report strings.Builder
	for _, args := range [][]string{{"get", "deployments,replicasets,pods,pvc", "--output=wide"}, {"events"}} {
		out, err := c.Kubectl(ctx, append(args, "--namespace", namespace)...)
		if err != nil {
			out = err.Error()
		}
		fmt.Fprintln(&report, out)
	}
	return report.String()
}
