package bench

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/synth"
)

// generate writes an input, which is removed when the benchmark ends.
func generate(b *testing.B, name string, write func(io.Writer) error) (path string, megabytes float64) {
	if scratch == "" {
		b.Skip("needs root, as the other benchmarks do")
	}
	file, err := os.Create(filepath.Join(b.TempDir(), name))
	must(b, err)
	defer file.Close()
	must(b, write(file))
	// Otherwise the first to read it would compete with its writing.
	must(b, file.Sync())
	info, err := file.Stat()
	must(b, err)
	return file.Name(), float64(info.Size()) / 1e6
}

func generateDump(b *testing.B, name string, nodes int) (path string, megabytes float64) {
	example, err := os.ReadFile("../../examples/rollout-deadlock.yaml")
	must(b, err)
	return generate(b, name, func(w io.Writer) error { return synth.Cluster(w, example, nodes, strings.HasSuffix(name, ".yaml")) })
}

// cost is what one command took, in each iteration.
type cost struct{ seconds, cpuSeconds, mebibytes samples }

// run returns the command's output.
func (c *cost) run(b *testing.B, argv ...string) string {
	var out bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	// With its output thrown away, grep would stop at the first match.
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	// A child's peak starts at its parent's, which an earlier benchmark may have raised.
	debug.FreeOSMemory()
	must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() > 1 {
		b.Fatalf("%v: %v", cmd, err)
	}
	c.seconds = append(c.seconds, time.Since(start).Seconds())
	c.cpuSeconds = append(c.cpuSeconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	c.mebibytes = append(c.mebibytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	return out.String()
}

// explain also checks the answer: a fast wrong one is no result.
func (c *cost) explain(b *testing.B, path, cause string, findings int) {
	out := c.run(b, "unmoor", "explain", "-o", "json", path)
	if strings.Count(out, `"cause":`) != findings || strings.Count(out, `"cause": "`+cause) != findings {
		b.Fatalf("want %d findings of %s, got:\n%.2000s", findings, cause, out)
	}
}

func (c *cost) report(b *testing.B, who string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.seconds.median(), "s-"+who)
	b.ReportMetric(c.mebibytes.median(), "MiB-"+who)
}

func BenchmarkExplainJSON(b *testing.B) {
	full, size := generateDump(b, "full.json", 5000)
	tenth, _ := generateDump(b, "tenth.json", 500)
	var ours, oursTenth, jq cost
	for b.Loop() {
		ours.explain(b, full, "rollout-deadlock", 1)
		jq.run(b, "jq", ".items | length", full)
		oursTenth.explain(b, tenth, "rollout-deadlock", 1)
	}
	ours.report(b, "unmoor")
	jq.report(b, "jq")
	b.ReportMetric(size, "MB")
	b.ReportMetric(jq.seconds.over(ours.seconds), "jq/unmoor")
	b.ReportMetric(ours.seconds.over(oursTenth.seconds), "full/tenth")
}

func BenchmarkExplainYAML(b *testing.B) {
	full, size := generateDump(b, "full.yaml", 5000)
	same, _ := generateDump(b, "full.json", 5000)
	var ours, asJSON cost
	for b.Loop() {
		ours.explain(b, full, "rollout-deadlock", 1)
		asJSON.explain(b, same, "rollout-deadlock", 1)
	}
	ours.report(b, "unmoor")
	b.ReportMetric(size, "MB")
	b.ReportMetric(ours.seconds.over(asJSON.seconds), "YAML/JSON")
}

func BenchmarkExplainLog(b *testing.B) {
	b.Run("uniform", func(b *testing.B) { explainLog(b, synth.KubeletLog) })
	b.Run("varied", func(b *testing.B) { explainLog(b, synth.VariedKubeletLog) })
}

func explainLog(b *testing.B, write func(io.Writer, int) error) {
	log, _ := generate(b, "kubelet.log", func(w io.Writer) error { return write(w, 1<<30) })
	var ours, grep cost
	for b.Loop() {
		ours.explain(b, log, "busy-mount", synth.StuckVolumes)
		grep.run(b, "grep", "-cE", "Multi-Attach error|target is busy|transport endpoint is not connected|orphaned pod .* found", log)
	}
	ours.report(b, "unmoor")
	b.ReportMetric(grep.seconds.median(), "s-grep")
	b.ReportMetric(ours.seconds.over(grep.seconds), "unmoor/grep")
}

// BenchmarkGrowth also shows the loops that TestCostIsLinear cannot see, because they allocate nothing.
func BenchmarkGrowth(b *testing.B) {
	for _, trouble := range synth.Troubles {
		b.Run(trouble.Name, func(b *testing.B) {
			size, command := 20_000, "explain"
			if trouble.Manifest {
				command = "lint"
			} else if strings.HasSuffix(trouble.Name, "-errors") {
				size = 200_000
			}
			measure := func(c *cost, count int) func() {
				path, _ := generate(b, "input", func(w io.Writer) error { return trouble.Write(w, count) })
				return func() {
					if out := c.run(b, "unmoor", command, "-o", "json", path); !strings.Contains(out, `"cause": "`+trouble.Cause) {
						b.Fatalf("want %s, got:\n%.2000s", trouble.Cause, out)
					}
				}
			}
			var full, tenth cost
			runFull, runTenth := measure(&full, size), measure(&tenth, size/10)
			for b.Loop() {
				runFull()
				runTenth()
			}
			full.report(b, "unmoor")
			b.ReportMetric(float64(size), "count")
			b.ReportMetric(full.seconds.over(tenth.seconds), "full/tenth")
		})
	}
}
