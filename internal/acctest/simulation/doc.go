// Package simulation tests deploys by doing what people do. From a seed it generates a fleet and a sequence of
// edits, Terraform commands, faults and outside events, and runs them with the real timings on a virtual clock.
//
// It judges each run by what the emulator saw, against a model of its own of what the user expects. Of the
// provider it reads only what a user can: the plan, the warnings, the errors and the computed attributes.
//
//  1. After a success, each group can serve, on the data that it had, with the wanted config.
//  2. At no moment were more members unable to serve than the budget, unless the plan announced it.
//  3. The summary is what happened, and nothing else happened.
//  4. The release command succeeded before any member got its release, and ran at no other time.
//  5. After a rollback, or a revert and one apply, the fleet is as it was.
//  6. A run fails only for a reason that the user can see.
//
// To extend it, add an entry to editKinds, eventKinds, habits or rules.
//
// A failure prints its seed and a shrunk sequence. To run one seed again:
//
//	go test ./internal/acctest/simulation -first-seed SEED -sequences 1
package simulation
