package mount

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/internal/sys/worker"
)

// A caller is a thread that was seen waiting, and may be waiting for a given FUSE connection.
type caller struct {
	tid    int
	before procfs.Status
	// sure is true if it waits for that connection's daemon. One that is not sure can show progress, and never a hang.
	sure bool
}

// wasAnswered tells an answer from a signal, which wakes a thread too. The signal stays pending
// unless another thread takes it, and its thread sleeps once more, now deaf to all but SIGKILL.
func (c caller) wasAnswered(now procfs.Status) bool {
	woken := now.Sleeps() - c.before.Sleeps()
	in := func(s procfs.Status, state string) bool { return strings.HasPrefix(s.Field("State"), state) }
	signalled := woken == 1 && in(c.before, "S") && in(now, "D")
	return woken != 0 && now.Pending() == 0 && !signalled
}

// A callerSearch is one walk of all threads.
type callerSearch struct {
	control *fusectl.Control
	// tables has the FUSE mounts of each mount namespace.
	tables map[string]Table
	// unreadable is the last process whose memory did not answer.
	unreadable int
}

// findCallers returns the threads that wait now, by connection. own is this namespace's table.
func findCallers(pids []int, own Table, control *fusectl.Control) map[Device][]caller {
	s, found := callerSearch{control: control, tables: map[string]Table{}}, map[Device][]caller{}
	for _, pid := range pids {
		tids, _ := procfs.Threads(pid)
		for _, tid := range tids {
			function := procfs.WaitChannel(tid)
			if !waitsForFUSE(function) && !waitsForPage(function) || procfs.Command(pid) == worker.ProcessName {
				continue
			}
			before := procfs.ReadStatus(tid)
			awaited := s.awaited(pid, tid, function)
			if waitsForDaemon(function) && len(s.tableOf(tid)) == 0 {
				awaited = s.withRequests(own) // its mount was detached from its namespace
			}
			for device, sure := range awaited {
				found[device] = append(found[device], caller{tid, before, sure})
			}
		}
	}
	return found
}

// waitsForPage is true of a thread that waits for readahead or writeback, on any filesystem.
func waitsForPage(function string) bool {
	return strings.Contains(function, "folio_") || strings.Contains(function, "_page")
}

// waitsForDaemon leaves out the waits that any filesystem has.
func waitsForDaemon(function string) bool {
	return waitsForFUSE(function) && (strings.Contains(function, "fuse") || function == "request_wait_answer")
}

// awaited returns the connections that a thread may be waiting for, each with whether that is sure.
func (s *callerSearch) awaited(pid, tid int, function string) map[Device]bool {
	table, number, onFile := s.tableOf(tid), -1, -1
	if call := systemCall(tid); call != nil {
		number, _ = strconv.Atoi(call[0])
		// A descriptor comes first. That of a call to close is gone already.
		fd, _ := strconv.ParseUint(call[1], 0, 64)
		id, _ := procfs.MountID(unix.AT_FDCWD, procfs.Path(tid, fmt.Sprint("fdinfo/", fd)))
		onFile = slices.IndexFunc(table, func(m Mount) bool { return m.ID == id })
	}
	forLock := number == unix.SYS_FLOCK || number == unix.SYS_FCNTL // it waits for whoever holds the lock
	twoFiles := number == unix.SYS_SENDFILE || number == unix.SYS_SPLICE || number == unix.SYS_COPY_FILE_RANGE
	switch {
	case onFile >= 0 && twoFiles:
		awaited := s.withRequests(table)
		awaited[table[onFile].Device] = true
		return awaited
	case onFile >= 0:
		return map[Device]bool{table[onFile].Device: !forLock}
	case !waitsForDaemon(function):
		return nil
	}
	awaited := s.withRequests(table)
	if m := s.onPath(pid, tid, table); m != nil {
		awaited = map[Device]bool{m.Device: false}
	}
	// It may be waiting for a mount that was detached, and only the count of requests can tell.
	for device := range awaited {
		requests, _ := s.control.Waiting(device)
		awaited[device] = len(awaited) == 1 && requests > 0 && !forLock
	}
	return awaited
}

func (s *callerSearch) tableOf(tid int) Table {
	namespace := procfs.MountNamespaceOf(tid)
	if s.tables[namespace] == nil {
		table, _ := ReadProcess(context.Background(), tid) // it may have ended
		s.tables[namespace] = slices.DeleteFunc(table, func(m Mount) bool { return !m.IsFUSE() })
	}
	return s.tables[namespace]
}

// withRequests returns, as not sure, each connection of a table unless the kernel says that it has no request.
func (s *callerSearch) withRequests(table Table) map[Device]bool {
	found := map[Device]bool{}
	for _, m := range table {
		if m.IsFUSE() && mayHaveRequests(s.control, m.Device) {
			found[m.Device] = false
		}
	}
	return found
}

func mayHaveRequests(control *fusectl.Control, d Device) bool {
	requests, known := control.Waiting(d)
	return requests > 0 || !known
}

// onPath returns the deepest of the mounts on the path that a thread is following, or nil.
func (s *callerSearch) onPath(pid, tid int, table Table) *Mount {
	const patience = 250 * time.Millisecond // reading its memory can wait for the same daemon
	if pid == s.unreadable {
		return nil
	}
	mountOf := func(p string) (deepest *Mount) {
		for i, m := range table {
			if p != "" && fspath.Within(p, m.Point) && (deepest == nil || len(m.Point) >= len(deepest.Point)) {
				deepest = &table[i]
			}
		}
		return deepest
	}
	found := make(chan *Mount, 1)
	go func() { found <- mountOf(soughtPath(tid, mountOf)) }()
	select {
	case m := <-found:
		return m
	case <-time.After(patience):
		s.unreadable = pid
		return nil
	}
}
