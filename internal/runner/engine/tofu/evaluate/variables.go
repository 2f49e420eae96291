package evaluate

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

var unknownString = cty.UnknownVal(cty.String).RefineNotNull()

func decodeVariables(text []byte) (map[string]cty.Value, error) {
	if len(text) == 0 {
		return map[string]cty.Value{}, nil
	}
	var decoded ctyjson.SimpleJSONValue
	err := decoded.UnmarshalJSON(text)
	if err != nil || !decoded.Type().IsObjectType() {
		// The cause is left out, since it may quote a secret.
		return nil, fault.Invalid("the module's variables are not a JSON object")
	}
	variables := map[string]cty.Value{}
	for name, value := range decoded.AsValueMap() {
		variables[name], err = cty.Transform(value, forgetMarked)
		if err != nil {
			return nil, err
		}
	}
	return variables, nil
}

// forgetMarked makes a marked string unknown, and so too an object that has one as a key.
func forgetMarked(_ cty.Path, value cty.Value) (cty.Value, error) {
	switch {
	case value.IsNull():
	case value.Type() == cty.String && isMarked(value.AsString()):
		return unknownString, nil
	case value.Type().IsObjectType():
		for key := range value.Type().AttributeTypes() {
			if isMarked(key) {
				return cty.DynamicVal, nil
			}
		}
	}
	return value, nil
}

func isMarked(text string) bool { return strings.Contains(text, survey.Unknown) }

// checkVariables refuses the values that tofu would refuse for their type.
func (m *module) checkVariables() error {
	for _, declared := range m.syntax.Variables {
		if _, err := m.typedValue(declared); err != nil {
			return err
		}
	}
	return nil
}

func (m *module) variable(name string) result {
	i := slices.IndexFunc(m.syntax.Variables, func(v tfmodule.Variable) bool { return v.Name == name })
	if i < 0 {
		return undeclared(m.prefix + "var." + name)
	}
	return m.once("var."+name, func() result {
		typed, err := m.typedValue(m.syntax.Variables[i])
		if err != nil {
			return unknown(m.prefix + "var." + name + ", whose value does not fit its type")
		}
		return typed
	})
}

func (m *module) typedValue(declared tfmodule.Variable) (result, error) {
	want, defaults, err := declared.Type()
	if err != nil {
		return result{}, err
	}
	given := m.untypedValue(declared.Name)
	value := given.value
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	value, err = convert.Convert(value, want)
	if err != nil {
		// The cause is left out, since it may quote a key.
		const format = "the value of the variable %s does not fit the type that the module declares: " +
			"a preview shows where"
		return result{}, fault.Invalid(format, declared.Name)
	}
	return resultOf(value, given.cause), nil
}

// untypedValue chooses between what a variable is given and its default.
func (m *module) untypedValue(name string) result {
	declared := m.byName["variable."+name].body()
	given, isGiven := m.input(name)
	if isGiven && !given.value.IsNull() {
		return given
	}
	if isGiven && declared.text("nullable").value != "false" {
		return given
	}
	fallback := declared.expression("default")
	if fallback == nil {
		return unknown(m.prefix + "var." + name + ", which has no value")
	}
	return constant(fallback)
}
