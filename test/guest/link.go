//go:build linux

package guest

import (
	"fmt"
	"time"
)

// A Link is the network between the node and one address of a server.
type Link struct {
	Address string

	g      *Guest
	enter  string // a prefix that runs a command on the server
	device string // on the server
	slow   bool
}

// CutOff silently drops all traffic to and from the address.
func (l *Link) CutOff() {
	l.g.t.Helper()
	l.g.Must(fmt.Sprintf("%s nft add element faults cut { %s }", l.enter, l.Address))
}

// Slow delays every packet from the server.
func (l *Link) Slow(delay time.Duration) {
	l.g.t.Helper()
	l.g.Must(fmt.Sprintf("%s tc qdisc replace dev %s root netem delay %dus", l.enter, l.device, delay.Microseconds()))
	l.slow = true
}

// Throttle limits what the node sends to 2 Mbit/s, for the rest of the test. A call then waits behind earlier writes.
func (l *Link) Throttle() {
	l.g.t.Helper()
	l.g.Must(fmt.Sprintf(`set -- $(ip -o route get %s); tc qdisc replace dev "$3" root netem rate 2mbit`, l.Address))
}

// Restore undoes CutOff and Slow. A client notices only when it next tries.
func (l *Link) Restore() {
	l.g.t.Helper()
	l.g.Must(fmt.Sprintf("%[1]s nft 'add element faults cut { %[2]s }; delete element faults cut { %[2]s }'",
		l.enter, l.Address))
	if l.slow {
		l.Slow(0) // to delete the queue would drop the packets in it
		l.slow = false
	}
}
