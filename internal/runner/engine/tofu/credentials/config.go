package credentials

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// config is a provider configuration, or a message in one. It knows which of its fields have been dealt with.
type config struct {
	root  *yamldoc.Node
	taken map[*yamldoc.Node]bool
}

func newConfig(root *yamldoc.Node) config { return config{root: root, taken: map[*yamldoc.Node]bool{}} }

// configIn returns an input's configuration.
// One whose values are all empty, as when a job lacks its secrets, is still one.
func configIn(input *yamldoc.Node) (config, error) {
	for _, f := range input.Fields {
		if !spelling.Same(f.Key, "provider_config") || f.Value.Kind == yamldoc.Null {
			continue
		}
		if f.Value.Kind != yamldoc.Map {
			return config{}, fault.Invalid("a provider configuration is a mapping; found %s", f.Value.Kind)
		}
		return newConfig(f.Value), nil
	}
	return config{}, nil
}

// at returns what is set at a path, or nil. Each step may be in snake case or in camel case.
func at(node *yamldoc.Node, path string) *yamldoc.Node {
	for step := range strings.SplitSeq(path, ".") {
		if node == nil {
			return nil
		}
		i := slices.IndexFunc(node.Fields, func(f yamldoc.Field) bool {
			return spelling.Same(f.Key, step) && isSet(f.Value)
		})
		if i < 0 {
			return nil
		}
		node = node.Fields[i].Value
	}
	return node
}

func isSet(node *yamldoc.Node) bool {
	if node.Kind == yamldoc.Scalar {
		return node.Text != ""
	}
	return len(node.Items) > 0 || slices.ContainsFunc(node.Children(), isSet)
}

func (c config) isAbsent() bool { return c.root == nil }

func (c config) has(path string) bool { return at(c.root, path) != nil }

// take returns what is set at a path, or nil.
func (c config) take(path string) *yamldoc.Node {
	node := at(c.root, path)
	c.taken[node] = true
	return node
}

// left returns the paths of all that is set and was not taken.
func (c config) left() (paths []string) {
	for _, f := range c.root.Fields {
		switch {
		case c.taken[f.Value] || !isSet(f.Value):
		case f.Value.Kind != yamldoc.Map:
			paths = append(paths, f.Key)
		default:
			for _, inner := range (config{root: f.Value, taken: c.taken}).left() {
				paths = append(paths, f.Key+"."+inner)
			}
		}
	}
	return paths
}

// regionOf returns spec.region, which some kinds have as a reference.
func regionOf(input *yamldoc.Node) string {
	for _, path := range []string{"target.spec.region.value", "target.spec.region"} {
		if region := at(input, path); region != nil {
			return region.Text
		}
	}
	return ""
}

// cloudOf goes by the configuration's message. With no schema it goes by
// the apiVersion's group, and then by the module's providers if they are all of one cloud.
func cloudOf(in Input) (contract.Cloud, bool) {
	if message := configMessage(in); message != "" {
		return cloudNamed(strings.TrimSuffix(message, "ProviderConfig"))
	}
	group, _, _ := strings.Cut(in.APIVersion, ".")
	if cloud, ok := cloudNamed(group); ok {
		return cloud, true
	}
	used := slices.DeleteFunc(contract.Clouds(), func(c contract.Cloud) bool {
		return !usesAny(in.Module, c.Providers...)
	})
	if len(used) != 1 {
		return contract.Cloud{}, false
	}
	return used[0], true
}

func configMessage(in Input) string {
	if in.Schema == nil {
		return ""
	}
	field := in.Schema.Input.Fields().ByName("provider_config")
	if field == nil || field.Message() == nil {
		return ""
	}
	return string(field.Message().Name())
}

func cloudNamed(name string) (contract.Cloud, bool) {
	for _, cloud := range contract.Clouds() {
		if spelling.Same(cloud.Name, name) {
			return cloud, true
		}
	}
	return contract.Cloud{}, false
}

func usesAny(module *tfmodule.Module, providers ...string) bool {
	return slices.ContainsFunc(module.Providers, func(r tfmodule.Requirement) bool {
		return slices.Contains(providers, r.Provider.Type)
	})
}
