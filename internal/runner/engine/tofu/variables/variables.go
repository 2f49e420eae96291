// Package variables turns a manifest into the variables of a Terraform module.
package variables

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Input is what variables are made from.
type Input struct {
	// Schema is nil for a module that has none, whose manifest passes through.
	Schema   *schema.Schema
	Contract contract.Contract
	// Target is the manifest with its defaults, as JSON.
	Target []byte
	// Module is nil if none is at hand. The shapes are then those that the release's own CLI gives.
	Module *tfmodule.Module
}

// Variables are the values that a manifest gives a module.
type Variables struct {
	// JSON is the content of a .tfvars.json file. It holds the manifest's secrets.
	JSON []byte
	// Warnings name what the manifest sets and the module does not get. They quote no value.
	Warnings []string
}

// Build gives the manifest the shape that the module declares. Where that leaves a choice, it goes by how the module
// reads the value, and then by what the release's own CLI does. The error names all that does not fit.
func Build(in Input) (Variables, error) {
	manifest, err := decode(in.Target)
	if err != nil {
		return Variables{}, err
	}
	s := newShaper(in)
	values := map[string]cty.Value{}
	for _, part := range partsOf(manifest, in.Schema) {
		value, isGiven, err := s.variable(part, in.Module)
		if err != nil {
			return Variables{}, err
		}
		if isGiven {
			values[part.name] = value
		}
	}
	if len(s.problems) > 0 {
		return Variables{}, fault.Invalid("the module cannot take this manifest:\n  %s\n"+
			"Change the manifest, or use another release of the module or another provisioner",
			strings.Join(s.problems, "\n  "))
	}
	text, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(values)}.MarshalJSON()
	if err != nil {
		return Variables{}, err
	}
	return Variables{JSON: text, Warnings: s.warnings}, nil
}

// decode reads a JSON object.
func decode(text []byte) (map[string]cty.Value, error) {
	var decoded ctyjson.SimpleJSONValue
	err := decoded.UnmarshalJSON(text)
	if err != nil || !decoded.Type().IsObjectType() {
		// The cause is left out, since it may quote a secret.
		return nil, fault.Invalid("the manifest cannot be written as variables: it is not an object of JSON values")
	}
	return decoded.AsValueMap(), nil
}

// part is a top-level field of a manifest, which becomes a variable.
type part struct {
	name string
	// value is null if the manifest leaves it out, and field is nil if there is no schema.
	value cty.Value
	field protoreflect.FieldDescriptor
}

func partsOf(manifest map[string]cty.Value, s *schema.Schema) []part {
	var parts []part
	if s == nil {
		for _, name := range slices.Sorted(maps.Keys(manifest)) {
			parts = append(parts, part{name: name, value: manifest[name]})
		}
	} else {
		for _, f := range fieldsOf(s.Target) {
			parts = append(parts, part{name: string(f.Name()), value: valueOf(manifest, f), field: f})
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return isEnvelope(p.name) })
}

func isEnvelope(name string) bool {
	return slices.ContainsFunc(contract.Envelope, func(other string) bool { return spelling.Same(name, other) })
}

// variable returns the value of a part's variable, if it is to be given one.
func (s *shaper) variable(p part, module *tfmodule.Module) (value cty.Value, isGiven bool, err error) {
	at := place{manifest: p.name, module: p.name}
	if module == nil {
		return s.field(p.value, p.field, cty.DynamicPseudoType, at), !p.value.IsNull(), nil
	}
	declared, isDeclared := module.Variable(p.name)
	if !isDeclared {
		if p.name != "metadata" && !p.value.IsNull() && !isEmpty(p.value) {
			s.warn(at, "%s has no effect, since the module has no variable of that name")
		}
		return null, false, nil
	}
	if p.value.IsNull() {
		if !declared.Required || declared.Assigned || p.field == nil || !isMessage(p.field) {
			return null, false, nil
		}
		p.value = cty.EmptyObjectVal
	}
	want, defaults, err := declared.Type()
	if err != nil {
		return null, false, err
	}
	problems := len(s.problems)
	value = s.field(p.value, p.field, want, at)
	if len(s.problems) == problems {
		s.checkWhole(value, want, defaults, at)
	}
	return value, true, nil
}

// checkWhole converts a value as tofu will. That finds what no part shows alone, such as a list(any) of mixed types.
func (s *shaper) checkWhole(value cty.Value, want cty.Type, defaults *typeexpr.Defaults, at place) {
	if defaults != nil {
		value = defaults.Apply(value)
	}
	_, err := convert.Convert(value, want)
	if err != nil {
		s.reject(at, "does not fit the module's type: %v", err)
	}
}
