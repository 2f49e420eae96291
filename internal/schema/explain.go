package schema

import (
	"cmp"
	"slices"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/fault"
)

// Field describes a field for people. Binaries keep no comments, so there is no prose.
type Field struct {
	Name, Type           string
	Required             bool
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
		return Field{Name: s.Kind(), Type: "Object", Rules: messageRules(message), Fields: describeAll(message, depth, nil)}, nil
	}
	var f protoreflect.FieldDescriptor
	for key := range strings.SplitSeq(path, ".") {
		if message == nil {
			return Field{}, fault.Invalid("%s has no fields", f.JSONName())
		}
		var err error
		if f, err = fieldNamed(message, key); err != nil {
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
	e, rules := elementOf(f), rulesOf(f)
	field := Field{Name: f.JSONName(), Type: e.Kind().String(), Required: rules.GetRequired(), Fields: describeAll(e.Message(), depth, above)}
	field.Default, _ = stringOption(f, optionDefault)
	field.Recommended, _ = stringOption(f, optionRecommended)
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
	if rules != nil {
		plain := proto.CloneOf(rules)
		plain.Required, plain.Cel = nil, nil
		if text, err := canonical(plain.ProtoReflect()); err == nil && len(text) > len("{}") {
			field.Rules = append(field.Rules, string(text))
		}
	}
	field.Rules = slices.Concat(field.Rules, celRules(rules.GetCel()), messageRules(e.Message()))
	return field
}

func rulesOf(f protoreflect.FieldDescriptor) *validate.FieldRules {
	rules, _ := proto.GetExtension(f.Options(), validate.E_Field).(*validate.FieldRules)
	return rules
}

func messageRules(m protoreflect.MessageDescriptor) []string {
	if m == nil {
		return nil
	}
	rules, _ := proto.GetExtension(m.Options(), validate.E_Message).(*validate.MessageRules)
	return celRules(rules.GetCel())
}

func celRules(rules []*validate.Rule) (texts []string) {
	for _, rule := range rules {
		texts = append(texts, cmp.Or(rule.GetMessage(), rule.GetExpression()))
	}
	return texts
}
