package schema

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Field describes a field for people.
type Field struct {
	Name, Type string
	// Description is upstream's comment. A catalog bundle has them, and a binary does not.
	Description          string
	Required, Sensitive  bool
	Default, Recommended string
	// Values are an enum's.
	Values []string
	Rules  []string
	Fields []Field
}

// Explain describes the field at a dotted path, or the manifest for an empty
// one, with the fields below it to the given depth.
func (s *Schema) Explain(path string, depth int) (Field, error) {
	message := s.Target
	if path == "" {
		return Field{
			Name:        s.Kind(),
			Type:        "Object",
			Description: comment(message),
			Rules:       messageRules(message),
			Fields:      describeAll(message, depth, nil),
		}, nil
	}
	var f protoreflect.FieldDescriptor
	for key := range strings.SplitSeq(path, ".") {
		if message == nil {
			return Field{}, fault.Invalid("%s has no fields", f.JSONName())
		}
		var err error
		f, err = fieldNamed(message, key)
		if err != nil {
			return Field{}, fault.Invalid("%w", err)
		}
		message = elementOf(f).Message()
	}
	return describe(f, depth, nil), nil
}

func elementOf(f protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if f.IsMap() {
		return f.MapValue()
	}
	return f
}

func describeAll(m protoreflect.MessageDescriptor, depth int, above []protoreflect.FullName) (fields []Field) {
	if m == nil || depth == 0 || isWellKnown(m) || slices.Contains(above, m.FullName()) {
		return nil
	}
	for f := range fieldsOf(m) {
		fields = append(fields, describe(f, depth-1, append(above, m.FullName())))
	}
	return fields
}

func describe(f protoreflect.FieldDescriptor, depth int, above []protoreflect.FullName) Field {
	e := elementOf(f)
	rules := rulesOf(f)
	field := Field{
		Name:        f.JSONName(),
		Type:        e.Kind().String(),
		Description: comment(f),
		Required:    rules.GetRequired(),
		Sensitive:   isSensitive(f),
		Fields:      describeAll(e.Message(), depth, above),
	}
	field.Default, _ = stringOption(f, contract.OptionDefault)
	field.Recommended, _ = stringOption(f, contract.OptionRecommended)
	if e.Message() != nil {
		field.Type = string(e.Message().Name())
	} else if e.Enum() != nil {
		field.Values = enumNames(e.Enum())
	}
	if f.IsMap() {
		field.Type = "map[" + f.MapKey().Kind().String() + "]" + field.Type
	} else if f.IsList() {
		field.Type = "[]" + field.Type
	}
	field.Rules = slices.Concat(describeRules(rules, e.Enum()), messageRules(e.Message()))
	return field
}

// comment returns the comment above a declaration, without the space that follows each //.
func comment(d protoreflect.Descriptor) string {
	var lines []string
	for line := range strings.Lines(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments) {
		lines = append(lines, strings.TrimRight(strings.TrimPrefix(line, " "), " \r\n"))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
