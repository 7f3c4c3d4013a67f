// Package fusectl reads and aborts FUSE connections through their control files. A connection's number
// is reused at once, but a file that is open never leads to its successor.
//
// Call Open and OpenControl in a worker process.
package fusectl

import "strconv"

// Dir lists the connections of the whole machine.
const Dir = "/sys/fs/fuse/connections"

// A Device is that of a connection's mounts. It is an alias, so that package mount's can stand for it.
type Device = struct{ Major, Minor uint32 }

// Number returns the name that the kernel gives a connection.
func Number(d Device) string { return strconv.FormatUint(uint64(d.Major<<20|d.Minor), 10) }
