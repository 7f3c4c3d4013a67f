package procfs

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Exiting returns the processes that have begun to exit, and have a thread that has not finished.
func Exiting() []Process {
	pids, _ := PIDs() // without /proc there is none to be seen
	var found []Process
	for _, pid := range pids {
		if readStat(pid).exiting && Alive(pid) {
			found = append(found, Describe(pid))
		}
	}
	return found
}

// Alive reports whether a process has a thread that has not finished.
func Alive(pid int) bool {
	// The first thread is a zombie for as long as another is blocked.
	tids, _ := Threads(pid)
	return slices.ContainsFunc(tids, func(tid int) bool { return readStat(tid).alive })
}

// Killed reports whether a process will run no more of its own code: it is exiting, or has yet to act on a SIGKILL.
func Killed(pid int) bool {
	tids, _ := Threads(pid)
	return !slices.ContainsFunc(tids, func(tid int) bool {
		s := readStat(tid)
		return s.alive && !s.exiting && !s.killed
	})
}

// Blocked reports whether a thread of the process waits for a disk or a server.
func Blocked(pid int) bool {
	tids, _ := Threads(pid)
	return slices.ContainsFunc(tids, func(tid int) bool { return readStat(tid).blocked })
}

// Started returns when a process began, which tells it from a later process with its PID.
func Started(pid int) string { return readStat(pid).started }

type threadStat struct {
	alive, running, blocked, exiting, killed bool
	started                                  string
	// cpu is where it last ran.
	cpu int
}

func readStat(tid int) threadStat {
	const stateField, flagsField, startField, pendingField, cpuField = 0, 6, 19, 28, 36 // counted from after the name
	const exitingFlag = 0x4                                                             // PF_EXITING
	data, _ := os.ReadFile(Path(tid, "stat"))
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	if len(fields) <= cpuField {
		return threadStat{}
	}
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	// The kernel turns any fatal signal into a SIGKILL for each thread.
	pending, _ := strconv.ParseUint(fields[pendingField], 10, 64)
	cpu, _ := strconv.Atoi(fields[cpuField])
	return threadStat{
		running: fields[stateField] == "R", cpu: cpu,
		alive: !strings.ContainsAny(fields[stateField], "ZX"), blocked: fields[stateField] == "D",
		exiting: flags&exitingFlag != 0, killed: pending&(1<<(unix.SIGKILL-1)) != 0, started: fields[startField],
	}
}
