//go:build linux

package soak

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/soak/verdict"
)

// A ledger gathers acknowledgements from the nodes' own disks, whether they are on, off or cut off.
type ledger struct {
	nodes []*lab.Node
	boot  time.Time

	mu    sync.Mutex
	taken map[string]int64 // by file
	acks  map[string][]verdict.Ack
}

func newLedger(nodes []*lab.Node) (*ledger, error) {
	var uptime unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	boot := time.Now().Add(-time.Duration(uptime.Nano()))
	return &ledger{nodes: nodes, boot: boot, taken: map[string]int64{}, acks: map[string][]verdict.Ack{}}, err
}

func (l *ledger) update() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, node := range l.nodes {
		files, err := filepath.Glob(node.DiskPath(ackDir + "/*/*"))
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := l.read(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *ledger) read(file string) error {
	if info, err := os.Stat(file); err != nil || info.Size() == l.taken[file] {
		return err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	acks, taken, err := verdict.ParseAcks(string(text[l.taken[file]:]), l.boot)
	workload := filepath.Base(filepath.Dir(file))
	l.acks[workload] = append(l.acks[workload], acks...)
	l.taken[file] += int64(taken)
	return err
}

// of returns acknowledgements that the caller must not change.
func (l *ledger) of(workload string) []verdict.Ack {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.acks[workload])
}

// last returns the workload's latest acknowledgement, and whether it is recent.
func (l *ledger) last(workload string) (ack verdict.Ack, writing bool) {
	for _, a := range l.of(workload) {
		if a.Ended.After(ack.Ended) {
			ack = a
		}
	}
	return ack, time.Since(ack.Ended) <= verdict.Lately
}
