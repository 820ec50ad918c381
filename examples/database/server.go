package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// server is what the controller needs of a database server.
type server interface {
	ensure(ctx context.Context, id string, size int, password []byte) error
	drop(ctx context.Context, id string, password []byte) error
	removeDNS(ctx context.Context, id string) error
}

var errBadLogin = errors.New("401: the login has no key \"password\"")

// directory plays a server: a database is the file ID.db, and its DNS record ID.dns.
type directory struct{ dir string }

func (s directory) ensure(_ context.Context, id string, size int, password []byte) error {
	if len(password) == 0 {
		return errBadLogin
	}
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, id+".db"), fmt.Appendf(nil, "%d GiB\n", size), 0o600),
		os.WriteFile(filepath.Join(s.dir, id+".dns"), nil, 0o600))
}

func (s directory) drop(_ context.Context, id string, password []byte) error {
	if len(password) == 0 {
		return errBadLogin
	}
	return s.remove(id + ".db")
}

func (s directory) removeDNS(_ context.Context, id string) error { return s.remove(id + ".dns") }

func (s directory) remove(name string) error {
	if err := os.Remove(filepath.Join(s.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // gone is done
}
