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

func (f *folder) variables(files *boundedFiles) ([]Variable, error) {
	assigned, err := f.assigned(files)
	if err != nil {
		return nil, err
	}
	var variables []Variable
	for _, b := range f.blocksOf("variable") {
		variables = append(variables, Variable{
			Name:      b.name(),
			Required:  b.arguments["default"] == nil,
			Sensitive: b.isSensitive(),
			Assigned:  assigned[b.name()],
			declared:  b.arguments["type"],
		})
	}
	slices.SortFunc(variables, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return variables, nil
}

// assigned returns the variables that are set by the files which tofu loads unasked.
func (f *folder) assigned(files *boundedFiles) (map[string]bool, error) {
	assigned := map[string]bool{}
	for _, name := range f.names {
		withoutJSON := strings.TrimSuffix(name, ".json")
		if withoutJSON != "terraform.tfvars" && !strings.HasSuffix(withoutJSON, ".auto.tfvars") {
			continue
		}
		name = path.Join(f.dir, name)
		text, err := files.read(name)
		if err != nil {
			return nil, err
		}
		variables, err := AssignedIn(name, text)
		if err != nil {
			return nil, err
		}
		for _, variable := range variables {
			assigned[variable] = true
		}
	}
	return assigned, nil
}

// AssignedIn returns the variables that a .tfvars or .tfvars.json file sets.
func AssignedIn(file string, text []byte) ([]string, error) {
	body, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	values, found := body.JustAttributes()
	if err := firstError(file, found); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(values)), nil
}

func (f *folder) outputs() []Output {
	var outputs []Output
	for _, b := range f.blocksOf("output") {
		outputs = append(outputs, Output{Name: b.name(), Sensitive: b.isSensitive()})
	}
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs
}
