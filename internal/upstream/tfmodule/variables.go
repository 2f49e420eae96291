package tfmodule

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
)

// Variable is an input of the root module.
type Variable struct {
	Name string
	// Required is true if it has no default.
	Required  bool
	Sensitive bool
	// Assigned is true if the module's own terraform.tfvars or *.auto.tfvars gives it a value.
	Assigned bool

	declared *hcl.Attribute
}

// Type returns the declared type, and the defaults of its optional attributes, which may be nil.
// Those are computed, at whatever cost the module asks, so this is only for a module that is about to be run.
func (v Variable) Type() (cty.Type, *typeexpr.Defaults, error) {
	if v.declared == nil {
		return cty.DynamicPseudoType, nil, nil
	}
	switch hcl.ExprAsKeyword(v.declared.Expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil, nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil, nil
	}
	declared, defaults, found := typeexpr.TypeConstraintWithDefaults(v.declared.Expr)
	if err := firstError(v.declared.Range.Filename, found); err != nil {
		return cty.NilType, nil, err
	}
	return declared, defaults, nil
}

func (f *folder) variables(values hcl.Attributes) []Variable {
	var variables []Variable
	for _, b := range f.blocksOf("variable") {
		variables = append(variables, Variable{
			Name:      b.name(),
			Required:  b.arguments["default"] == nil,
			Sensitive: b.isSensitive(),
			Assigned:  values[b.name()] != nil,
			declared:  b.arguments["type"],
		})
	}
	slices.SortFunc(variables, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return variables
}

// values returns what is set by the files which tofu loads unasked. Of two values, the later file's wins.
func (f *folder) values(files *boundedFiles) (hcl.Attributes, error) {
	var plain, automatic []string
	for _, name := range f.names {
		withoutJSON := strings.TrimSuffix(name, ".json")
		switch {
		case withoutJSON == "terraform.tfvars":
			plain = append(plain, name)
		case strings.HasSuffix(withoutJSON, ".auto.tfvars"):
			automatic = append(automatic, name)
		}
	}
	values := hcl.Attributes{}
	for _, name := range slices.Concat(plain, automatic) {
		name = path.Join(f.dir, name)
		text, err := files.read(name)
		if err != nil {
			return nil, err
		}
		inFile, err := valuesIn(name, text)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, inFile)
	}
	return values, nil
}

// AssignedIn returns the variables that a .tfvars or .tfvars.json file sets.
func AssignedIn(file string, text []byte) ([]string, error) {
	values, err := valuesIn(file, text)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(values)), nil
}

func valuesIn(file string, text []byte) (hcl.Attributes, error) {
	body, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	values, found := body.JustAttributes()
	return values, firstError(file, found)
}

func (f *folder) outputs() []Output {
	var outputs []Output
	for _, b := range f.blocksOf("output") {
		outputs = append(outputs, Output{Name: b.name(), Sensitive: b.isSensitive()})
	}
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs
}
