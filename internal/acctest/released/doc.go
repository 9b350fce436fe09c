// Package released keeps state that this provider wrote at each of its schema
// versions, and tests that all of it still produces an empty plan.
//
// Each folder of testdata holds a configuration (main.tf), the state that an
// apply of it left (terraform.tfstate), and what the emulator then held
// (fly.json). Users have such state, so a folder is never edited once released.
//
// For a new resource or schema version, write main.tf in a new folder and record
// the rest, with a CLI that keeps resource identities (Terraform 1.12 or later):
//
//	TF_ACC=1 go test ./internal/acctest/released -run TestAccRecord -record FOLDER
//
// The folders of testdata/killed hold the same three files as they were after
// kill -9 of a machine group's deploy by the provider at commit 9614317. The next
// apply must finish each of those deploys.
package released
