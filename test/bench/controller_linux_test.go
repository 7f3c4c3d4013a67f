package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/test/synth"
)

const idleFor = time.Minute

var watched = []string{"pods", "persistentvolumeclaims", "persistentvolumes", "volumeattachments", "nodes", "leases", "replicasets"}

// BenchmarkController takes a process through its start, a quiet minute and a second listing
// of everything, and then has the controller find a lost node. Each peak is the highest so far.
func BenchmarkController(b *testing.B) {
	if scratch == "" {
		b.Skip("needs root, as the other benchmarks do")
	}
	example, err := os.ReadFile("../../examples/rollout-deadlock.yaml")
	must(b, err)
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			objects, err := synth.Objects(example, nodes)
			must(b, err)
			all := figures{}
			for b.Loop() {
				all.ofController(b, objects)
				// On the larger cluster they would need most of this machine's memory.
				if nodes == 500 {
					all.ofInformers(b, objects)
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range all {
				b.ReportMetric(values.median(), unit)
			}
		})
	}
}

// figures are by unit.
type figures map[string]samples

func (f figures) ofController(b *testing.B, objects []client.Object) {
	w := newWatcher(b, "unmoor", f, objects)
	defer w.stop()
	w.start(exec.Command("unmoor", "controller", "--kubeconfig", w.kubeconfig, "--namespace", "unmoor", "--metrics-address", "127.0.0.1:0", "--health-address", "127.0.0.1:0"))
	quiet := w.measure(func() bool { return strings.Contains(w.said(), working) })
	// It may renew the leader's Lease.
	if delete(quiet, "put leases"); len(quiet) > 0 {
		b.Errorf("while all was well, the controller made these requests: %v", quiet)
	}

	// A controller that is small because it sees nothing is no result.
	w.server.forget()
	w.server.silence(objects[0].GetName())
	w.await("an incident for a lost node", func() bool { return w.server.counted()["post volumeincidents"] > 0 })
	w.note("MiB-lost-node", w.peakMebibytes())
	b.Log("to report a lost node: ", w.server.counted())
}

// working is logged by the leader once its handlers have been through all that was listed.
const working = `"msg":"Starting workers","controller":"controller"`

func (f figures) ofInformers(b *testing.B, objects []client.Object) {
	w := newWatcher(b, "informers", f, objects)
	defer w.stop()
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), informersVariable+"="+w.kubeconfig)
	w.start(cmd)
	w.measure(func() bool { return strings.Contains(w.said(), informersReady) })
}

// A watcher is a process that watches an API server of its own.
type watcher struct {
	b               *testing.B
	name            string
	figures         figures
	server          *apiServer
	kubeconfig, log string
	cmd             *exec.Cmd
	began           time.Time
	exited          chan struct{}
}

func newWatcher(b *testing.B, name string, f figures, objects []client.Object) *watcher {
	server := newAPIServer(b, objects)
	return &watcher{
		b: b, name: name, figures: f, server: server,
		kubeconfig: server.kubeconfig(b), log: filepath.Join(b.TempDir(), "log"),
	}
}

func (w *watcher) start(cmd *exec.Cmd) {
	log, err := os.Create(w.log)
	must(w.b, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	w.began = time.Now()
	must(w.b, cmd.Start())
	w.cmd, w.exited = cmd, make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is to run until it is killed
		close(w.exited)
	}()
}

func (w *watcher) stop() {
	if w.cmd != nil {
		_ = w.cmd.Process.Kill() // it may have exited already
		<-w.exited
	}
	w.server.Close()
}

// measure returns the requests of the quiet minute.
func (w *watcher) measure(ready func() bool) map[string]int {
	watching := func() bool {
		requests := w.server.counted()
		return !slices.ContainsFunc(watched, func(resource string) bool { return requests["list "+resource] == 0 || requests["watch "+resource] == 0 })
	}
	w.await("the start", func() bool { return watching() && ready() })
	w.note("s-start", time.Since(w.began).Seconds())
	before := w.cpuSeconds()
	w.note("CPU-s-start", before)

	w.server.forget()
	time.Sleep(idleFor)
	quiet := w.server.counted()
	w.note("%CPU-quiet", 100*(w.cpuSeconds()-before)/idleFor.Seconds())
	w.note("MiB-start", w.peakMebibytes())
	w.b.Logf("%s in the quiet minute: %v", w.name, quiet)

	w.server.forget()
	w.server.expireWatches()
	w.await("the second listing", func() bool { return watching() && ready() })
	// An informer watches again before it has stored what it listed.
	time.Sleep(10 * time.Second)
	w.note("MiB-relist", w.peakMebibytes())
	return quiet
}

func (w *watcher) await(what string, done func() bool) {
	for deadline := time.After(5 * time.Minute); !done(); {
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-w.exited:
		case <-deadline:
		}
		w.b.Fatalf("%s did not get through %s. It asked for %v, and said:\n%s", w.name, what, w.server.counted(), w.said())
	}
}

func (w *watcher) note(unit string, value float64) {
	unit += "-" + w.name
	w.figures[unit] = append(w.figures[unit], value)
}

func (w *watcher) said() string { return w.read(w.log) }

func (w *watcher) read(path string) string {
	text, err := os.ReadFile(path)
	must(w.b, err)
	return string(text)
}

func (w *watcher) number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	must(w.b, err)
	return n
}

func (w *watcher) peakMebibytes() float64 {
	_, rest, _ := strings.Cut(w.read(fmt.Sprintf("/proc/%d/status", w.cmd.Process.Pid)), "VmHWM:")
	return w.number(strings.Fields(rest)[0]) / 1024
}

func (w *watcher) cpuSeconds() float64 {
	const user, system, ticksPerSecond = 11, 12, 100
	_, rest, _ := strings.Cut(w.read(fmt.Sprintf("/proc/%d/stat", w.cmd.Process.Pid)), ") ")
	times := strings.Fields(rest)
	return (w.number(times[user]) + w.number(times[system])) / ticksPerSecond
}
