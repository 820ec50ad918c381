// Package budget limits a controller's calls to an outside API.
//
//	cloud := budget.New("cloud", budget.Options{})
//
//	err := cloud.Do(ctx, db.Spec.Account, db.Name, func(ctx context.Context) error {
//		return api.Ensure(ctx, db)
//	})
//
// All of a controller's objects share one budget. It keeps track of each endpoint, such as an account or a remote
// cluster, and of each item at an endpoint, such as one database.
//
//   - An item that fails three times in a row cools down, for longer each time.
//     Other items are left alone.
//   - Throttling, or an outage that hits three items, blocks all calls to the endpoint.
//     One trial call at a time is let through, and after a success the others return gradually.
//   - Calls in flight are capped and time-limited, so an endpoint that hangs
//     cannot take every worker.
//
// A budget never sleeps. It refuses at once, with a [Refusal].
//
// In a Belay controller, return the error: the cool-down takes the place of the
// object's backoff, and a refused object is woken when there is room. In any
// other loop, [RetryAt] says when to come back.
package budget
