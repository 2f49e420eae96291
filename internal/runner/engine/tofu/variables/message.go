package variables

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func (s *shaper) message(value cty.Value, m protoreflect.MessageDescriptor, want cty.Type, at place) cty.Value {
	s.warnOfSelectors(value.AsValueMap(), m, at)
	switch {
	case want.IsObjectType():
		return s.declaredMessage(value.AsValueMap(), m, want, at)
	case want.IsMapType():
		return s.openMessage(value.AsValueMap(), m, want.ElementType(), at)
	case isOpen(want):
		return s.openMessage(value.AsValueMap(), m, want, at)
	}
	return s.mismatch(value, want, at)
}

// openMessage shapes a message whose attributes the module does not list. Each has the type want.
func (s *shaper) openMessage(
	given map[string]cty.Value, m protoreflect.MessageDescriptor, want cty.Type, at place,
) cty.Value {
	shaped := map[string]cty.Value{}
	for _, f := range fieldsOf(m) {
		value, isGiven := given[f.JSONName()]
		if !isGiven || s.isWithheld(f) {
			continue
		}
		names := s.namesOf(f)
		firstRead := slices.IndexFunc(names, func(name string) bool { return s.uses[at.module+"."+name].Read })
		name := names[max(firstRead, 0)]
		shaped[name] = s.field(value, f, want, at.attribute(f.JSONName(), name))
	}
	return cty.ObjectVal(shaped)
}

func (s *shaper) declaredMessage(
	given map[string]cty.Value, m protoreflect.MessageDescriptor, want cty.Type, at place,
) cty.Value {
	shaped := map[string]cty.Value{}
	for _, f := range fieldsOf(m) {
		value := valueOf(given, f)
		name, isDeclared := s.declaredName(f, want)
		inner := at.attribute(f.JSONName(), name)
		if !isDeclared {
			s.drop(value, f, inner)
			continue
		}
		isOptional := want.AttributeOptional(name)
		if isOnlySteering(value, inner) && want.AttributeType(name).IsObjectType() {
			value = null // Some modules declare labels as an object, which no label fits.
		}
		switch {
		case isOptional && (value.IsNull() || s.isWithheld(f)):
		case value.IsNull():
			shaped[name] = s.absent(f, want.AttributeType(name), inner)
		default:
			shaped[name] = s.field(value, f, want.AttributeType(name), inner)
		}
	}
	for _, name := range missingFrom(shaped, want) {
		s.reject(at.attribute(name, name), "is required by the module, but the kind has no such field")
	}
	return cty.ObjectVal(shaped)
}

// missingFrom returns the required attributes that have no value.
func missingFrom(shaped map[string]cty.Value, want cty.Type) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(want.AttributeTypes())), func(name string) bool {
		_, isGiven := shaped[name]
		return isGiven || want.AttributeOptional(name)
	})
}

// isWithheld reports whether the release's own CLI keeps a field from modules. One that requires it still gets it.
func (s *shaper) isWithheld(f protoreflect.FieldDescriptor) bool {
	return schema.IsMarked(f, contract.OptionManifestOnly) || isSelector(f) && !s.shapes.Wrapped
}

func isSelector(f protoreflect.FieldDescriptor) bool {
	return f.Message() != nil && f.Message().Name() == contract.ClusterSelector
}

// namesOf returns the names that a module may know a field by. The first is the one that the release's CLI uses.
func (s *shaper) namesOf(f protoreflect.FieldDescriptor) []string {
	inProto, inJSON, derived := string(f.Name()), f.JSONName(), snakeCase(f.JSONName())
	switch {
	case s.isProjection:
		return []string{inJSON, inProto, derived}
	case s.shapes.NamesFromJSON:
		return []string{derived, inProto, inJSON}
	}
	return []string{inProto, derived, inJSON}
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, letter := range name {
		if i > 0 && unicode.IsUpper(letter) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}

// declaredName returns the attribute that takes a field. If there is none, it returns the usual name.
func (s *shaper) declaredName(f protoreflect.FieldDescriptor, want cty.Type) (string, bool) {
	names := s.namesOf(f)
	exact := slices.IndexFunc(names, want.HasAttribute)
	if exact >= 0 {
		return names[exact], true
	}
	name, isDeclared := spelledAlike(names[0], want)
	belongsToAnother := f.ContainingMessage().Fields().ByName(protoreflect.Name(name)) != nil
	if !isDeclared || belongsToAnother {
		return names[0], false
	}
	return name, true
}

// spelledAlike finds the one attribute that differs from a name only in its case and separators.
func spelledAlike(name string, want cty.Type) (string, bool) {
	var alike []string
	for attribute := range want.AttributeTypes() {
		if spelling.Same(attribute, name) {
			alike = append(alike, attribute)
		}
	}
	if len(alike) != 1 {
		return name, false
	}
	return alike[0], true
}
