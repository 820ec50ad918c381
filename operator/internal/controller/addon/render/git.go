package render

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"github.com/go-git/go-git/v5/storage/memory"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// Login is what a source's Secret holds.
type Login struct {
	Token, Username, Password string
	CA, Cert, Key             []byte
	SSHKey, KnownHosts        []byte
}

// GitQuery is the input of [Checkout].
type GitQuery struct {
	URL, Ref, Path string
	Login          Login
	// Have is a commit that need not be fetched again.
	Have string
	// Package selects the channel layout. Its version is Version, or else the channel's.
	Package, Channel, Version string
}

// Commit is the output of [Checkout]. It has only the ID if that is the query's Have.
type Commit struct {
	ID, Version string
	Package     Package
}

func checkout(q GitQuery) (c Commit, err error) {
	auth, err := q.auth()
	if err != nil {
		return c, belay.Stall(v1alpha1.ReasonInvalidHTTPSecret, "%w", err)
	}
	store := memory.NewStorage()
	remote := git.NewRemote(store, &config.RemoteConfig{Name: "origin", URLs: []string{q.URL}})
	refs, err := remote.List(&git.ListOptions{Auth: auth, CABundle: q.Login.CA, ClientCert: q.Login.Cert, ClientKey: q.Login.Key, PeelingOption: git.AppendPeeled})
	if err != nil {
		return c, fmt.Errorf("listing %s: %.300s", q.URL, err.Error())
	}
	wanted, id := resolve(refs, q.Ref)
	if c.ID, c.Version = id, q.Ref; id == "" {
		return c, belay.Wait(v1alpha1.ReasonPackageNotFound, "waiting for %s to have the branch or tag %s (a commit needs its whole ID)", q.URL, cmp.Or(q.Ref, "HEAD"))
	} else if id == q.Have {
		return c, nil
	}

	fetch := func(depth int, spec config.RefSpec) error {
		return remote.Fetch(&git.FetchOptions{Auth: auth, CABundle: q.Login.CA, ClientCert: q.Login.Cert, ClientKey: q.Login.Key, Depth: depth, Tags: git.NoTags, RefSpecs: []config.RefSpec{spec}})
	}
	if err = fetch(1, config.RefSpec("+"+wanted+":refs/wanted")); errors.Is(err, git.ErrExactSHA1NotSupported) {
		err = fetch(0, "+refs/*:refs/all/*")
	}
	var files tree
	if err == nil {
		files, err = treeAt(store, plumbing.NewHash(id))
	}
	if err != nil {
		return c, fmt.Errorf("fetching %s of %s: %.300s", id, q.URL, err.Error())
	}

	c.Package.Path = within(q.Path)
	if q.Package != "" {
		if c.Version = q.Version; c.Version == "" {
			name := path.Join(c.Package.Path, q.Channel)
			channel, err := files.collect(name)
			if err != nil {
				return c, err
			}
			if c.Version, err = latest(name, channel[name], q.Package); err != nil {
				return c, err
			}
		}
		c.Package.Path = path.Join(c.Package.Path, "packages", q.Package, c.Version)
	}
	c.Package.Files, err = files.collect(c.Package.Path)
	return c, err
}

// resolve returns what to ask the server for, and the commit that this is. As in git, a tag outranks a branch.
func resolve(refs []*plumbing.Reference, ref string) (wanted, id string) {
	if plumbing.IsHash(ref) {
		return ref, ref
	}
	for _, name := range []string{cmp.Or(ref, "HEAD"), "refs/tags/" + ref, "refs/heads/" + ref} {
		for _, candidate := range []string{name + "^{}", name} {
			switch i := slices.IndexFunc(refs, func(r *plumbing.Reference) bool { return r.Name().String() == candidate }); {
			case i < 0:
			case refs[i].Type() == plumbing.SymbolicReference:
				return resolve(slices.Delete(slices.Clone(refs), i, i+1), refs[i].Target().String())
			default:
				return name, refs[i].Hash().String()
			}
		}
	}
	return "", ""
}

func treeAt(store *memory.Storage, id plumbing.Hash) (tree, error) {
	commit, err := object.GetCommit(store, id)
	if err != nil {
		return nil, err
	}
	files, err := commit.Files()
	if err != nil {
		return nil, err
	}
	t := tree{}
	return t, files.ForEach(func(f *object.File) error {
		t[f.Name] = func() ([]byte, error) {
			if f.Mode == filemode.Symlink {
				return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "it is a link, and those are not followed")
			}
			text, err := f.Contents()
			return []byte(text), err
		}
		return nil
	})
}

func (q GitQuery) auth() (transport.AuthMethod, error) {
	endpoint, err := transport.NewEndpoint(q.URL)
	switch login := q.Login; {
	case err != nil:
		return nil, err
	case endpoint.Protocol == "ssh":
		return login.overSSH(cmp.Or(endpoint.User, "git"))
	case login.Token != "" || login.Password != "": // Git's servers take a token as a password
		return &githttp.BasicAuth{Username: cmp.Or(login.Username, "git"), Password: cmp.Or(login.Password, login.Token)}, nil
	}
	return nil, nil
}

func (l Login) overSSH(user string) (transport.AuthMethod, error) {
	auth, err := gitssh.NewPublicKeys(user, l.SSHKey, l.Password)
	if err != nil {
		return nil, errors.New("SSH needs a secretRef with a private key in ssh-privatekey, and its passphrase, if any, in password")
	}
	for rest := l.KnownHosts; ; {
		var marker string
		var key ssh.PublicKey
		if marker, _, key, _, rest, err = ssh.ParseKnownHosts(rest); err != nil {
			break
		} else if marker == "" {
			auth.HostKeyAlgorithms = append(auth.HostKeyAlgorithms, key.Type())
		}
	}
	if !errors.Is(err, io.EOF) || len(auth.HostKeyAlgorithms) == 0 {
		return nil, errors.New("SSH needs the server's keys in known_hosts, as ssh-keyscan prints them")
	}
	if slices.Contains(auth.HostKeyAlgorithms, ssh.KeyAlgoRSA) {
		auth.HostKeyAlgorithms = append([]string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}, auth.HostKeyAlgorithms...)
	}
	// The library reads only files, and the operator may have nowhere to write one.
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer from.Close()
	go func() {
		defer to.Close()
		_, _ = to.Write(l.KnownHosts) // the reader reports a failure
	}()
	auth.HostKeyCallback, err = knownhosts.New(fmt.Sprint("/dev/fd/", from.Fd()))
	return auth, err
}
