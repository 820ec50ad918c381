# Needs Go and make. Tools are put in bin/, and belaytest installs the control plane's programs.

CONTROLLER_GEN := bin/controller-gen
GOLANGCI_LINT := bin/golangci-lint
PROTOGEN := bin/protogen
PROMTOOL := $(or $(shell command -v promtool),bin/promtool)
CHART_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/belaytest/chart-tools
AUTOSCALER := operator/internal/controller/oke/externalgrpc
IN_PLACE := operator/internal/controller/ipam/upstream
CONTROLLERS := addon ipam network node oke
FINALIZING := addon ipam node
EXAMPLES := database webapp

# The commit whose API make lint holds us to, and the Go that the library's go.mod names.
RELEASED := 3d57109
OLDEST_GO := go$(shell sed -n 's/^go //p' go.mod)

# The library's go.mod has the oldest dependencies that it supports, and the operator's has the newest.
# So commands that run in operator/ build the library on the newest, and name its packages in full.
MODULE := github.com/belay-k8s/belay
NEWEST := go -C operator

# make test PACKAGES=./belaytest TESTFLAGS='-v -run Manager'
PACKAGES ?= ./...
named = $(patsubst %/,%,$(patsubst ./%,$(MODULE)/%,$(patsubst .,./,$(1))))
TESTFLAGS ?=
BENCHFLAGS ?=
DURATION ?= 10m
CLAIMS ?= 2000

VERSION ?= dev
IMAGE ?= belay-operator
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
DIST ?= dist
RELEASE_URL ?= https://$(MODULE)/releases/download/$(VERSION)
RAPID_SEED ?= 1
TWINS ?= 20
EXPLORED ?= $(addprefix ./operator/internal/controller/,$(CONTROLLERS)) $(addprefix ./examples/,$(EXAMPLES))

.PHONY: help build demo test test-oldest lint generate check-api check-tidy check-generated check-alerts explore soak soak-ipam e2e bench dist chart check-chart check-dist check-install check-tutorial check-clusterctl

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Builds the three programs into the directory $(1), with the flags $(2).
programs = $(NEWEST) build $(2) -o ../$(1)/ ./cmd/belay-operator $(MODULE)/cmd/kubectl-belay && go -C lint build $(2) -o ../$(1)/ ./cmd/belay-vet

build: ## Put belay-operator, kubectl-belay and belay-vet in bin/
	$(call programs,bin)

demo_programs = $(NEWEST) build -o ../bin/ ./cmd/belay-operator $(MODULE)/cmd/kubectl-belay $(MODULE)/examples/webapp ./internal/demo

demo: ## Play the story on a real control plane; KEEP=1 leaves it up
	$(demo_programs)
	@bin/demo --operator=bin/belay-operator $(if $(filter-out 0,$(KEEP)),--keep)

GOTEST = test -race -p 3 -parallel 6 $(TESTFLAGS)
export RAPID_SEED
# The tests' API servers allocate much and keep little, so this saves a fifth of their CPU.
test test-oldest explore: export GOGC = 300

test: ## Run every test, with the race detector, on the newest controller-runtime
	$(if $(filter-out ./lint/%,$(PACKAGES)),$(NEWEST) $(GOTEST) $(call named,$(filter-out ./lint/%,$(PACKAGES))))
	$(if $(filter ./... ./lint/%,$(PACKAGES)),go -C lint $(GOTEST) $(patsubst ./lint/%,./%,$(filter ./... ./lint/%,$(PACKAGES))))
	$(if $(filter ./...,$(PACKAGES)),go -C tools $(GOTEST) ./...)

test-oldest: ## Run the library's tests on the oldest controller-runtime and Go that it supports
	GOTOOLCHAIN=$(OLDEST_GO) go $(GOTEST) $(PACKAGES)

lint: check-generated check-alerts check-api check-tidy build $(GOLANGCI_LINT) ## Run go vet, belay-vet and golangci-lint, and check the API, generated files and alerts
	for module in . operator lint bench tools; do (cd $$module && go vet ./... && $(abspath $(GOLANGCI_LINT)) run) || exit; done
	cd operator && ../bin/belay-vet $(MODULE)/...

check-api: bin/apicheck
	bin/apicheck $(RELEASED)

check-tidy:
	for module in . operator lint; do go -C $$module mod tidy -diff || exit; done

check-alerts: $(PROMTOOL)
	$(PROMTOOL) check rules --lint-fatal config/alerts/rules.yaml
	$(PROMTOOL) test rules config/alerts/rules_test.yaml

explore: ## Try every fault at every call of every controller, and every life of an object with up to three faults
	$(NEWEST) test $(MODULE)/internal/state -run EveryLife -state.depth=3
	$(NEWEST) test $(MODULE)/inuse -run NoUseOutlives -races=1000
	$(NEWEST) test ./internal/controller/addon -run AnInputThat -every-bomb
	$(NEWEST) test ./internal/controller/oke -run 'ThrottledPools|HangingPool' -pools=1000
	$(NEWEST) test -p 1 -timeout 1h $(call named,$(EXPLORED)) -run Explore $(TESTFLAGS) -explore.full
	$(NEWEST) test -timeout 4h $(MODULE)/belaytest -run CorrectedTwins $(TESTFLAGS) -explore.full -twins=$(TWINS)

soak-ipam: SOAKFLAGS = --claims=$(CLAIMS)
soak-ipam: soak ## Have two ipam operators at once serve CLAIMS on each back end, while they are frozen and killed, and etcd is restored

soak: bin/etcdutl ## Churn all five controllers while leaders, the API server, etcd and simulators fail; DURATION=1m is a short one
	$(NEWEST) build -o ../bin/ ./cmd/belay-operator ./internal/soak
	@rm -rf bin/soak-logs && bin/soak --duration=$(DURATION) $(SOAKFLAGS)

e2e: ## Install a release on real nodes, and run pods; needs Linux and root, or a CONTEXT. See docs/e2e.md
	$(NEWEST) test -c -o ../bin/e2e.test ./internal/e2e
	bin/e2e.test -test.v -test.timeout=20m -test.parallel=32 $(TESTFLAGS) -e2e -context='$(CONTEXT)' -load='$(LOAD)' \
		-multus='$(MULTUS)' -cluster-autoscaler='$(CLUSTER_AUTOSCALER)' $(if $(IF_POSSIBLE),-if-possible)

bench: ## Measure Belay beside its peers; BENCHFLAGS=-help lists the options
	go -C bench run . $(BENCHFLAGS)

# Renders config/$(1) as $(DIST)/$(2), with the release's image.
render = kubectl kustomize config/$(1) -o $(DIST)/unnamed.yaml && \
	sed 's|image: belay-operator:dev|image: $(IMAGE):$(VERSION)|' $(DIST)/unnamed.yaml > $(DIST)/$(2) && rm $(DIST)/unnamed.yaml

# QUICK=1 links the packages that make build has compiled, which saves minutes. It is for make e2e, not for a release.
release_flags = $(if $(QUICK),,-trimpath) -ldflags '-s -w -X main.release=$(VERSION)$(if $(QUICK), -linkmode=external -extldflags=-static)'

dist: ## Build archives, an image, the Helm chart and manifests in dist/; needs kubectl, for kustomize
	rm -rf $(DIST) && mkdir -p $(DIST)
	$(call render,default,install.yaml)
	$(call render,clusterctl,ipam-components.yaml)
	cp config/clusterctl/metadata.yaml $(DIST)
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/} && dir=belay-$(VERSION)-$$os-$$arch && \
		(export CGO_ENABLED=$(if $(QUICK),1,0) GOOS=$$os GOARCH=$$arch && $(call programs,$(DIST)/$$dir,$(release_flags))) && \
		cp LICENSE $(DIST)/$$dir && tar -C $(DIST) -czf $(DIST)/$$dir.tar.gz $$dir && \
		{ [ $$os != linux ] || go -C tools run ./image ../$(DIST)/$$dir/belay-operator $$arch $(IMAGE):$(VERSION) ../$(DIST)/$$dir-image.tar; } && \
		rm -r $(DIST)/$$dir || exit; \
	done
	$(MAKE) --no-print-directory chart
	cd $(DIST) && shasum -a 256 * > SHA256SUMS

chart: ## Build just the Helm chart, the policies and the monitoring files in dist/
	$(NEWEST) run ./internal/dist -config=../config -out=$(abspath $(DIST)) -version=$(VERSION) -image=$(IMAGE) -url=$(RELEASE_URL)

check-chart: $(CHART_TOOLS)/bin/helm ## Try the chart with Helm, the dashboard with Prometheus, and the workflow with actionlint
	$(demo_programs)
	export PATH="$(CHART_TOOLS)/bin:$$PATH" && actionlint .github/workflows/*.yaml && \
	$(NEWEST) test ./internal/dist -count=1 -timeout 20m $(TESTFLAGS) -programs=$(abspath bin) -released=$(RELEASED) -monitoring-crds=$(abspath $(MONITORING_CRDS))

check-dist: ## Try dist/ outside the checkout; give it the VERSION and IMAGE of make dist
	$(NEWEST) test ./cmd/belay-operator -count=1 -timeout 30m -run '^TestDist' $(TESTFLAGS) -dist.version=$(VERSION) -dist.image=$(IMAGE)

check-install: ## Try go get and go install of the last commit, outside the checkout
	$(NEWEST) test ./cmd/belay-operator -count=1 -timeout 30m -run '^TestFromGit' $(TESTFLAGS) -from-git

check-tutorial: ## Follow docs/tutorial.md in a new kubebuilder project, outside the checkout
	$(NEWEST) test $(MODULE) -count=1 -timeout 30m -run '^TestTutorial' $(TESTFLAGS) -tutorial

check-clusterctl: bin/clusterctl ## Install, move and upgrade the ipam provider with the real clusterctl
	$(NEWEST) test -race ./cmd/belay-operator -count=1 -run '^TestClusterctl' $(TESTFLAGS) -clusterctl=$(abspath $<)

# Writes every generated file under the directory $(1).
define generate
$(PROTOGEN) $(AUTOSCALER)/externalgrpc.proto $(1)/$(AUTOSCALER) bin/protoc-gen-go bin/protoc-gen-go-grpc && \
$(CONTROLLER_GEN) object crd paths=./operator/api/... output:object:dir=$(1)/operator/api/v1alpha1 output:crd:dir=$(1)/config/crd && \
for name in $(EXAMPLES); do \
	out=$(1)/examples/$$name && $(CONTROLLER_GEN) object crd rbac:roleName=$$name paths=./examples/$$name/... \
		output:object:dir=$$out/api/v1 output:crd:dir=$$out/config/crd output:rbac:dir=$$out/config/rbac || exit; \
done && \
$(CONTROLLER_GEN) object paths=./$(IN_PLACE) output:object:dir=$(1)/$(IN_PLACE) && \
for name in $(CONTROLLERS); do \
	$(CONTROLLER_GEN) rbac:roleName=belay-$$name paths=./operator/internal/controller/$$name output:rbac:dir=$(1)/config/rbac/$$name || exit; \
done && \
$(NEWEST) build -o ../bin/ ./cmd/belay-operator && mkdir -p $(1)/config/policy && \
for name in $(FINALIZING); do \
	bin/belay-operator --controllers=$$name --print-finalizer-policy=v1 > $(1)/config/policy/$$name.yaml || exit; \
done && \
for dir in $(1)/config/crd $(1)/config/rbac/*/; do \
	(cd $$dir && echo '# Generated. With no .yaml in its name, kubectl apply -f passes over it.' && echo resources: && LC_ALL=C ls *.yaml | sed 's/^/  - /') > $$dir/Kustomization; \
done
endef

generate: $(CONTROLLER_GEN) $(PROTOGEN) ## Generate deep copies, CRDs, RBAC, finalizer policies and gRPC code
	$(call generate,.)

check-generated: $(CONTROLLER_GEN) $(PROTOGEN)
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(call generate,$$fresh) && \
	for file in $$( (cd "$$fresh" && find . -type f; find ./config/crd -type f) | sort -u); do \
		diff -u "$$file" "$$fresh/$$file" || { echo "$$file is out of date: run make generate, or delete it if its kind is gone" >&2; exit 1; }; \
	done

$(CONTROLLER_GEN): tools/go.mod
	go -C tools build -o ../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

$(PROTOGEN): tools/go.mod tools/protogen/main.go
	go -C tools build -o ../bin/ ./protogen google.golang.org/protobuf/cmd/protoc-gen-go google.golang.org/grpc/cmd/protoc-gen-go-grpc
	@touch $@

$(GOLANGCI_LINT): tools/go.mod
	go -C tools build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

bin/apicheck: tools/go.mod tools/apicheck/main.go
	go -C tools build -o ../bin/ ./apicheck
	@touch $@

bin/clusterctl: tools/clusterctl/go.mod
	go -C tools/clusterctl build -o ../../bin/ tool
	@touch $@

bin/etcdutl: tools/etcdutl/go.mod
	go -C tools/etcdutl build -o ../../bin/ tool
	@touch $@

$(CHART_TOOLS)/bin/helm:
	micromamba create --yes --quiet --prefix $(CHART_TOOLS) --override-channels --channel conda-forge kubernetes-helm=4.2.0 prometheus=2.34.0 actionlint shellcheck

bin/promtool:
	tools/unpack-promtool $@
