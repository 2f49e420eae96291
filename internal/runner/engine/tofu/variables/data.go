package variables

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// shape gives one element of a collection the type want.
type shape func(value cty.Value, want cty.Type, at place) cty.Value

// data shapes a value by the module's type alone: a scalar, the inside of a Struct, or a manifest with no schema.
func (s *shaper) data(value cty.Value, want cty.Type, at place) cty.Value {
	switch {
	case value.IsNull() || isOpen(want):
		return value
	case value.Type().IsTupleType():
		return s.sequence(value, want, at, s.data)
	case !value.Type().IsObjectType():
		return s.scalar(value, want, at)
	case s.hasSchema || !want.IsPrimitiveType() || value.LengthInt() != 1:
	case value.Type().HasAttribute("value"):
		return s.data(value.GetAttr("value"), want, at)
	case value.Type().HasAttribute("valueFrom"):
		return s.unresolved(at.attribute("valueFrom", "value_from"))
	}
	return s.mapping(value, want, at, s.data)
}

func (s *shaper) scalar(value cty.Value, want cty.Type, at place) cty.Value {
	if isWrapper(want) {
		wrapped := map[string]cty.Value{"value": s.data(value, want.AttributeType("value"), at)}
		for _, name := range missingFrom(wrapped, want) {
			wrapped[name] = null
		}
		return cty.ObjectVal(wrapped)
	}
	_, err := convert.Convert(value, want)
	if err != nil {
		return s.mismatch(value, want, at)
	}
	return value
}

// isWrapper reports whether a type is that of a value which might have been a reference.
func isWrapper(t cty.Type) bool {
	if !t.IsObjectType() || !t.HasAttribute("value") {
		return false
	}
	for name := range t.AttributeTypes() {
		if name != "value" && !spelling.Same(name, "valueFrom") {
			return false
		}
	}
	return true
}

// document shapes free-form JSON, such as a policy. A module that takes it as text gets it encoded.
func (s *shaper) document(value cty.Value, want cty.Type, at place) cty.Value {
	if want != cty.String || value.Type().IsPrimitiveType() {
		return s.data(value, want, at)
	}
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return s.mismatch(value, want, at)
	}
	return cty.StringVal(string(text))
}

func (s *shaper) sequence(value cty.Value, want cty.Type, at place, each shape) cty.Value {
	if !value.Type().IsTupleType() || !isOpen(want) && !isSequence(want) {
		return s.mismatch(value, want, at)
	}
	elements := value.AsValueSlice()
	if want.IsTupleType() && want.Length() != len(elements) {
		return s.reject(at, "has %d elements, but the module takes %d", len(elements), want.Length())
	}
	for i, element := range elements {
		elementType := want
		switch {
		case want.IsTupleType():
			elementType = want.TupleElementType(i)
		case want.IsCollectionType():
			elementType = want.ElementType()
		}
		elements[i] = each(element, elementType, at.index(i))
	}
	return cty.TupleVal(elements)
}

// mapping shapes a value whose keys are the user's own.
func (s *shaper) mapping(value cty.Value, want cty.Type, at place, each shape) cty.Value {
	switch {
	case !value.Type().IsObjectType():
		return s.mismatch(value, want, at)
	case want.IsObjectType():
		return s.declaredMapping(value.AsValueMap(), want, at, each)
	case want.IsMapType():
		want = want.ElementType()
	case !isOpen(want):
		return s.mismatch(value, want, at)
	}
	entries := value.AsValueMap()
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entries[key] = each(entries[key], want, at.key(key))
	}
	return cty.ObjectVal(entries)
}

func (s *shaper) declaredMapping(given map[string]cty.Value, want cty.Type, at place, each shape) cty.Value {
	shaped := map[string]cty.Value{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, isDeclared := key, want.HasAttribute(key)
		if !isDeclared && !s.hasSchema {
			// Without a schema, only the module's type shows that these keys are the names of fields.
			name, isDeclared = spelledAlike(key, want)
		}
		inner := at.attribute(key, name)
		_, isTaken := shaped[name]
		switch {
		case isTaken:
			s.reject(inner, "is written twice, in two spellings")
		case isDeclared:
			shaped[name] = each(given[key], want.AttributeType(name), inner)
		case !holdsSteering(at) || !contract.IsSteering(key):
			s.drop(given[key], nil, inner)
		}
	}
	for _, name := range missingFrom(shaped, want) {
		s.reject(at.attribute(name, name), "is required by the module, and is not set")
	}
	return cty.ObjectVal(shaped)
}
