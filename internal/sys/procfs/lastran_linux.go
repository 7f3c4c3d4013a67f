package procfs

import (
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// NotRunFor returns for how long no thread of a process has run or wanted to, or 0 if the kernel will not say.
func NotRunFor(pid int) time.Duration {
	tids, err := Threads(pid)
	if err != nil {
		return 0
	}
	least, clocks := time.Duration(math.MaxInt64), map[int]time.Duration{}
	for _, tid := range tids {
		stat := readStat(tid)
		// The clock is read first, so that a thread which runs meanwhile shows a later time.
		now, known := clocks[stat.cpu]
		if !known {
			now = schedulerClock(stat.cpu)
			clocks[stat.cpu] = now
		}
		last := lastRan(tid)
		if last == 0 || stat.running || readStat(tid) != stat {
			return 0
		}
		least = min(least, now-last)
	}
	return max(least, 0)
}

// lastRan is by the clock of the thread's CPU, or 0.
func lastRan(tid int) time.Duration {
	text, _ := os.ReadFile(Path(tid, "task/"+strconv.Itoa(tid)+"/sched")) // some kernels have none
	_, rest, _ := strings.Cut(string(text), "\nse.exec_start")
	line, _, _ := strings.Cut(rest, "\n")
	at, _ := time.ParseDuration(strings.Trim(line, " :") + "ms")
	return at
}

// schedulerClock reads one CPU's clock by running there, or returns 0. The CPUs' clocks drift
// apart, since each leaves out its own interrupts and what a hypervisor steals from it.
func schedulerClock(cpu int) time.Duration {
	now := make(chan time.Duration)
	go func() {
		runtime.LockOSThread() // for good: no other goroutine may inherit this thread
		var only unix.CPUSet
		only.Set(cpu)
		if unix.SchedSetaffinity(0, &only) != nil {
			now <- 0
			return
		}
		now <- lastRan(unix.Gettid())
	}()
	return <-now
}
