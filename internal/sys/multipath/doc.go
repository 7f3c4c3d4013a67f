// Package multipath waits for a multipath map to get a path, and stops one queueing I/O for a while. It talks to the
// kernel's device mapper, and needs no multipath tools.
package multipath
