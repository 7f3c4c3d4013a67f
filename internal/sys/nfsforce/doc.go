// Package nfsforce fails the calls that wait for an NFS server. It also says which pods that would hit, and whether
// they have been stopped, which holds for a multipath map too. The caller shows that the server is silent, and that
// each of those pods may lose its writes.
//
// A force is no fence. A write that is already in the socket's queue reaches the server when that returns.
//
// Call it in a worker process.
package nfsforce
