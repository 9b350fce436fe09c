// Package simulation tests deploys by generating fleets and sequences of events from
// a seed, and running them with the real timings on a virtual clock. It judges them by
// the emulator's history, and not by anything that the provider reports:
//
//  1. An apply that succeeds has seen every member that should run healthy on the wanted config.
//  2. No step of the provider's goes over the availability budget.
//  3. Once the faults end, a good configuration converges in one apply, to an empty plan with nothing temporary left.
//  4. No volume is lost or swapped, and a release command never runs twice at once.
//
// A failure prints its seed and a shrunk sequence. To run one seed again:
//
//	go test ./internal/acctest/simulation -first-seed SEED -sequences 1
package simulation
