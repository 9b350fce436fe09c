// Package stack simulates the life of a whole stack: a deployment with secrets, Postgres and a bucket. From a seed it
// generates rotations, deploys, replacements, imports, kills and deletes outside Terraform, and runs them on a virtual clock.
//
// It judges each run by the emulator alone:
//
//  1. After a success, the app serves, and each machine's password works.
//  2. No data or key that existed is gone, unless the plan showed it, and no data that has vanished comes back empty.
//  3. One change restarts no machine twice.
//  4. Once the user has followed the errors' advice, every machine has every secret, and the plan is empty.
//
// A failure prints its seed and what happened. To run one seed again:
//
//	go test ./internal/acctest/simulation/stack -first-seed SEED -sequences 1
package stack
