// Package released keeps state that this provider wrote at each of its schema
// versions, and tests that all of it still produces an empty plan.
//
// Each folder of testdata holds a configuration (main.tf), the state that an
// apply of it left (terraform.tfstate), and what the emulator then held
// (fly.json). If it has a before.tf, that was applied first. Users have such
// state, so a folder is never edited once released.
//
// For a new resource or schema version, record its scenario in a new folder, with
// a CLI that keeps resource identities (Terraform 1.12 or later):
//
//	TF_ACC=1 go test ./internal/acctest/released -run TestAccRecord -record FOLDER -scenario NAME
//
// Without -scenario, the folder must have a main.tf already.
// With -provider FILE, an earlier release's binary does the applies.
//
// The folders of testdata/killed hold the same files as they were after kill -9
// of a deploy, and the next apply must finish each of those deploys. To record
// one, first give it a line in killedDeploys, with the moment of the kill.
//
// The provider at commit 876c4e1 wrote the folders whose names begin with
// "deployment-" or "group-", and that at 9614317 the other killed deploys.
package released
