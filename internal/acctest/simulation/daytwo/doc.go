// Package daytwo simulates what is done to a running app while it is being deployed: tasks, scheduled runs and restarts.
// From a seed it generates a sequence of edits, interruptions and faults, and runs them on a virtual clock. It judges by the emulator alone.
//
//  1. A task's command succeeds once for each edit of it, never runs twice at a time, and no deploy ends it or waits for it.
//  2. Only Fly starts a scheduled machine, apart from its first run, and nothing interrupts a run.
//  3. A deploy and a restart together keep to the budget, and a restart leaves alone what was at rest.
//  4. After a success every machine has the wanted image, the schedule works, and no other machine is left.
//
// To run one seed again:
//
//	go test ./internal/acctest/simulation/daytwo -first-seed SEED -sequences 1
package daytwo
