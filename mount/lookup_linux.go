package mount

import (
	"bytes"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/procfs"
)

// lookups reports the threads that wait for a FUSE daemon on their way along a path. They
// keep the mount busy with no descriptor in it. This is a best effort: a kernel may
// withhold any of the files that it reads.
func (p *processSearch) lookups() {
	tids, _ := procfs.Threads(p.pid)
	for _, tid := range tids {
		p.advanced.Store(true)
		if !waitsForFUSE(procfs.WaitChannel(tid)) {
			continue
		}
		fuseMountOf := func(path string) *Mount { return p.mountOf(tid, path, Mount.IsFUSE) }
		sought := soughtPath(tid, fuseMountOf)
		if m := fuseMountOf(sought); m != nil {
			p.report(UseLookup, m.ID, p.wanted[m.ID], func() string { return sought })
		}
	}
}

// waitsForFUSE takes the kernel function in which a thread sleeps. A second lookup of
// one name waits for the first, outside FUSE's own code.
func waitsForFUSE(function string) bool {
	function = strings.TrimLeft(function, "_")
	switch function {
	case "request_wait_answer", "d_alloc_parallel", "d_wait_lookup":
		return true
	}
	return strings.HasPrefix(function, "fuse_") && !strings.HasPrefix(function, "fuse_dev_") // that is a daemon at rest
}

// soughtPath returns the absolute path that a thread gave to its system call, or "". In
// every call that takes a path, it comes first, or second after its directory's descriptor.
func soughtPath(tid int, fuseMountOf func(path string) *Mount) string {
	const lowestAddress = 1 << 20 // and far above any descriptor

	readLink := func(name string) string {
		text, _ := os.Readlink(procfs.Path(tid, name))
		return text
	}
	call := systemCall(tid)
	if call == nil {
		return ""
	}
	first, _ := strconv.ParseUint(call[1], 0, 64)
	address, _ := strconv.ParseUint(call[2], 0, 64)
	from := readLink("cwd")
	switch {
	case int32(first) == unix.AT_FDCWD:
	case first >= lowestAddress:
		address = first
	default:
		// If that descriptor is on FUSE, it already counts, and the address may be data.
		from = readLink("fd/" + strconv.FormatUint(first, 10))
		if !path.IsAbs(from) || fuseMountOf(from) != nil {
			return ""
		}
	}
	sought := readString(tid, address)
	if sought == "" {
		return ""
	} else if path.IsAbs(sought) {
		from = readLink("root")
	}
	return path.Join(from, sought)
}

// systemCall returns the number and the six arguments of the call that a thread is in, or nil.
func systemCall(tid int) []string {
	const wanted, registers = 7, 2
	text, _ := procfs.Head(unix.AT_FDCWD, procfs.Path(tid, "syscall"), make([]byte, 256))
	if call := strings.Fields(string(text)); len(call) >= wanted+registers {
		return call[:wanted]
	}
	return nil
}

func readString(tid int, address uint64) string {
	mem, err := unix.Open(procfs.Path(tid, "mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(mem)
	buf := make([]byte, unix.PathMax)
	n, _ := unix.Pread(mem, buf, int64(address))
	if text, _, whole := bytes.Cut(buf[:max(n, 0)], []byte{0}); whole {
		return string(text)
	}
	return ""
}
