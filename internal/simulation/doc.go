// Package simulation has only tests. They put real engines on a real database through faults, in an order that a seed
// decides. Only the handler, the clients and the faults are models.
//
// Each seed runs in a testing/synctest bubble. Whatever a driver asks of the store or the handler, and whatever a
// scheduler offers, becomes a job. Once every goroutine is blocked, the seed picks one job. So one seed gives one
// history, which a failing test prints. SQLite has one node, and PostgreSQL three.
//
// Seeds take turns to play the primitives of workflows, lanes under limits that the seed draws and changes, and random
// programs. The first also has retries and feeds, and the second a hook. In each, runs are paused and upgraded. A
// transaction has one step, so steps that share one are left to the store's own tests.
//
// To add:
//   - a workload, or something that clients do: an entry in workloads or clientActions (workloads_test.go)
//   - an invariant: an entry in stepChecks, idleChecks or endChecks (checks_test.go)
//   - a fault: a declareFault, and an inject where it can happen (faults_test.go)
//   - a planted fault: an entry in plants (plants_test.go)
//
// One history needs two things. Only the simulation's goroutine may draw chances or check anything, so other goroutines
// go through node.arrive. And a new method by which the driver writes to the store must be wrapped in store_test.go.
package simulation
