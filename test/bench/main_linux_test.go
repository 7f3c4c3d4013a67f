package bench

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// scratchVariable is set in the copy of the benchmarks that has its own namespaces.
const scratchVariable = "UNMOOR_BENCH_SCRATCH"

var scratch = os.Getenv(scratchVariable)

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if kubeconfig := os.Getenv(informersVariable); kubeconfig != "" {
		err = runInformers(kubeconfig)
	} else if scratch != "" {
		err = enterNamespaces()
	} else if flag.Lookup("test.bench").Value.String() != "" && os.Geteuid() == 0 {
		if err = rerunInNamespaces(); err == nil {
			return
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// rerunInNamespaces builds unmoor and runs the benchmarks as PID 1, which takes every
// mount and process with it when it ends.
func rerunInNamespaces() error {
	dir, err := os.MkdirTemp("", "unmoor-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/unmoor").CombinedOutput(); err != nil {
		return fmt.Errorf("build unmoor: %w\n%s", err, out)
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), scratchVariable+"="+dir, "PATH="+dir+":"+os.Getenv("PATH"))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNS}
	return cmd.Run()
}

func enterNamespaces() error {
	if os.Getpid() != 1 {
		return errors.New(scratchVariable + " is set outside the benchmarks' namespaces")
	}
	return errors.Join(unix.Mount("proc", "/proc", "proc", 0, ""), unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A kubeletTree has one pod for each tmpfs volume. It is on a tmpfs of its own, with
// shared propagation, so that no disk adds its noise.
type kubeletTree struct {
	home, root string
	points     []string
}

func newKubeletTree(b *testing.B, mounts int) *kubeletTree {
	if scratch == "" {
		b.Skip("needs root, to mount filesystems")
	}
	home, err := os.MkdirTemp(scratch, "node")
	must(b, err)
	must(b, unix.Mount("tmpfs", home, "tmpfs", 0, ""))
	must(b, unix.Mount("", home, "", unix.MS_SHARED, ""))
	t := &kubeletTree{home: home, root: home + "/kubelet"}
	for i := range mounts {
		name := fmt.Sprint("pv-", i)
		point := fmt.Sprintf("%s/pods/00000000-0000-4000-8000-%012d/volumes/kubernetes.io~csi/%s/mount", t.root, i, name)
		record := fmt.Appendf(nil, `{"driverName":"csi.example.com","specVolID":%q,"volumeHandle":%[1]q,"volumeLifecycleMode":"Persistent"}`, name)
		must(b, os.MkdirAll(point, 0o750))
		must(b, os.WriteFile(filepath.Dir(point)+"/vol_data.json", record, 0o644))
		must(b, unix.Mount("tmpfs", point, "tmpfs", 0, ""))
		t.points = append(t.points, point)
	}
	return t
}

func (t *kubeletTree) discard(b *testing.B) { must(b, unix.Unmount(t.home, unix.MNT_DETACH)) }

// samples has one figure from each iteration.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) over(others samples) float64 {
	ratios := make(samples, len(s))
	for i := range s {
		ratios[i] = s[i] / others[i]
	}
	return ratios.median()
}

// onThreads calls work for each of the paths, on as many threads as it can use.
func onThreads(threads int, paths []string, work func(path string) error) error {
	errs := make([]error, threads)
	var all sync.WaitGroup
	for thread := range threads {
		all.Go(func() {
			for i := thread; i < len(paths) && errs[thread] == nil; i += threads {
				errs[thread] = work(paths[i])
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}
