// Package emulator is a stateful stand-in for Fly.io on loopback: the Machines
// API and Managed Postgres under /v1, releases and logs under /api/v1, an image registry
// under /v2, the GraphQL API with Redis and Tigris at /graphql, Fly's builder, and a WireGuard gateway.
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
//	emulator/unpullable  a new machine ends "failed"; an update is reverted
//	emulator/crash       starts, then exits 1
//	emulator/oom         starts, then is killed for running out of memory
//	emulator/unhealthy   starts; its checks stay critical
//	emulator/exit-0      starts, then exits 0
//
// A machine that boots with a secret whose value is one of the last four names behaves like
// that image. [Server.BreakImage] makes any other image do so. What a machine does is decided
// at each boot, and resuming from suspension counts as one.
//
// A release command or machine check, which has RELEASE_COMMAND or FLY_TEST_COMMAND in its env,
// exits 0. If its command ends in "false" it exits 1, and if the command is sleep with an
// argument it runs until it is stopped. An image or secret that crashes makes it crash too.
//
// In any other machine with the restart policy "no", and in an exec call, a command that ends
// in "false" exits 1 and one that ends in "true" exits 0. An exec of curl on the app's own
// Flycast address is a request to the proxy, which may wake a machine.
//
// # Builds
//
// The builder reads the context, runs nothing, and pushes a small image. Its digest depends on what
// was read, and its labels are the Dockerfile's, so [BehaviourLabel] can make it misbehave. A build
// fails for a Dockerfile that cannot be parsed, a file that COPY names and the context lacks, a
// required secret that is missing, and "RUN false". With [Options.BuildKit] a real daemon builds.
//
// # Testing with it
//
// Inspect what exists with methods such as [Server.Apps], [Server.Machines] and
// [Server.Leftovers], and what happened with [Server.Requests], [Server.Timeline],
// [Server.History] and [Server.Commands]. Judge what a user would see by [Server.CanServe] and
// [Volume.Data]. Simulate changes made outside Terraform with [Server.Do] and the Seed methods,
// then call [Server.Settle]. Inject faults with [Server.SetFaults]. All methods are safe for
// concurrent use, also from inside the request and fault hooks.
//
// To run on the fake clock of testing/synctest, start the server inside the bubble with
// [Options.InMemory] and send requests through [Server.Transport].
package emulator
