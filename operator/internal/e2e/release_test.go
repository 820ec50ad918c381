package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The cases' pods run busybox, under either name. Given no command it sleeps, and with the argument "migrate" it
// runs $MIGRATION. No registry is in reach, so any other image fails to be pulled.
const (
	image      = "localhost/busybox:1"
	nextImage  = "localhost/busybox:2"
	entrypoint = `if [ "$1" = migrate ]; then eval "$MIGRATION"; exit; fi; trap 'exit 0' TERM; while :; do sleep 9999 & wait; done`
)

func operatorArchive() string {
	return work("dist", "belay-"+version+"-linux-"+runtime.GOARCH+"-image.tar")
}

// build makes a release for this machine, the webapp example, and the cases' image.
func build() error {
	fmt.Println("e2e: building a release in", work("dist"))
	if err := errors.Join(os.RemoveAll(work()), os.MkdirAll(work("logs"), 0o755)); err != nil {
		return err
	}
	return errors.Join(writeBusybox(), runAll(
		[]string{"make", "dist", "DIST=bin/e2e/dist", "VERSION=" + version, "IMAGE=" + operatorImage, "PLATFORMS=linux/" + runtime.GOARCH},
		[]string{"tar", "-C", work(), "-xzf", work("dist", "belay-"+version+"-linux-"+runtime.GOARCH+".tar.gz")},
		[]string{"go", "-C", "operator", "build", "-ldflags=-s -w", "-o", work("webapp"), "github.com/belay-k8s/belay/examples/webapp"},
	))
}

func writeBusybox() error {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	err = archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))})
	_, failed := archive.Write(program)
	for applet := range strings.FieldsSeq("sh sleep cat echo false true ip httpd wget dd tail") {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	if err := errors.Join(err, failed, archive.Close()); err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return err
	}
	busybox, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=/bin"}, Entrypoint: []string{"sh", "-c", entrypoint, "sh"}},
	})
	if err == nil {
		busybox, err = mutate.AppendLayers(busybox, layer)
	}
	if err != nil {
		return err
	}
	return tarball.MultiRefWriteToFile(work("busybox.tar"), map[name.Reference]v1.Image{name.MustParseReference(image): busybox, name.MustParseReference(nextImage): busybox})
}

// useContext gives every later command a kubeconfig that holds the named cluster and no other.
func useContext() error {
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err != nil {
		return err
	}
	config.CurrentContext = *kubeContext
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return fmt.Errorf("CONTEXT: %w", err)
	}
	if err := errors.Join(clientcmd.WriteToFile(*config, work("kubeconfig")), os.Setenv("KUBECONFIG", work("kubeconfig"))); err != nil {
		return err
	}
	for _, archive := range []string{work("busybox.tar"), operatorArchive()} {
		if err := runAll(append(strings.Fields(*load), archive)); err != nil {
			return err
		}
	}
	return nil
}

// install follows docs/install.md: the release's install.yaml, and then the controllers that it leaves out.
func install() error {
	fmt.Println("e2e: installing the release")
	if err := write(work("more", "kustomization.yaml"), `
resources: [../../../config/base, ../../../config/rbac/node-jobs]
components: [../../../config/components/node, ../../../config/components/addon, ../../../config/components/addon-wide]
images: [{name: belay-operator, newName: `+operatorImage+`, newTag: `+version+`}]
`); err != nil {
		return err
	}
	return runAll(
		[]string{"kubectl", "apply", "--warnings-as-errors", "-f", work("dist", "install.yaml")},
		[]string{"kubectl", "apply", "--warnings-as-errors", "-k", work("more")},
		[]string{"kubectl", "apply", "-f", "examples/webapp/config/crd", "-f", "examples/webapp/config/rbac"},
		[]string{"kubectl", "wait", "--namespace=belay-system", "--for=condition=Available", "--timeout=" + patience.String(), "deployments", "--all"},
	)
}
