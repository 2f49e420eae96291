package variables

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// field shapes the whole value of a field. f is nil if there is no schema.
func (s *shaper) field(value cty.Value, f protoreflect.FieldDescriptor, want cty.Type, at place) cty.Value {
	switch {
	case f == nil || value.IsNull():
		return s.data(value, want, at)
	case f.IsMap():
		return s.mapping(value, want, at, func(entry cty.Value, want cty.Type, at place) cty.Value {
			return s.entry(entry, f, want, at)
		})
	case f.IsList():
		return s.sequence(value, want, at, func(element cty.Value, want cty.Type, at place) cty.Value {
			return s.single(element, f, want, at)
		})
	case isOpen(want) && schema.IsMarked(f, contract.OptionIntOrString):
		return numberIfDigits(value)
	}
	return s.single(value, f, want, at)
}

// entry shapes one value of the map f.
func (s *shaper) entry(value cty.Value, f protoreflect.FieldDescriptor, want cty.Type, at place) cty.Value {
	list := wrappedList(f)
	if list == nil || want.IsObjectType() || !value.Type().IsObjectType() {
		return s.single(value, f.MapValue(), want, at)
	}
	elements := valueOf(value.AsValueMap(), list)
	if elements.IsNull() {
		elements = cty.EmptyTupleVal
	}
	return s.field(elements, list, want, at)
}

// wrappedList returns the list that each value of a map only wraps, or nil.
func wrappedList(f protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	wrapper := f.MapValue().Message()
	if wrapper == nil || wrapper.Fields().Len() != 1 || !schema.IsMarked(f, contract.OptionListValuedMap) {
		return nil
	}
	return wrapper.Fields().Get(0)
}

// single shapes one value of f's type.
func (s *shaper) single(value cty.Value, f protoreflect.FieldDescriptor, want cty.Type, at place) cty.Value {
	m := f.Message()
	switch {
	case m == nil && isOpen(want) && is64Bit(f) && s.isProjection && s.shapes.ProjectsNumbers:
		return numberIfExact(value)
	case f.Enum() != nil && want == cty.Number && value.Type() == cty.String:
		return s.enumNumber(value, f.Enum(), at)
	case m == nil || value.IsNull():
		return s.data(value, want, at)
	case isWellKnown(m):
		return s.document(value, want, at)
	case !value.Type().IsObjectType():
		return s.reject(at, "is %s, but the schema has a mapping there", describe(value.Type()))
	case m.Name() == contract.Reference:
		return s.unresolved(at)
	case m.Name() == contract.ValueOrReference:
		return s.reference(value, m, want, at)
	}
	return s.message(value, m, want, at)
}

func (s *shaper) enumNumber(name cty.Value, e protoreflect.EnumDescriptor, at place) cty.Value {
	known := e.Values().ByName(protoreflect.Name(name.AsString()))
	if known == nil {
		return s.mismatch(name, cty.Number, at)
	}
	return cty.NumberIntVal(int64(known.Number()))
}

func (s *shaper) unresolved(at place) cty.Value {
	return s.reject(at, "is a reference that nothing resolves: write value in its place")
}

// reference shapes a value that might have been a reference.
func (s *shaper) reference(value cty.Value, m protoreflect.MessageDescriptor, want cty.Type, at place) cty.Value {
	if value.Type().HasAttribute("valueFrom") {
		return s.unresolved(at.attribute("valueFrom", "value_from"))
	}
	if s.staysWrapped(want, at) {
		return s.message(value, m, want, at)
	}
	if !value.Type().HasAttribute("value") {
		return s.data(cty.StringVal(""), want, at)
	}
	return s.data(value.GetAttr("value"), want, at)
}

func (s *shaper) staysWrapped(want cty.Type, at place) bool {
	if !isOpen(want) {
		return want.IsObjectType() || want.IsMapType()
	}
	// A module that reads only x.value would fail on plain text, or lose it in a try.
	return s.shapes.Wrapped || s.uses[at.module+".value"].Read && !s.uses[at.module].Fallback
}

func numberIfDigits(value cty.Value) cty.Value {
	if value.Type() != cty.String || strings.Trim(value.AsString(), "0123456789") != "" {
		return value
	}
	return numberIfExact(value)
}

// numberIfExact leaves as text what a double cannot hold, since a provider may pass a number through one.
func numberIfExact(value cty.Value) cty.Value {
	if value.Type() != cty.String {
		return value
	}
	const signedExactBits = 54
	number, err := strconv.ParseInt(value.AsString(), 10, signedExactBits)
	if err != nil {
		return value
	}
	return cty.NumberIntVal(number)
}

func is64Bit(f protoreflect.FieldDescriptor) bool { return strings.HasSuffix(f.Kind().String(), "64") }

// isWellKnown reports whether a message has a JSON form of its own, as Struct and Duration do.
func isWellKnown(m protoreflect.MessageDescriptor) bool {
	return m.ParentFile().Package() == "google.protobuf"
}

// isMessage reports whether a field holds one message, which JSON writes field by field.
func isMessage(f protoreflect.FieldDescriptor) bool {
	return f.Message() != nil && !f.IsList() && !f.IsMap() && !isWellKnown(f.Message())
}

func fieldsOf(m protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	fields := make([]protoreflect.FieldDescriptor, m.Fields().Len())
	for i := range fields {
		fields[i] = m.Fields().Get(i)
	}
	return fields
}

// valueOf returns null for a field that is left out.
func valueOf(message map[string]cty.Value, f protoreflect.FieldDescriptor) cty.Value {
	value, ok := message[f.JSONName()]
	if !ok {
		return null
	}
	return value
}
