version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes: [G101] # it takes the names of annotations and reasons for credentials
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega]
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [github.com/onsi/gomega]}]

    depguard:
      rules:
        # What an operator's author links: Kubernetes and a few small helpers, never our kinds or a vendor's SDK.
        library:
          list-mode: strict
          files:
            - $all
            - "!$test"
            - "!**/cmd/**"
            - "!**/bench/**"
            - "!**/tools/**"
            - "!**/examples/**"
            - "!**/lint/**"
            - "!**/operator/**"
            - "!**/internal/test/testbed/**"
            - "!**/internal/why/**"
          allow:
            - $gostd
            - github.com/belay-k8s/belay
            - k8s.io/
            - sigs.k8s.io/controller-runtime
            - sigs.k8s.io/yaml
            - github.com/evanphx/json-patch/v5
            - github.com/go-logr/logr
            - github.com/gofrs/flock
            - github.com/prometheus/client_golang
            - go.opentelemetry.io/otel$
            - go.opentelemetry.io/otel/attribute
            - go.opentelemetry.io/otel/codes
            - go.opentelemetry.io/otel/trace
            - go.uber.org/goleak
            - golang.org/x/

        # These prove the public API, so they get nothing of the library that a user could not import.
        public-api:
          list-mode: lax
          files: ["**/operator/internal/controller/**", "**/operator/cmd/**", "**/inuse/**", "**/remote/**", "**/examples/**", "!$test"]
          deny:
            - {pkg: github.com/belay-k8s/belay/internal, desc: "use the library's public API, or add to it"}

        controllers:
          list-mode: lax
          files: ["**/operator/internal/controller/**", "!$test"]
          allow:
            - github.com/belay-k8s/belay/operator/internal/controller/addon/
            - github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream
            - github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi
            - github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc
            - github.com/belay-k8s/belay/operator/internal/multus
          deny:
            - {pkg: github.com/belay-k8s/belay/operator/internal, desc: "a controller imports no other controller, and no simulator"}

        real-api-server:
          list-mode: lax
          files: ["**/internal/controller/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test controllers on belaytest's control plane}

  exclusions:
    warn-unused: false
    presets: [common-false-positives, std-error-handling]
    rules:
      - {path: ^tools/, linters: [gosec]} # they act on the arguments that the Makefile gives them
      - {path: _test\.go, linters: [gosec, unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/belay-k8s/belay]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
