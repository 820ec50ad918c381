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
	// Reports is whether Multus's answer is sure to list an attachment. It lists only the interfaces that a plugin
	// reports in the sandbox: results before CNI 0.3.0 have no place for them, and a plugin for DPDK makes none.
	Reports bool
}

// reporting are plugins that always report their interface.
var reporting = []string{"bridge", "ipvlan", "macvlan", "ptp", "vlan"}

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
		Version string   `json:"cniVersion"`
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
		Name:    cmp.Or(c.Name, name),
		IPAM:    slices.ContainsFunc(plugins, func(p plugin) bool { return p.IPAM.Type != "" }),
		Reports: slices.Contains(reporting, plugins[0].Type) && !slices.Contains([]string{"", "0.1.0", "0.2.0"}, c.Version),
	}, nil
}
