package tfmodule

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// ProviderConfig is a provider block.
type ProviderConfig struct {
	// Name is the provider's local name, and Alias is empty for its default configuration.
	Name, Alias string
	Provider    tofudist.Provider
	// Dir is the one of [Module.Dirs] that has the block.
	Dir string
	// Settings holds what the block sets, other than to null. What is nested has a dotted name, such as
	// kubernetes.config_path, whether it is written as a block, a dynamic block or an object.
	// What it is nested in has an entry too.
	Settings map[string]Setting
}

// Setting is an argument or a nested block of a provider block.
type Setting struct {
	// Literal is true if the value is a string, number or boolean that is written out. Text is then that value.
	Literal bool
	Text    string
	// Nested is true for a block, or an object that is written out, whose own settings are listed too.
	// A setting that is neither literal nor nested is known only when the module runs.
	Nested bool
	// Block is true if it is written as a block, and not with an equals sign.
	Block bool
	File  string
	Line  int
}

// No provider's settings are nested deeper than this.
const maxSettingDepth = 4

// settings holds one argument or block, and all that is nested in it.
type settings map[string]Setting

func newProviderConfig(dir string, b *block, provider tofudist.Provider) (ProviderConfig, error) {
	alias, err := b.text("alias")
	if err != nil {
		return ProviderConfig{}, err
	}
	// An override replaces an argument or block whole.
	byName := map[string]settings{}
	for _, body := range b.bodies {
		maps.Copy(byName, settingsIn(body, "", 0))
	}
	delete(byName, "alias")
	delete(byName, "version")
	config := ProviderConfig{Name: b.name(), Alias: alias, Provider: provider, Dir: dir, Settings: settings{}}
	for _, group := range byName {
		maps.Copy(config.Settings, group)
	}
	return config, nil
}

// settingsIn returns a body's settings, grouped by the argument or block that they belong to.
func settingsIn(body hcl.Body, prefix string, depth int) map[string]settings {
	byName := map[string]settings{}
	// The complaint that there are blocks too comes with all the arguments.
	arguments, _ := body.JustAttributes()
	for name, argument := range arguments {
		byName[name] = settings{}
		byName[name].addValue(prefix+name, argument.Expr, depth)
	}
	native, isNative := body.(*hclsyntax.Body)
	if !isNative || depth == maxSettingDepth {
		return byName
	}
	for _, nested := range native.Blocks {
		name, content := contentOf(nested)
		if byName[name] == nil {
			byName[name] = settings{}
		}
		where := nested.DefRange()
		byName[name][prefix+name] = Setting{Nested: true, Block: true, File: where.Filename, Line: where.Start.Line}
		for _, group := range settingsIn(content, prefix+name+".", depth+1) {
			maps.Copy(byName[name], group)
		}
	}
	return byName
}

// contentOf sees through a dynamic block to the blocks that it makes.
func contentOf(nested *hclsyntax.Block) (name string, content *hclsyntax.Body) {
	if nested.Type == "dynamic" && len(nested.Labels) == 1 && len(nested.Body.Blocks) == 1 {
		return nested.Labels[0], nested.Body.Blocks[0].Body
	}
	return nested.Type, nested.Body
}

func (s settings) addValue(name string, expr hcl.Expression, depth int) {
	setting := Setting{File: expr.Range().Filename, Line: expr.Range().Start.Line}
	pairs, isObject := pairsOf(expr)
	if isObject && depth < maxSettingDepth {
		setting.Nested = true
		for _, pair := range pairs {
			key, isLiteral := literalText(pair.Key)
			setting.Nested = setting.Nested && isLiteral
			if isLiteral {
				s.addValue(name+"."+key, pair.Value, depth+1)
			}
		}
		s[name] = setting
		return
	}
	if isNull(expr) {
		return
	}
	setting.Text, setting.Literal = literalText(expr)
	s[name] = setting
}

// pairsOf returns the entries of an object, or of a list of one object, which is how JSON may write a block.
func pairsOf(expr hcl.Expression) ([]hcl.KeyValuePair, bool) {
	elements, _ := hcl.ExprList(expr)
	if len(elements) == 1 {
		expr = elements[0]
	}
	pairs, notObject := hcl.ExprMap(expr)
	return pairs, !notObject.HasErrors()
}
