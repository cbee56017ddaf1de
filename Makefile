LINT_VERSION := 2.12.2
GOLANGCI_LINT := $(CURDIR)/bin/lint-$(LINT_VERSION)/bin/golangci-lint
TEMPORAL_VERSION := 1.7.0
TEMPORAL := bin/temporal-$(TEMPORAL_VERSION)/bin/temporal
GECKODRIVER_VERSION := 0.37.1
GECKODRIVER := bin/geckodriver-$(GECKODRIVER_VERSION)/bin/geckodriver
BENCH_FLAGS ?=

.PHONY: run build release test test-long test-postgres test-postgres-sql released-stores race race-concurrent
.PHONY: released-programs
.PHONY: programs kills limits faults simulate planted-faults fuzz lint generate verify bench bench-peers soak

run:
	go run ./cmd/server --demo

build:
	go build -o bin/satay-server ./cmd/server
	go build -o bin/satay ./cmd/satay

# Writes a release archive into bin/.
release:
	GOFLAGS=-trimpath packaging/release.sh

test: node_modules/.package-lock.json
	go test ./...
	go test -C bench ./...

# What "test" and CI leave out for its length. The benchmark's round shows only that each scenario works.
test-long: export PATH := $(PATH):/usr/sbin:$(abspath $(dir $(GECKODRIVER)))
test-long: node_modules/.package-lock.json $(GECKODRIVER)
	command -v firefox-esr && command -v nginx || { echo "install Debian's firefox-esr and nginx"; exit 1; }
	SATAY_TEST_LONG=1 go test ./packaging ./studio
	SATAY_TEST_LONG=1 go test -run 'ABurstOfEvents|100000Runs|10000Rejections|1000Successors|10000Times' ./tests ./internal/cli
	SATAY_TEST_HELD_RUNS=1000 go test -run 'LanesLimitCalls/node/an_outage' ./tests
	SATAY_TEST_LONG=1 go test -run 'ARestoreThatIsKilled|CheckFindsNoDamage' ./tests
	SATAY_TEST_LONG=1 go test -run 'StopAt100000|AtMost4096Lanes' ./internal/store ./internal/scheduler
	$(MAKE) released-programs
	$(MAKE) bench BENCH_FLAGS=--smoke

# The black-box suite and the saga example's tests again, with a PostgreSQL database for each server.
SAGA_TESTS = $(shell grep -o 'Test[A-Z][A-Za-z]*' examples/saga_test.go | paste -sd '|' -)
test-postgres:
	SATAY_TEST_STORE=postgres go test -timeout 30m ./tests/...
	SATAY_TEST_STORE=postgres go test -run '$(SAGA_TESTS)' ./examples

# The part of "test-postgres" that CI can afford: some features that have SQL of their own. "go test ./..." already runs
# the store's suite and the tests of several nodes on PostgreSQL.
SQL_TESTS := ADeployThat ARetryHasIts OneRequestMoves EventsAndCancelsSentTo .*Deleted .*Expire \
	PlantedSecrets AReleasedStore ADamagedResultOfACallback
test-postgres-sql:
	SATAY_TEST_STORE=postgres go test -run "^Test($$(echo '$(SQL_TESTS)' | tr ' ' '|'))" ./tests ./tests/released

# The tests that make up programs, at full length.
programs:
	SATAY_TEST_PROGRAMS=400 go test -count=1 -timeout 60m -run 'RandomPrograms|RandomEdits|AfterRandomOutages' ./tests

# Has a released commit make the stores that tests/released opens, in a folder of their own. Run it at each
# release, and commit the new folder in tests/released/testdata.
released-stores:
	tests/released/make-stores.sh $(COMMIT)

# Runs each release's clients, manual and examples against this service. It needs the repository's history.
released-programs: node_modules/.package-lock.json
	for commit in $(notdir $(wildcard tests/released/testdata/*)); do tests/released/programs.sh $$commit || exit 1; done

race:
	go test -race ./...

# The part of "race" that CI can afford. Most of runs and scheduler is reached only through the server, so some
# black-box tests are included, and they build it with the detector too.
#
# The JavaScript engine is left uninstrumented: its heaps are outside Go's, where the detector does not look anyway.
# SQLite has to be compiled once more, which is quickest without optimisation. With -short the store's suite
# leaves out its second round, on PostgreSQL.
CONCURRENT_PACKAGES := api catalog clock flow runs scheduler store telemetry webhook
CONCURRENT_TESTS := KillsUnderLoad ThreeNodesUnderLoad AFloodOfStarts ManyRunsCompete CallbacksThatRace \
	KeyedRequestsThatRace StreamsOfABusyRun AGracefulCancelLetsEveryDescendant ThreeNodesThatStartTogether ACleanStop
race-concurrent: export GOFLAGS += '-gcflags=modernc.org/...=-race=false -dwarf=false'
race-concurrent: export CGO_CFLAGS := -O0
race-concurrent:
	for name in $(CONCURRENT_TESTS); do \
		grep -q "^func Test$$name" tests/*_test.go || { echo "no test's name begins with Test$$name"; exit 1; }; \
	done
	go test -race -short $(addprefix ./internal/,$(CONCURRENT_PACKAGES))
	go test -race -run "^Test($$(echo $(CONCURRENT_TESTS) | tr ' ' '|'))" ./tests

# kills, faults, simulate and soak encrypt their stores if SATAY_ENCRYPTION_KEYS is set.
KILLS ?= 1000
CUTS ?= 300
FAULTS ?= 300
SEEDS ?= 100000

# The crash tests at full length, side by side: the real binary, under load, is killed at random moments, with and
# without the loss of what it had not synced.
kills:
	SATAY_TEST_KILLS=$(KILLS) SATAY_TEST_CUTS=$(CUTS) go test -count=1 -timeout 2h -v -run '(Kills|Cuts)UnderLoad' ./tests

# The limits that take long to reach, at their defaults. It prints the time and the peak memory of each.
limits:
	SATAY_TEST_LIMITS=1 go test -count=1 -timeout 60m -v -run 'AtTheirDefaults|TenTimesTheWork' ./tests

# The seeded simulation at full length. It ends with a count of each kind of fault. SATAY_TEST_SEED is the first seed.
simulate:
	SATAY_TEST_SEEDS=$(SEEDS) go test -C internal/simulation -timeout 12h -run 'Simulation|OneSeed'

# Builds the simulation once for each fault in internal/simulation/plants_test.go, and fails unless it catches each.
planted-faults:
	SATAY_TEST_PLANTS=1 go test -count=1 -timeout 60m -v -run PlantedFaults ./internal/simulation

# The cluster test at full length: three nodes under load, on a PostgreSQL primary and its standby, meet every kind of fault.
faults:
	SATAY_TEST_FAULTS=$(FAULTS) go test -count=1 -timeout 3h -v -run 'FaultsUnderLoad|FallsSilent' ./tests

# Each fuzz target, in Go and for the TypeScript client and Studio.
FUZZ_TIME ?= 2m
fuzz:
	tools/fuzz.sh $(FUZZ_TIME)

# bench/peers goes without the linters that also analyse every dependency, which takes minutes for the peers' SDKs.
# Temporal's SDK takes over a minute just to compile, so its worker gets only the linters that need no types.
#
# The linter caches findings under their absolute paths. Given those of another checkout, it cannot open the files to
# apply its exclusions, and reports generated code. So each place that is linted has a cache of its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache/$(firstword $(shell pwd | cksum))
lint: $(GOLANGCI_LINT) node_modules/.package-lock.json
	$(GOLANGCI_LINT) run --allow-serial-runners ./...
	cd bench && $(GOLANGCI_LINT) run --allow-serial-runners ./...
	cd bench/peers && $(GOLANGCI_LINT) run --allow-serial-runners --disable govet,staticcheck,bodyclose,errorlint ./...
	cd bench/peers/temporal && $(GOLANGCI_LINT) run --allow-serial-runners --fast-only ./...
	npm run --silent lint
	tools/lint-python.sh
	git ls-files -z .ci '*.sh' | xargs -0 shellcheck

# The server's routes and both clients from openapi.yaml, and Studio's bundle from its source.
generate:
	go generate ./...

# Fails if a go.mod is untidy, if generating changes any file, or if the API would break a released client.
verify:
	for module in . bench bench/peers bench/peers/temporal tools; do go mod tidy -C $$module -diff || exit 1; done
	tools/unchanged-by.sh $(MAKE) generate
	tools/no-breaking-change.sh

bench: build node_modules/.package-lock.json
	go build -C bench -o ../bin/bench .
	bin/bench --server bin/satay-server --dir bin $(BENCH_FLAGS)

# Satay beside DBOS, Restate and Temporal. The benchmark moves itself into a network namespace that has loopback alone.
bench-peers: $(TEMPORAL)
	npm ci --prefix bench/peers --ignore-scripts --no-audit --no-fund
	go build -C bench/peers -o ../../bin/bench-peers .
	go build -C bench/peers/temporal -o ../../../bin/bench-temporal .
	$(MAKE) bench BENCH_FLAGS="--peers bin/bench-peers --restate bench/peers/node_modules \
		--temporal $(TEMPORAL) --temporal-worker bin/bench-temporal --scenarios peers $(BENCH_FLAGS)"

$(GECKODRIVER):
	micromamba create --quiet --yes --prefix $(abspath $(dir $(@D))) --override-channels --channel conda-forge \
		geckodriver=$(GECKODRIVER_VERSION)

bin/temporal-$(TEMPORAL_VERSION)/bin/temporal:
	micromamba create --quiet --yes --prefix $(abspath $(dir $(@D))) --override-channels --channel conda-forge \
		temporalio-cli=$(TEMPORAL_VERSION)

# Half an hour of mixed runs. It fails on a wrong result, or if memory, goroutines, descriptors or the store grow.
soak:
	$(MAKE) bench BENCH_FLAGS="--scenarios soak $(BENCH_FLAGS)"

# Building the linter takes minutes, so conda-forge's build is taken where micromamba can fetch it.
$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(dir $(@D)) --channel conda-forge golangci-lint=$(LINT_VERSION)
else
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
