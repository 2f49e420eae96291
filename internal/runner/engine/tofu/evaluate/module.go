package evaluate

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// module is the root module, or one instance of a child. Each of its values is computed when it is first needed.
type module struct {
	syntax *tfmodule.Syntax
	shared *shared
	// prefix begins the addresses of its declarations, as in "module.db.".
	prefix       string
	declarations []*declaration
	// byName has keys such as "data.http.crds" and "variable.spec".
	byName map[string]*declaration
	// input returns what the module is given for a variable, if anything.
	input   func(name string) (result, bool)
	results map[string]result
}

// shared is what the modules of one survey have in common.
type shared struct {
	files     files
	functions map[string]function.Function
	// rootDir is the root's [tfmodule.Syntax.Dir].
	rootDir string
	// instances counts what count and for_each have made.
	instances int
}

// declaration is a top-level block of a module.
type declaration struct {
	block  tfmodule.Block
	module *module
	// address has no instance's key, since that may be a secret.
	address  string
	repeated *repetition
}

func newRoot(source modules.Module, variables []byte) (*module, error) {
	syntax, err := source.Declared.Syntax()
	if err != nil {
		return nil, err
	}
	given, err := decodeVariables(variables)
	if err != nil {
		return nil, err
	}
	own := files{byPath: source.Files, root: source.Root}
	root := newModule(syntax, &shared{files: own, functions: functions(own), rootDir: syntax.Dir}, "")
	root.input = func(name string) (result, bool) {
		if value, ok := given[name]; ok {
			return resultOf(value, atDeployTime), true
		}
		if assigned, ok := syntax.Values[name]; ok {
			return constant(assigned.Expr), true
		}
		return result{}, false
	}
	return root, root.checkVariables()
}

func newModule(syntax *tfmodule.Syntax, shared *shared, prefix string) *module {
	m := &module{
		syntax:  syntax,
		shared:  shared,
		prefix:  prefix,
		byName:  map[string]*declaration{},
		results: map[string]result{},
	}
	for _, block := range syntax.Blocks {
		name := block.Kind + "." + strings.Join(block.Labels, ".")
		d := &declaration{block: block, module: m, address: prefix + strings.TrimPrefix(name, "resource.")}
		m.declarations = append(m.declarations, d)
		m.byName[name] = d
	}
	return m
}

// newChild returns the module that one instance of a module block calls.
func newChild(d *declaration, call body) *module {
	child := newModule(d.block.Child, d.module.shared, d.address+".")
	child.input = func(name string) (result, bool) {
		if call.expression(name) == nil {
			return result{}, false
		}
		return call.argument(name), true
	}
	return child
}

func (d *declaration) body() body {
	return body{scope: scope{module: d.module}, parts: d.block.Bodies}
}

// once computes a named value the first time. A value that needs itself finds it unknown.
func (m *module) once(name string, compute func() result) result {
	if done, ok := m.results[name]; ok {
		return done
	}
	m.results[name] = unknown("a value that refers to itself")
	computed := compute()
	m.results[name] = computed
	return computed
}

func (m *module) local(name string) result {
	declared, ok := m.syntax.Locals[name]
	if !ok {
		return undeclared(m.prefix + "local." + name)
	}
	return m.once("local."+name, func() result { return scope{module: m}.evaluate(declared.Expr) })
}

// outputs returns an object.
func (m *module) outputs() result {
	outputs := map[string]cty.Value{}
	var cause string
	for _, d := range m.declarations {
		if d.block.Kind != "output" {
			continue
		}
		output := m.once(d.address, func() result { return d.body().argument("value") })
		outputs[d.block.Labels[0]] = output.value
		cause = cmp.Or(cause, output.cause)
	}
	return resultOf(cty.ObjectVal(outputs), cause)
}

// path returns an attribute of the object called path.
func (m *module) path(name string) result {
	switch name {
	case "root":
		return result{value: cty.StringVal(".")}
	case "module":
		relative, err := filepath.Rel(m.shared.rootDir, m.syntax.Dir)
		if err == nil {
			return result{value: cty.StringVal(filepath.ToSlash(relative))}
		}
	}
	return unknown(atDeployTime)
}
