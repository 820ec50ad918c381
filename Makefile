# Needs Go and make. Tools are put in bin/, and belaytest installs the control plane's programs.

CONTROLLER_GEN := bin/controller-gen
GOLANGCI_LINT := bin/golangci-lint
PROTOGEN := bin/protogen
PROMTOOL := $(or $(shell command -v promtool),bin/promtool)
AUTOSCALER := internal/controller/oke/externalgrpc
CONTROLLERS := $(notdir $(wildcard internal/controller/*))
EXAMPLE := examples/database

# make test PACKAGES=./belaytest TESTFLAGS='-v -run Manager'
PACKAGES ?= ./...
TESTFLAGS ?=
BENCHFLAGS ?=
DURATION ?= 10m

VERSION ?= dev
IMAGE ?= belay-operator
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
RAPID_SEED ?= 1
EXPLORED ?= $(addprefix ./internal/controller/,$(CONTROLLERS)) ./$(EXAMPLE)

.PHONY: help demo test lint generate check-generated check-alerts explore soak bench dist check-dist check-clusterctl

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Play the story on a real control plane; KEEP=1 leaves it up
	go build -o bin/ ./cmd/belay-operator ./cmd/kubectl-belay ./internal/demo
	@bin/demo --operator=bin/belay-operator $(if $(filter-out 0,$(KEEP)),--keep)

test: ## Run every test, with the race detector
	RAPID_SEED=$(RAPID_SEED) go test -race -p 3 -parallel 6 $(TESTFLAGS) $(PACKAGES)

lint: check-generated check-alerts $(GOLANGCI_LINT) ## Run go vet, belay-vet and golangci-lint, and check generated files and alerts
	go vet $(PACKAGES)
	go run ./cmd/belay-vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)
	for module in bench tools; do (cd $$module && go vet ./... && ../$(GOLANGCI_LINT) run) || exit; done

check-alerts: $(PROMTOOL)
	$(PROMTOOL) check rules --lint-fatal config/alerts/rules.yaml
	$(PROMTOOL) test rules config/alerts/rules_test.yaml

explore: ## Try every fault at every call of every controller
	go test -p 1 -timeout 1h $(EXPLORED) -run Explore $(TESTFLAGS) -explore.full

soak: ## Churn all five controllers while leaders, the API server and simulators fail; DURATION=1m is a short one
	go build -o bin/ ./cmd/belay-operator ./internal/soak
	@rm -rf bin/soak-logs && bin/soak --duration=$(DURATION)

bench: ## Measure Belay beside its peers; BENCHFLAGS=-objects=1000 leaves out the long runs
	go -C bench run . $(BENCHFLAGS)

# Renders config/$(1) as dist/$(2), with the release's image.
render = kubectl kustomize config/$(1) -o dist/unnamed.yaml && \
	sed 's|image: belay-operator:dev|image: $(IMAGE):$(VERSION)|' dist/unnamed.yaml > dist/$(2) && rm dist/unnamed.yaml

dist: ## Build archives, an image and manifests in dist/; needs kubectl, for kustomize
	rm -rf dist && mkdir dist
	$(call render,default,install.yaml)
	$(call render,clusterctl,ipam-components.yaml)
	cp config/clusterctl/metadata.yaml dist
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/} && dir=belay-$(VERSION)-$$os-$$arch && \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -o dist/$$dir/ \
			-ldflags '-s -w -X github.com/belay-k8s/belay/internal/version.release=$(VERSION)' ./cmd/... && \
		cp LICENSE dist/$$dir && tar -C dist -czf dist/$$dir.tar.gz $$dir && \
		{ [ $$os != linux ] || go -C tools run ./image ../dist/$$dir/belay-operator $$arch $(IMAGE):$(VERSION) ../dist/$$dir-image.tar; } && \
		rm -r dist/$$dir || exit; \
	done
	cd dist && shasum -a 256 * > SHA256SUMS

check-dist: ## Try dist/, go install and go get, outside the checkout; give it the VERSION and IMAGE of make dist
	go test ./cmd/belay-operator -count=1 -timeout 30m -run '^TestDist' $(TESTFLAGS) -dist.version=$(VERSION) -dist.image=$(IMAGE)

check-clusterctl: bin/clusterctl ## Install, move and upgrade the ipam provider with the real clusterctl
	go test -race ./cmd/belay-operator -count=1 -run '^TestClusterctl' $(TESTFLAGS) -clusterctl=$(abspath $<)

# Writes every generated file under the directory $(1).
define generate
$(PROTOGEN) $(AUTOSCALER)/externalgrpc.proto $(1)/$(AUTOSCALER) bin/protoc-gen-go bin/protoc-gen-go-grpc && \
$(CONTROLLER_GEN) object crd paths=./api/... output:object:dir=$(1)/api/v1alpha1 output:crd:dir=$(1)/config/crd && \
$(CONTROLLER_GEN) object crd rbac:roleName=database paths=./$(EXAMPLE)/... output:object:dir=$(1)/$(EXAMPLE)/api/v1 \
	output:crd:dir=$(1)/$(EXAMPLE)/config/crd output:rbac:dir=$(1)/$(EXAMPLE)/config/rbac && \
for name in $(CONTROLLERS); do \
	$(CONTROLLER_GEN) rbac:roleName=belay-$$name paths=./internal/controller/$$name output:rbac:dir=$(1)/config/rbac/$$name || exit; \
done && \
for dir in $(1)/config/crd $(1)/config/rbac/*/; do \
	(cd $$dir && echo '# Generated. With no .yaml in its name, kubectl apply -f passes over it.' && echo resources: && LC_ALL=C ls *.yaml | sed 's/^/  - /') > $$dir/Kustomization; \
done
endef

generate: $(CONTROLLER_GEN) $(PROTOGEN) ## Generate deep copies, CRDs, RBAC and gRPC code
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

bin/clusterctl: tools/clusterctl/go.mod
	go -C tools/clusterctl build -o ../../bin/ tool
	@touch $@

bin/promtool:
	tools/unpack-promtool $@
