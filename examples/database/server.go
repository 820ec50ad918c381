package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// server plays a database server with a directory: a database is the file ID.db, and its DNS record ID.dns.
type server struct{ dir string }

var errNoPassword = errors.New("401: the login has no key \"password\"")

func (s server) ensure(id string, size int, password []byte) error {
	if len(password) == 0 {
		return errNoPassword
	}
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, id+".db"), fmt.Appendf(nil, "%d GiB\n", size), 0o600),
		os.WriteFile(filepath.Join(s.dir, id+".dns"), nil, 0o600))
}

func (s server) drop(id string, password []byte) error {
	if len(password) == 0 {
		return errNoPassword
	}
	return s.remove(id + ".db")
}

func (s server) removeDNS(id string) error { return s.remove(id + ".dns") }

func (s server) remove(name string) error {
	if err := os.Remove(filepath.Join(s.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // gone is done
}
