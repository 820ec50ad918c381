// Command apicheck compares the public API with a released commit's, and fails
// on each break that the changelog does not name.
//
//	apicheck COMMIT
//
// Run it in the root of a clone.
package main

import (
	"context"
	"errors"
	"fmt"
	"go/types"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/belay-k8s/belay"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: apicheck COMMIT")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(commit string) error {
	dir, err := os.MkdirTemp("", "apicheck-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if out, err := exec.CommandContext(context.Background(), "sh", "-c", `git archive -o "$1/tar" "$0" && tar -xf "$1/tar" -C "$1"`, commit, dir).CombinedOutput(); err != nil {
		return fmt.Errorf("reading the released commit, which a shallow clone may lack: %s", out)
	}
	released, err := load(dir)
	if err != nil {
		return err
	}
	today, err := load(".")
	if err != nil {
		return err
	}
	changelog, err := os.ReadFile("CHANGELOG.md")
	if err != nil {
		return err
	}
	return unlisted(breaks(released, today), string(changelog))
}

// load returns a tree's public packages, by name, so that one which has moved is still compared.
func load(root string) (map[string]*types.Package, error) {
	// The operator's module comes first: it builds the library on the newest dependencies, as the other checks do.
	found := map[string]*types.Package{}
	for _, dir := range []string{"operator", "lint", "."} {
		dir = filepath.Join(root, dir)
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			continue
		}
		all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName}, module+"/...")
		if err != nil {
			return nil, err
		}
		var paths []string
		for _, p := range all {
			if found[p.Name] == nil && p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") && !strings.Contains(p.PkgPath, "/examples/") {
				paths = append(paths, p.PkgPath)
			}
		}
		if len(paths) == 0 {
			continue
		}
		if all, err = packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...); err != nil {
			return nil, err
		} else if packages.PrintErrors(all) > 0 {
			return nil, fmt.Errorf("%s does not compile", dir)
		}
		for _, p := range all {
			found[p.Name] = p.Types
		}
	}
	return found, nil
}

// A change is one break, and the name by which the changelog must list it.
type change struct{ name, what string }

// apidiff writes a method as (*Builder[T]).Only, which the changelog calls Builder.Only.
var punctuation = regexp.MustCompile(`[(*)]|\[.*?\]|, method set of .*`)

func breaks(released, today map[string]*types.Package) []change {
	var all []change
	for _, name := range slices.Sorted(maps.Keys(released)) {
		before, after := released[name], today[name]
		if after == nil || after.Path() != before.Path() {
			all = append(all, change{before.Path(), "no longer there"})
		}
		if after == nil {
			continue
		}
		for _, c := range apidiff.Changes(before, after).Changes {
			if symbol, what, _ := strings.Cut(c.Message, ": "); !c.Compatible {
				all = append(all, change{name + "." + punctuation.ReplaceAllString(symbol, ""), what})
			}
		}
	}
	return all
}

func unlisted(all []change, changelog string) error {
	var errs []error
	for _, c := range all {
		if !strings.Contains(changelog, "`"+c.name+"`") {
			errs = append(errs, fmt.Errorf("%s: %s\n\tundo that, or name `%[1]s` in CHANGELOG.md, with the upgrade step", c.name, c.what))
		}
	}
	return errors.Join(errs...)
}
