package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func shed() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is shed
	for _, m := range untouched(string(mappings)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // only advice
	}
}

type mapping struct{ start, end uintptr }

// untouched returns the read-only mappings of files in which no page differs from the file's.
// A loader's relocations do differ, and would be lost.
func untouched(smaps string) (found []mapping) {
	var m mapping
	var readOnlyFile bool
	for line := range strings.Lines(smaps) {
		switch f := strings.Fields(line); {
		case len(f) >= 5 && !strings.HasSuffix(f[0], ":"):
			_, err := fmt.Sscanf(f[0], "%x-%x", &m.start, &m.end)
			readOnlyFile = err == nil && !strings.Contains(f[1], "w") && f[4] != "0"
		case readOnlyFile && len(f) == 3 && f[0] == "Swap:" && f[1] == "0":
			found = append(found, m)
		case len(f) == 3 && f[0] == "Anonymous:" && f[1] != "0":
			readOnlyFile = false
		}
	}
	return found
}
