package procfs

import (
	"os"
	"strconv"
	"strings"
)

// A Status is the status file of a process or a thread. It is empty if that has ended.
type Status string

// ReadStatus takes the ID of a process or a thread.
func ReadStatus(id int) Status {
	text, _ := os.ReadFile(Path(id, "status"))
	return Status(text)
}

// Field returns the value on a line, or "".
func (s Status) Field(name string) string {
	_, rest, _ := strings.Cut(string(s), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// Pending returns the signals that have yet to be delivered, as a mask.
func (s Status) Pending() uint64 {
	own, _ := strconv.ParseUint(s.Field("SigPnd"), 16, 64)
	shared, _ := strconv.ParseUint(s.Field("ShdPnd"), 16, 64)
	return own | shared
}

// Sleeps returns how often a thread has gone to sleep, of which only a change matters. It is 0 once it has ended.
func (s Status) Sleeps() int {
	count, _ := strconv.Atoi(s.Field("voluntary_ctxt_switches"))
	return count
}
