package oke

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/common"
)

// apiKey is a profile of an OCI configuration file, with the key that it names.
type apiKey struct{ tenancy, user, region, fingerprint, pem, passphrase string }

// readAPIKey reads the DEFAULT profile. The SDK can too, but keeps each file for the life of the process, so it misses a rotation.
func readAPIKey(path string) (apiKey, error) {
	path = cmp.Or(path, "~/.oci/config")
	config, err := readFile(path)
	if err != nil {
		return apiKey{}, err
	}
	profile, section := map[string]string{"region": os.Getenv("OCI_REGION")}, ""
	for line := range strings.Lines(config) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			section, _, _ = strings.Cut(line[1:], "]")
		} else if name, value, ok := strings.Cut(line, "="); ok && section == "DEFAULT" {
			profile[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
		}
	}
	if kind := profile["authentication_type"]; kind != "" && kind != string(common.UserPrincipal) {
		return apiKey{}, fmt.Errorf("%s sets authentication_type, but only an API key is taken from a file: see --oci-auth", path)
	}
	for _, name := range []string{"tenancy", "user", "fingerprint", "region", "key_file"} {
		if profile[name] == "" {
			return apiKey{}, fmt.Errorf("%s has no %s in its DEFAULT profile", path, name)
		}
	}
	key := apiKey{
		tenancy: profile["tenancy"], user: profile["user"], region: profile["region"], fingerprint: profile["fingerprint"],
		passphrase: cmp.Or(profile["pass_phrase"], profile["passphrase"]),
	}
	key.pem, err = readFile(profile["key_file"])
	return key, err
}

func readFile(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("finding %s: %w", path, err)
		}
		path = filepath.Join(home, rest)
	}
	content, err := os.ReadFile(filepath.Clean(path))
	return string(content), err
}
