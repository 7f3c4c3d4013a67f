package procfs

import (
	"bytes"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// WaitChannel returns the kernel function in which a thread sleeps, or "" if it runs or the kernel will not say.
func WaitChannel(tid int) string {
	text, _ := Head(unix.AT_FDCWD, Path(tid, "wchan"), make([]byte, 64))
	function, _, _ := strings.Cut(string(text), ".") // the compiler's suffix, such as .constprop.0
	if function == "0" {
		return ""
	}
	return function
}

// Value returns what follows "key:" on a line of one of a process's files, or "".
func Value(pid int, file, key string) string {
	text, _ := os.ReadFile(Path(pid, file))
	for line := range bytes.Lines(text) {
		if value, found := bytes.CutPrefix(line, []byte(key+":")); found {
			return string(bytes.TrimSpace(value))
		}
	}
	return ""
}

// Runnable reports whether any thread of a process runs, or waits for a CPU.
func Runnable(pid int) bool {
	tids, _ := Threads(pid)
	for _, tid := range tids {
		stat, _ := Head(unix.AT_FDCWD, Path(tid, "stat"), make([]byte, 64))
		if bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R")) {
			return true
		}
	}
	return false
}
