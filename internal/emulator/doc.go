// Package emulator is a stateful stand-in for Fly.io on loopback: the Machines
// API under /v1, the GraphQL API at /graphql, and a WireGuard gateway.
//
// It reproduces the behaviour that makes Fly hard for a client. State changes take time, a new
// app is briefly invisible, a machine's config comes back changed, a destroyed machine still
// returns 200, and a volume stays attached briefly after its machine is destroyed. Where Fly's
// real behaviour is uncertain, [Quirks] switches to the alternative.
//
// The package shares no code or types with the provider's client, so a field name that is
// misspelt in one of them makes a test fail.
//
// # Images
//
// Every well-formed image reference resolves. Five repositories misbehave,
// under any registry, tag or digest:
//
//	emulator/unpullable  ends in the state "failed"
//	emulator/crash       starts, then exits 1
//	emulator/oom         starts, then is killed for running out of memory
//	emulator/unhealthy   starts; its checks stay critical
//	emulator/exit-0      starts, then exits 0
//
// In a machine with the restart policy "no", and in an exec call, a command
// that ends in "false" exits 1 and one that ends in "true" exits 0.
//
// # Testing with it
//
// Inspect what exists with methods such as [Server.Apps], [Server.Machines] and
// [Server.Leftovers], and what happened with [Server.Requests] and [Server.Timeline]. Simulate
// changes made outside Terraform with [Server.Do] and the Seed methods, then call
// [Server.Settle]. Inject faults with [Server.SetFaults]. All methods are safe for concurrent
// use, also from inside the request and fault hooks.
package emulator
