module github.com/belay-k8s/belay/lint

go 1.26.7

require (
	github.com/golangci/plugin-module-register v0.1.2
	github.com/onsi/gomega v1.47.6
	golang.org/x/tools v0.54.0
)

require (
	github.com/google/go-cmp v0.7.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/net v0.65.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)
