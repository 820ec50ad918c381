package multus

import (
	"cmp"
	"errors"
	"slices"
)

// Config is what a NetworkAttachmentDefinition's spec.config says.
type Config struct {
	// Name is what errors call the network. It need not be the definition's own name.
	Name string
	// IPAM is whether a plugin is told to assign addresses. Some assign them without being told.
	IPAM bool
}

type plugin struct {
	Type string `json:"type"`
	IPAM struct {
		Type string `json:"type"`
	} `json:"ipam"`
}

// ParseConfig reads the spec.config of the named definition. An empty one is valid: the node supplies it.
func ParseConfig(config, name string) (Config, error) {
	if config == "" {
		return Config{Name: name}, nil
	}
	var c struct {
		plugin
		Name    string   `json:"name"`
		Plugins []plugin `json:"plugins"`
	}
	if err := unmarshal(config, &c); err != nil {
		return Config{}, err
	}
	plugins := c.Plugins
	if c.Type != "" {
		plugins = []plugin{c.plugin}
	}
	if len(plugins) == 0 || plugins[0].Type == "" {
		return Config{}, errors.New(`it needs a "type", or "plugins" whose first entry has one`)
	}
	return Config{
		Name: cmp.Or(c.Name, name),
		IPAM: slices.ContainsFunc(plugins, func(p plugin) bool { return p.IPAM.Type != "" }),
	}, nil
}
