package evaluate

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
)

// files are all that an expression can read. Names are relative to the root, where tofu runs.
type files struct {
	byPath map[string]modules.File
	root   string
}

// errUndecided is what a function fails with when tofu might not. It gives an unknown value, and never a fallback.
var errUndecided = errors.New("this cannot be told from the module's own files")

// locate returns a key of byPath, unless the name leads elsewhere.
func (f files) locate(name string) (string, bool) {
	isElsewhere := path.IsAbs(name) || strings.HasPrefix(name, "~") || strings.ContainsAny(name, `:\`)
	located := path.Join(f.root, name)
	return located, !isElsewhere && fs.ValidPath(located)
}

// knowsAllOf is true where a file that is missing here will be missing for tofu too.
func (f files) knowsAllOf(name string) bool {
	_, ok := f.locate(name)
	first, _, _ := strings.Cut(path.Clean(name), "/")
	return ok && first != ".." && first != ".terraform"
}

// holds reports whether a name is a file or a folder of the module.
func (f files) holds(name string) bool {
	located, ok := f.locate(name)
	if !ok || name == "" {
		return false
	}
	for each := range f.byPath {
		if located == "." || strings.HasPrefix(each+"/", located+"/") {
			return true
		}
	}
	return false
}

func (f files) read(name string) ([]byte, error) {
	located, ok := f.locate(name)
	file, exists := f.byPath[located]
	switch {
	case ok && exists:
		return file.Data, nil
	case f.knowsAllOf(name) && !f.holds(name):
		return nil, fs.ErrNotExist
	}
	return nil, errUndecided
}

func (f files) readText(name string) (string, error) {
	data, err := f.read(name)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(data) {
		return "", errNotText
	}
	return string(data), nil
}

func (f files) exists(args []cty.Value) (cty.Value, error) {
	_, err := f.read(args[0].AsString())
	if errors.Is(err, errUndecided) {
		return cty.NilVal, err
	}
	return cty.BoolVal(err == nil), nil
}

// matching is fileset, for the patterns that have neither ** nor braces.
func (f files) matching(args []cty.Value) (cty.Value, error) {
	dir, pattern := args[0].AsString(), path.Clean(args[1].AsString())
	isPlain := fs.ValidPath(pattern) && !strings.Contains(pattern, "**") && !strings.ContainsAny(pattern, "{[")
	if !isPlain || !f.knowsAllOf(dir) {
		return cty.NilVal, errUndecided
	}
	located, _ := f.locate(dir)
	prefix := strings.TrimPrefix(located+"/", "./")
	var names []cty.Value
	for _, each := range slices.Sorted(maps.Keys(f.byPath)) {
		name, isBelow := strings.CutPrefix(each, prefix)
		matches, err := path.Match(pattern, name)
		if err != nil {
			return cty.NilVal, errUndecided
		}
		if isBelow && matches {
			names = append(names, cty.StringVal(name))
		}
	}
	if len(names) == 0 {
		return cty.SetValEmpty(cty.String), nil
	}
	return cty.SetVal(names), nil
}

func (f files) template(name string) (hclsyntax.Expression, error) {
	text, err := f.read(name)
	if err != nil {
		return nil, err
	}
	// Its name may come from a variable, so no message is to have it.
	template, problems := hclsyntax.ParseTemplate(text, "template", hcl.InitialPos)
	if problems.HasErrors() {
		return nil, problems
	}
	return template, nil
}

// templateFile returns the function templatefile, whose templates can call those given.
func (f files) templateFile(callable map[string]function.Function) function.Function {
	return newFunction(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		template, err := f.template(args[0].AsString())
		if err != nil {
			return cty.NilVal, err
		}
		if !isMapping(args[1].Type()) {
			return cty.NilVal, errWrongType
		}
		context := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: callable}
		maps.Copy(context.Variables, args[1].AsValueMap())
		for _, traversal := range template.Variables() {
			if _, ok := context.Variables[traversal.RootName()]; !ok {
				return cty.NilVal, errNoElement
			}
		}
		value, problems := template.Value(context)
		switch {
		case !problems.HasErrors():
			return value, nil
		case isSureToFail(template, context, problems):
			return cty.NilVal, problems
		}
		return cty.NilVal, errUndecided
	}, cty.String, cty.DynamicPseudoType)
}
