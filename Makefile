export CHECKPOINT_DISABLE := 1

VERSION ?= 0.1.0
# The tests mostly wait for a CLI or the emulator, so more of them run at once than there are cores.
TESTFLAGS ?= -p 3 -parallel 6
SAMPLE ?= 1
# The linker, the CLIs and the tests all make much garbage and keep little. Test binaries hold no debugger's data, so none is compiled.
EMULATED := FLY_ACC_LIVE= TF_ACC=1 GOGC=400 GOFLAGS="$(shell go env GOFLAGS) -gcflags=all=-dwarf=false"

GOOS ?= $(shell go env GOOS)
GOARCH ?= $(shell go env GOARCH)
BINARY = terraform-provider-fly_v$(VERSION)$(if $(filter windows,$(GOOS)),.exe)
ifeq ($(OS),Windows_NT)
PLUGIN_DIR ?= $(APPDATA)/terraform.d/plugins
else
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
endif

.PHONY: install emulator export demo test faults lifecycles soak bench probe-live testacc-live sweep generate lint

# Terraform and OpenTofu both look in PLUGIN_DIR, each under its own registry's name.
install:
	@for host in registry.terraform.io registry.opentofu.org; do \
		CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' \
			-o "$(PLUGIN_DIR)/$$host/terraformproviderfly/fly/$(VERSION)/$(GOOS)_$(GOARCH)/$(BINARY)" . || exit; \
	done
	@echo "Installed terraformproviderfly/fly $(VERSION) for $(GOOS)_$(GOARCH) into $(PLUGIN_DIR)"

emulator:
	go install ./internal/cmd/fly-emulator

export:
	go install ./internal/cmd/fly-export

demo:
	go run ./internal/cmd/demo

# A test with many cases runs a fifth of them. With SAMPLE= it runs all, as it does in CI.
test:
	$(EMULATED) FLY_ACC_SAMPLE=$(SAMPLE) go test $(TESTFLAGS) ./...

# Every request with every kind of fault. make test runs a sample of these.
faults:
	$(EMULATED) FLY_ACC_FAULTS=all go test $(TESTFLAGS) -count=1 -timeout 30m -run SingleFault -v ./internal/acctest/faults

# Every resource under every lifecycle feature, through a real CLI. make test runs a sample of these.
lifecycles:
	$(EMULATED) FLY_ACC_LIFECYCLES=all go test $(TESTFLAGS) -count=1 -timeout 30m ./internal/acctest/lifecycles

soak:
	go test -count=1 -timeout 90m -v ./internal/acctest/simulation -sequences 13000
	go test -count=1 -timeout 30m -v ./internal/acctest/simulation/stack -sequences 2000
	go test -count=1 -timeout 30m ./internal/acctest/simulation/daytwo -sequences 1000
	$(EMULATED) FLY_ACC_SOAK=1000 go test $(TESTFLAGS) -count=1 -timeout 60m -run '^TestSoak$$' -v ./internal/acctest/faults

# The builds are measured on a real BuildKit daemon, which needs Linux and root.
bench:
	.ci/with-buildkit go run ./internal/cmd/bench

# The next three use the real Fly.io, with FLY_API_TOKEN and FLY_ORG, and Fly bills what they create.
# BILLED=1 adds the probes of Postgres, Redis, buckets, Fly's builder and dedicated addresses. ACCEPT_TERMS=1 agrees to the terms of Upstash and Tigris.
# The program is built first, because go run would return at Ctrl-C without waiting for the cleanup.
probe-live:
	go build -o .tools/probe-live ./internal/cmd/probe-live
	.tools/probe-live $(if $(REGION),-region $(REGION)) $(if $(filter 1,$(BILLED)),-billed) $(if $(filter 1,$(ACCEPT_TERMS)),-accept-terms)

testacc-live:
	FLY_ACC_LIVE=1 FLY_ACC_ACCEPT_TERMS=$(ACCEPT_TERMS) TF_ACC=1 go test -count=1 -timeout 90m -parallel 2 -run '^TestAccMainLife' -v ./internal/provider

# Deletes whatever is named tf-acc-test-*, as after a live run that was killed.
sweep:
	FLY_ACC_LIVE=1 go test -count=1 -run '^$$' -v ./internal/provider

generate:
	go generate ./...

lint:
	go vet ./...
	golangci-lint run
