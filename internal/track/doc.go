// Package track remembers what a pass reads and writes, and wakes its object
// when any of that changes.
//
// A [Cluster] has a feed for each kind in use: an informer, started only once
// list and watch are known to work. A [Watcher] belongs to one reconciled
// object, and its [Client] registers an interest with a feed before each read.
// Informers update their store before they call handlers, so a change is either
// in what was read or still to be delivered: none falls between.
package track
