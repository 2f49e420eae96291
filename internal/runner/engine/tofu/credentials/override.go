package credentials

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// override is a file that changes a module's provider blocks, for the settings that have no variable.
type override struct {
	module *tfmodule.Module
	file   *hclwrite.File
	blocks map[configName]*hclwrite.Body
}

type configName struct{ name, alias string }

func newOverride(module *tfmodule.Module) *override {
	return &override{module: module, file: hclwrite.NewEmptyFile(), blocks: map[configName]*hclwrite.Body{}}
}

func (o *override) bytes() []byte { return o.file.Bytes() }

func (o *override) block(of tfmodule.ProviderConfig) *hclwrite.Body {
	key := configName{name: of.Name, alias: of.Alias}
	if o.blocks[key] == nil {
		o.blocks[key] = o.file.Body().AppendNewBlock("provider", []string{of.Name}).Body()
		if of.Alias != "" {
			o.blocks[key].SetAttributeValue("alias", cty.StringVal(of.Alias))
		}
	}
	return o.blocks[key]
}

// configsOf returns a module's blocks for some providers. For a provider that has none it gives an empty one.
func configsOf(module *tfmodule.Module, providers []string) (configs []tfmodule.ProviderConfig) {
	for _, required := range module.Providers {
		if !slices.Contains(providers, required.Provider.Type) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(module.Configs), func(c tfmodule.ProviderConfig) bool {
			return c.Provider != required.Provider
		})
		configs = append(configs, own...)
		if !slices.ContainsFunc(own, func(c tfmodule.ProviderConfig) bool { return c.Alias == "" }) {
			implied := tfmodule.ProviderConfig{Provider: required.Provider, Dir: module.Dirs[0]}
			implied.Name = required.Provider.Type
			configs = append(configs, implied)
		}
	}
	return configs
}

// set puts a value in every block of some providers: one that was left out would act as someone else.
func (o *override) set(providers []string, v value) error {
	outer, _, _ := strings.Cut(v.field.Setting, ".")
	for _, c := range configsOf(o.module, providers) {
		if c.Dir != o.module.Dirs[0] {
			const format = "the provider configuration's %s cannot reach the provider block in %s, " +
				"which is a child module: move that block to the root"
			return fault.Invalid(format, v.field.Path, c.Dir)
		}
		if own, isSet := c.Settings[outer]; isSet {
			const format = "both the provider configuration and the module (%s:%d) set %s: remove one of them"
			return fault.Invalid(format, own.File, own.Line, outer)
		}
		if err := write(o.block(c), v); err != nil {
			return err
		}
	}
	return nil
}

func write(body *hclwrite.Body, v value) error {
	name := v.field.Setting
	if outer, inner, isNested := strings.Cut(name, "."); isNested {
		block := body.FirstMatchingBlock(outer, nil)
		if block == nil {
			block = body.AppendNewBlock(outer, nil)
		}
		body, name = block.Body(), inner
	}
	switch v.field.Form {
	case contract.Mapping:
		body.SetAttributeValue(name, literal(v.node))
	case contract.Block:
		return writeKeys(body.AppendNewBlock(name, nil).Body(), v)
	case contract.Blocks:
		return writeItems(body, name, v)
	default:
		body.SetAttributeValue(name, cty.StringVal(v.text)) // the tool converts it to a number if need be
	}
	return nil
}

func writeKeys(body *hclwrite.Body, v value) error {
	for _, entry := range v.node.Fields {
		if !hclsyntax.ValidIdentifier(entry.Key) {
			const format = "the provider configuration's %s has the key %.40q: use a name, such as s3"
			return fault.Invalid(format, v.field.Path, entry.Key)
		}
		body.SetAttributeValue(entry.Key, literal(entry.Value))
	}
	return nil
}

func writeItems(body *hclwrite.Body, name string, v value) error {
	for _, item := range v.node.Items {
		c := newConfig(item)
		// The provider passes over a role with no name.
		if needed := v.field.Arguments[0]; !c.has(needed) {
			return fault.Invalid("an item of the provider configuration's %s lacks %s: add it", v.field.Path, needed)
		}
		block := body.AppendNewBlock(name, nil).Body()
		for _, argument := range v.field.Arguments {
			if node := c.take(argument); node != nil {
				block.SetAttributeValue(argument, literal(node))
			}
		}
		if left := c.left(); len(left) > 0 {
			return errLeft([]string{v.field.Path + "." + left[0]}, contract.SignIn{})
		}
	}
	return nil
}

func literal(node *yamldoc.Node) cty.Value {
	switch node.Kind {
	case yamldoc.Map:
		attributes := map[string]cty.Value{}
		for _, entry := range node.Fields {
			attributes[entry.Key] = literal(entry.Value)
		}
		return cty.ObjectVal(attributes)
	case yamldoc.List:
		var items []cty.Value
		for _, item := range node.Items {
			items = append(items, literal(item))
		}
		return cty.TupleVal(items)
	default:
		return cty.StringVal(node.Text)
	}
}
