export CHECKPOINT_DISABLE := 1

# The tests mostly wait for a CLI or the emulator, so more of them run at once than there are cores.
TESTFLAGS ?= -parallel 6

.PHONY: build demo test testacc-live sweep generate lint

build:
	go build -o terraform-provider-fly .

demo:
	go run ./internal/cmd/demo

test:
	FLY_ACC_LIVE= TF_ACC=1 go test $(TESTFLAGS) ./...

# Creates billed objects on the real Fly.io, in the organization FLY_ORG.
testacc-live:
	FLY_ACC_LIVE=1 TF_ACC=1 go test -count=1 -timeout 60m -p 1 -parallel 2 -run '^TestAcc' -v ./internal/...

# Deletes the apps named tf-acc-test-* that an interrupted live run left.
sweep:
	FLY_ACC_LIVE=1 go test -count=1 -run '^$$' -v ./internal/provider

generate:
	go generate ./...

lint:
	go vet ./...
	golangci-lint run
