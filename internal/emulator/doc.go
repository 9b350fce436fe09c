// Package emulator is a stateful stand-in for Fly.io on loopback: the Machines
// API under /v1, the GraphQL API at /graphql, and a WireGuard gateway.
//
// It is as awkward as Fly. State changes take time, a new app is briefly
// invisible, a machine's config comes back changed, a destroyed machine still
// reads 200, and a volume stays attached a little after its machine has gone.
// Where Fly's behaviour is not established, [Quirks] gives the other answer.
//
// The package shares no code or types with the provider's client, so a misspelt
// field cannot agree with itself.
//
// # Images
//
// Every well-formed image reference resolves. Five repositories misbehave,
// under any registry, tag or digest:
//
//	emulator/unpullable  ends in the state "failed"
//	emulator/crash       starts, then exits 1
//	emulator/oom         starts, then is killed for want of memory
//	emulator/unhealthy   starts; its checks stay critical
//	emulator/exit-0      starts, then exits 0
//
// In a machine with the restart policy "no", and in an exec call, a command
// that ends in "false" exits 1 and one that ends in "true" exits 0.
//
// # Testing with it
//
// Ask what exists with [Server.Apps], [Server.Machines], [Server.Leftovers] and
// their like, and what happened with [Server.Requests] and [Server.Timeline].
// Change things from outside with [Server.Do] and the Seed methods, then call
// [Server.Settle]. Break requests with [Server.SetFaults]. All methods are safe
// for concurrent use, also from inside the request and fault hooks.
package emulator
