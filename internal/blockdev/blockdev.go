// Package blockdev asks the kernel what has a block device. It writes to none.
//
// A call that opens a device or follows a path may never return, so make those in a worker.
package blockdev
