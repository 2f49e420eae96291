# Pulumi is the one on PATH, or else the version in tools/go.mod, installed once into .cache.
TOOLS := $(CURDIR)/.cache/tools
PULUMI_VERSION := $(shell awk '$$1 == "github.com/pulumi/pulumi/pkg/v3" { print $$2 }' tools/go.mod)
PULUMI := $(if $(filter-out $(TOOLS)/pulumi,$(shell command -v pulumi)),,$(TOOLS)/pulumi)
BUILD_PULUMI := go build -C tools -o $(TOOLS)/pulumi -gcflags all=-dwarf=false \
	-ldflags '-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)' \
	github.com/pulumi/pulumi/pkg/v3/cmd/pulumi
export PATH := $(PATH):$(TOOLS)

.PHONY: build tools demo test test-short lint docs dist soak bench clean

build: ## Build both programs into bin/
	CGO_ENABLED=0 go build -ldflags '-s -w' -o bin/ ./cmd/...

tools: $(PULUMI) $(TOOLS)/golangci-lint ## Get what the tests and the linter need

demo: build $(PULUMI) ## Deploy a small set through a mirror
	CGO_ENABLED=0 go build -ldflags '-s -w' -o bin/ ./examples/localsite ./examples/files ./examples/demo
	bin/demo

test: $(PULUMI) ## Run the tests; TESTFLAGS=-race adds the race detector
	go test -count 1 -timeout 30m $(TESTFLAGS) ./...

test-short: ## Run the quick tests, which need no program but go
	go test -short $(TESTFLAGS) ./...

lint: $(TOOLS)/golangci-lint ## Type-check and lint all code
	go build ./...
	go vet ./...
	$(TOOLS)/golangci-lint run ./...
	cd tools && go vet ./... && $(TOOLS)/golangci-lint run ./...

docs: ## Rewrite the generated reference pages and listings
	UPDATE=1 go test -count 1 -run TestManual ./cmd/... ./internal/test/manual ./mirror/internal/api

dist: ## Build release archives and packages into dist/
	deploy/dist.sh

FUZZTIME ?= 3m
soak: ## Look for races, kill each program 200 times, watch for leaks for 20 minutes, then fuzz each parser
	$(MAKE) test TESTFLAGS=-race
	PLANTON_TEST_ROUNDS=200 go test -count 1 -timeout 2h -v -run 'TestReplicasUnderFire|TestKills' ./e2e
	PLANTON_TEST_SOAK=20m go test -count 1 -timeout 1h -v -run TestNothingLeaks ./mirror
	set -e; for target in $$(git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | sed 's|/[^/]*:func |:|'); do \
		go test -run '^$$' -fuzz "$${target#*:}" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$${target%:*}"; done

BENCH ?= .
bench: $(PULUMI) ## Compare with other tools; CORPUS is a folder laid out as TAG/ASSET.gz
	CORPUS='$(abspath $(CORPUS))' go test -timeout 3h -run '^$$' -bench '$(BENCH)' -benchtime 1x ./bench

$(TOOLS)/pulumi: tools/go.mod
	CGO_ENABLED=0 go build -ldflags '-s -w' -o .cache/getpulumi ./internal/test/getpulumi
	@.cache/getpulumi $(PULUMI_VERSION) $@ $(BUILD_PULUMI)

$(TOOLS)/golangci-lint: tools/lint/go.mod
	go build -C tools/lint -o $@ -gcflags all=-dwarf=false -ldflags '-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint

clean:
	rm -rf bin dist .cache
