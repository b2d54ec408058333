# Go and make are enough: scripts/tool.sh finds or installs the other tools.

# A plain `terraform init` ignores prereleases, so untagged builds get a release number too.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null)),0.3.0)
# The CLI that the acceptance suite drives: terraform, terraform-oldest or tofu.
CLI ?= terraform
# Extra flags for `go test`, such as -run or -v.
TESTARGS ?=
# A binary of the official Scaleway provider, for `make bench` to measure beside ours.
PEER ?=
# Extra flags for the benchmark, such as -rows plan-pools or -h.
BENCHARGS ?=
# Where `make dist` writes. GOOS and GOARCH choose another machine's archive.
DIST ?= dist

WITH := scripts/with-tools.sh
ACCEPTANCE := ./internal/acceptance/...
LIVE := ./internal/acceptance/live
BUILD_PROVIDER = go build -ldflags '-s -w -X main.version=$(VERSION)'

export CHECKPOINT_DISABLE := 1
# The provider is static. Using the same setting everywhere lets the targets share one build cache.
export CGO_ENABLED := 0
# On Linux the race detector needs a C compiler. CI never goes without it.
RACE = $(if $(CI)$(shell command -v "$$(go env CC)"),-race,$(warning No C compiler: testing without the race detector))

.PHONY: build install dist lint generate check-docs test test-unit test-sample test-long test-acceptance test-compat record-compat
.PHONY: test-install sweep testacc testacc-clean bench demo demo-kops demo-pods

build:
	$(BUILD_PROVIDER) -o bin/terraform-provider-kubepool .
	go build -o bin/kubepool-sim ./cmd/kubepool-sim

install: build
	@scripts/install.sh $(VERSION)

dist: PACKED = $(DIST)/terraform-provider-kubepool_v$(VERSION)$(shell go env GOEXE)
dist:
	$(BUILD_PROVIDER) -o "$(PACKED)" .
	GOOS= GOARCH= go run ./cmd/kubepool-zip \
		"$(DIST)/terraform-provider-kubepool_$(VERSION)_$(shell go env GOOS)_$(shell go env GOARCH).zip" "$(PACKED)" LICENSE
	@rm "$(PACKED)"

lint:
	@unformatted=$$(gofmt -l $(wildcard *.go cmd internal)) && test -z "$$unformatted" || \
		{ echo "Run gofmt -w on:" $$unformatted >&2; exit 1; }
	$(WITH) terraform -- terraform fmt -check -diff -recursive
	go vet ./...
	$(WITH) golangci-lint -- golangci-lint run --allow-serial-runners ./...

generate:
	$(WITH) terraform -- scripts/docs.sh

check-docs:
	$(WITH) terraform -- scripts/docs.sh --check

# go test hides skipped tests, so the last line says whether the recordings were replayed.
test: test-unit test-sample
	@scripts/recordings.sh report

# A change to the recordings must not be answered from go test's cache. See replay.Dir.
test-unit test-sample test-long test-acceptance: export KUBEPOOL_RECORDINGS_CHECKSUM = $(shell scripts/recordings.sh checksum)

test-unit:
	CGO_ENABLED=$(if $(RACE),1,0) $(WITH) terraform kubernetes -- \
		go test $(RACE) $(TESTARGS) $$(go list ./... | grep -v /internal/acceptance)

# Against the simulator. The race detector would make this suite several times slower.
test-acceptance test-sample test-long:
	TF_ACC=1 KUBEPOOL_LIVE= $(WITH) $(CLI) kubernetes jq prometheus -- go test -timeout 30m $(PART) $(TESTARGS) $(ACCEPTANCE)

# These two divide the acceptance suite between them.
SAMPLE = "$$(grep '^[A-Z^]' internal/acceptance/sample.txt | paste -s -d '|' -)"
test-sample: PART = -run $(SAMPLE)
test-long: PART = -skip $(SAMPLE)

# The tests with Lifecycle in their names, on the oldest Terraform and on OpenTofu.
test-compat: LIFECYCLE = $(sort $(dir $(shell grep -rl '^func Test.*Lifecycle' ./internal/acceptance)))
test-compat:
	$(MAKE) test-acceptance CLI=terraform-oldest ACCEPTANCE='$(LIFECYCLE)' TESTARGS="-run Lifecycle $(TESTARGS)"
	$(MAKE) test-acceptance CLI=tofu ACCEPTANCE='$(LIFECYCLE)' TESTARGS="-run Lifecycle $(TESTARGS)"

# Adds to the schema snapshot and the stored states. See CONTRIBUTING.md.
record-compat:
	$(WITH) terraform -- go test ./internal/acceptance/compat -count 1 -record

test-install: build
	@$(WITH) terraform tofu -- scripts/test-install.sh

# Against real accounts, where it creates machines that are billed. contributing/live-account.md lists the variables.
# The tests mostly wait, so they all run at once however few cores there are.
testacc:
	TF_ACC=1 KUBEPOOL_LIVE=1 $(WITH) $(CLI) -- go test $(LIVE) -run '^TestLive' -count 1 -v -parallel 8 -timeout 4h $(TESTARGS)

# Removes what a killed `make testacc` left behind. It takes the same variables.
testacc-clean:
	KUBEPOOL_LIVE=1 go run $(LIVE)/clean

# Every case of the fault sweep, of which the acceptance suite runs a sample.
sweep:
	@$(WITH) terraform kubernetes -- scripts/sweep.sh $(TESTARGS)

bench: build
	go build -o bin/kubepool-bench ./cmd/kubepool-bench
	@$(WITH) terraform kubernetes -- bin/kubepool-bench $(if $(PEER),-peer "$(PEER)") $(BENCHARGS)

demo demo-kops: build
	@$(WITH) terraform -- scripts/$@.sh

demo-pods: build
	go build -o bin/ ./internal/harness/with-cluster ./internal/harness/reference-pods
	@$(WITH) terraform kubernetes -- scripts/$@.sh
