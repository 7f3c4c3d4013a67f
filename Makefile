# The one build that needs cgo is the race detector's, which test/run.sh asks for.
export CGO_ENABLED := 0

TOOLS ?= $(or $(UNMOOR_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unmoor)
LINT_VERSION := 2.12.2
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
# Its cache holds absolute paths, and gives false issues when two checkouts share it.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
KUBE_SCORE_VERSION := 1.20.0
KUBE_SCORE := $(TOOLS)/kube-score-$(KUBE_SCORE_VERSION)/kube-score
PROMTOOL := $(TOOLS)/cluster/prometheus/usr/bin/promtool
GORELEASER_VERSION := 2.11.2
GORELEASER := $(TOOLS)/goreleaser-$(GORELEASER_VERSION)/bin/goreleaser
ACTIONLINT_VERSION := 1.7.12
ACTIONLINT := $(TOOLS)/actionlint-$(ACTIONLINT_VERSION)/bin/actionlint
SCENARIO ?= rollout-deadlock
IMAGE ?= localhost/unmoor:dev
IMAGE_REPOSITORY ?= localhost/unmoor
ARCH ?= $(shell go env GOARCH)

.PHONY: build image test alerts bench bench-cluster browser docs generate e2e guest guest-all guest-tools lab lab-down cluster-tools fmt fmt-check lint vet dist test-dist test-install vet-platforms lint-workflows

build:
	go build -o bin/unmoor ./cmd/unmoor

# Needs no daemon. IMAGE names the image, and ARCH is amd64 or arm64.
image:
	GOOS=linux GOARCH=$(ARCH) go build -trimpath -ldflags '-s -w' -o bin/linux-$(ARCH)/unmoor ./cmd/unmoor
	go run ./tools/image bin/unmoor-image.tar '$(IMAGE)' bin/linux-$(ARCH)/unmoor

# Writes a release of this commit to dist, and publishes nothing. IMAGE_REPOSITORY names its image.
dist: $(GORELEASER)
	version=$$(go run -buildvcs=true ./tools/dist version '$(IMAGE_REPOSITORY)') && rm -rf dist && \
		UNMOOR_VERSION=$$version $(GORELEASER) release --snapshot --timeout 2h
	go run -buildvcs=true ./tools/dist pack '$(IMAGE_REPOSITORY)'

# Tries every file in dist as its user would, and builds them all again in another directory to compare.
test-dist: cluster-tools vet-platforms lint-workflows
	IMAGE_REPOSITORY='$(IMAGE_REPOSITORY)' test/run.sh -tags install,dist -count 1 -timeout 1h $(if $(RUN),-run '$(RUN)') ./test/dist

# Builds from a git URL and runs the result under kubectl, and uses the libraries from another module.
test-install: cluster-tools
	test/run.sh -tags install -count 1 ./test/dist

# Needs no root, and lists the tests that it left out for lack of it. RACE=1 adds the race detector.
# With it, PART=untimed runs only the tests that a busy machine cannot fail, and PART=timed the rest.
test:
	$(if $(RACE),test/race.sh $(PART),test/run.sh ./...)

# Checks the alert rules, and that each fires when it should and only then.
alerts: cluster-tools
	$(PROMTOOL) check rules --lint-fatal deploy/alerts.yaml
	$(PROMTOOL) test rules test/alerts.yaml

# Tests the HTML report in Chromium, which it installs from Debian if there is none; that needs root.
browser:
	@command -v chromium >/dev/null || { apt-get -qq update && \
		DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends chromium fonts-dejavu-core; }
	test/run.sh -tags browser -count 1 ./test/browser

# Needs root, and a quiet machine. RUN=regexp picks benchmarks.
bench: $(KUBE_SCORE)
	UNMOOR_KUBE_SCORE=$(KUBE_SCORE) go test ./test/bench -run '^$$' -bench '$(or $(RUN),.)' -benchtime $(or $(TIMES),3)x -timeout 60m

# Needs root, and a quiet machine. Times the repairs on the test cluster, beside the same by hand and stock Kubernetes.
# RUN=regexp picks rows, and AGE, TIMES and CAP shorten a trial. SPACING is the time between incidents.
# BENCH='Healing|IdleAgent' times the controller instead, BENCH=Rescue a rescue, and BENCH=Admission the admission policy.
bench-cluster: cluster-tools
	mkdir -p bin
	go test -C test/e2e -tags e2e -v -run '^$$' -bench '$(or $(BENCH),Repair)' -benchtime 1x -timeout 90m \
		-rows '$(RUN)' -age $(or $(AGE),5m) -samples $(or $(TIMES),3) -cap $(or $(CAP),5m) \
		-spacing $(or $(SPACING),15s) 2>&1 | \
		tee bin/bench-cluster.log | grep -E '^(Benchmark|sample:|\||ok|FAIL|--- FAIL)'
	@grep -q '^ok' bin/bench-cluster.log

# Writes docs/causes.md, docs/commands.md and docs/schemas from the code.
docs:
	go test ./internal/report ./internal/cli -count 1 -run 'PageIsCurrent|SchemasAreCurrent' -update

# Writes the CRD and the copy methods from the types in api, and the plain manifests from the chart.
generate: cluster-tools
	go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=./api/... output:crd:dir=deploy/chart/crds
	go test -tags e2e ./test/e2e -count 1 -run TestPlainManifestsAreCurrent -update

# Needs root. RUN=regexp picks tests.
e2e: cluster-tools
	test/run.sh -tags e2e -count 1 -parallel 6 -timeout 45m $(if $(RUN),-run '$(RUN)') ./test/e2e

# Needs root. Runs CI's selection, which is all but TestSlow..., or the tests that RUN=regexp picks.
# KERNEL is 6.1 or 6.12. JOBS is how many guests run at once, each on one core.
guest: guest-tools
	UNMOOR_GUEST_KERNEL=$(KERNEL) test/guest/run.sh '$(or $(JOBS),1)' '$(RUN)'

# Needs root. Runs every test of the guest, with every case, on both kernels.
guest-all:
	UNMOOR_GUEST_ALL=1 $(MAKE) guest KERNEL=6.1 RUN='$(or $(RUN),.)'
	UNMOOR_GUEST_ALL=1 $(MAKE) guest KERNEL=6.12 RUN='$(or $(RUN),.)'

# Needs root. SEED and FAULTS choose the faults. RUN=WithoutTheFenceGuard and RUN=ForcedDetach are the controls.
soak: cluster-tools
	go test -C test/soak -tags e2e -count 1 -v -timeout 0 -run '^Test$(or $(RUN),Soak)$$' -seed $(or $(SEED),1) -faults $(or $(FAULTS),100)

lab: cluster-tools build
	go run ./test/lab/cmd/lab up $(SCENARIO)

lab-down:
	go run ./test/lab/cmd/lab down

cluster-tools:
	test/install-tools.sh

guest-tools:
	test/install-tools.sh guest

fmt: $(LINT)
	$(LINT) fmt

fmt-check: $(LINT)
	$(LINT) fmt --diff

lint: $(LINT)
	$(LINT) run

vet:
	go vet -tags browser,e2e,guest,install,dist ./...

# -trimpath shares the compiled packages with dist.
vet-platforms:
	GOOS=darwin GOARCH=arm64 go vet -trimpath ./...
	GOOS=windows GOARCH=amd64 go vet -trimpath ./...

lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT)

$(LINT):
	micromamba create --quiet --yes --prefix $(TOOLS)/golangci-lint-$(LINT_VERSION) --override-channels -c conda-forge golangci-lint=$(LINT_VERSION)

$(GORELEASER):
	micromamba create --quiet --yes --prefix $(TOOLS)/goreleaser-$(GORELEASER_VERSION) --override-channels -c conda-forge goreleaser=$(GORELEASER_VERSION)

$(ACTIONLINT):
	micromamba create --quiet --yes --prefix $(TOOLS)/actionlint-$(ACTIONLINT_VERSION) --override-channels -c conda-forge actionlint=$(ACTIONLINT_VERSION)

$(KUBE_SCORE):
	GOBIN=$(@D) go install github.com/zegl/kube-score/cmd/kube-score@v$(KUBE_SCORE_VERSION)
