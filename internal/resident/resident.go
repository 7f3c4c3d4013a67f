// Package resident keeps unmoor small in memory.
package resident

// Shed unmaps the program's own pages. Starting up touches some 40 MiB of Kubernetes' code and
// types, most of which is never used again. A page that is comes back from the page cache.
func Shed() { shed() }
