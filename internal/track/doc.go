// Package track knows who read what, keeps the feeds behind that from first
// reader to last, and knows whether a feed can be trusted.
//
// A [Watcher] belongs to one reconciled object. Its [Client] finds the route for
// each read (route.go), and registers an interest with that route's feed before it
// reads. Informers update their store before they call handlers, so a change is
// either in what was read or still to be delivered: none falls between.
//
// A feed (feed.go) is the informers of one kind. They are checked before they start
// and while they run (trust.go). While a feed cannot be trusted, its readers ask the
// API server and are woken by polls.
//
// Versions are compared for equality only, since a restored etcd takes them back.
// What a watcher knows ahead of a feed is in its ledger (ledger.go).
//
// All that is assumed of controller-runtime beyond its documented API is in assume.go.
//
// # Words
//
//   - An interest is the note that a pass has read an object or a list, so that a change to it wakes the watcher.
//   - A slim feed is an informer of our own that holds only metadata. Other feeds use the manager's informers.
//   - A live read goes to the API server, and not to a cache.
//   - An echo is the watch event that a watcher's own write causes.
//   - A wrapper is code that the controller's author has put around the manager's client or cache.
package track
