// Package input describes a kind's manifest to someone who is about to write one:
// each field as it is written, and a manifest to start from.
package input

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// These bound the table. Kubernetes' own types nest almost without end.
const (
	maxFields = 1500
	maxDepth  = 12
)

// Field is a row of the table.
type Field struct {
	// Parent and Name make up its path. In that, [] stands for each item of a list, and <key> for each key of a map.
	Parent, Name string
	// Depth is zero for a field of the spec itself.
	Depth               int
	Type                string
	Required, Sensitive bool
	// Default is what a deploy fills in, and Recommended only advice.
	Default, Recommended string
	Values, Rules        []string
	Description          string
}

// Table is the fields of a spec, each followed by its own.
type Table struct {
	Fields []Field
	// Rules tie the spec's own fields together.
	Rules []string
	// Cut is set if the deepest levels were left out, to keep the table within bounds.
	Cut bool
}

// Describe returns the table of a kind.
func Describe(s *schema.Schema) Table {
	spec := specOf(s)
	if spec == nil {
		return Table{}
	}
	validator, _ := protovalidate.New() // it fails only for its options
	w := walk{schema: s, depth: maxDepth, validator: validator}
	for w.depth > 1 && count(spec, w.depth, nil) > maxFields {
		w.depth--
	}
	described, _ := s.Explain("spec", 0) // it is there
	w.table.Rules = described.Rules
	w.message(spec, place{shown: "spec.", dotted: "spec."})
	return w.table
}

func specOf(s *schema.Schema) protoreflect.MessageDescriptor {
	f := s.Target.Fields().ByName("spec")
	if f == nil {
		return nil
	}
	return f.Message()
}

// count returns how many rows a message has down to a depth. It stops once they are too many.
func count(m protoreflect.MessageDescriptor, depth int, above []protoreflect.FullName) int {
	if depth == 0 {
		return 0
	}
	above = append(above, m.FullName())
	rows := 0
	for f := range fieldsOf(m) {
		rows++
		if inner := opened(f, above); inner != nil && rows <= maxFields {
			rows += count(inner, depth-1, above)
		}
	}
	return rows
}

type walk struct {
	schema    *schema.Schema
	depth     int
	table     Table
	validator protovalidate.Validator
}

// place is where a message stands in the manifest.
type place struct {
	// shown is its path as people read it, and dotted as [schema.Schema.Explain] does. Both end in a dot.
	shown, dotted string
	above         []protoreflect.FullName
	// repeated is set inside a list or a map, where no default is applied.
	repeated bool
}

func (w *walk) message(m protoreflect.MessageDescriptor, at place) {
	above := append(slices.Clip(at.above), m.FullName())
	refused := w.refusedEmpty(m)
	for f := range fieldsOf(m) {
		row := w.row(f, at)
		row.Required = row.Default == "" && (schema.NeedsValue(f) || refused[f.Number()])
		w.table.Fields = append(w.table.Fields, row)
		inner := opened(f, above)
		if inner == nil {
			continue
		}
		if len(above) == w.depth {
			w.table.Cut = true
			continue
		}
		w.message(inner, place{
			shown:    at.shown + row.Name + ".",
			dotted:   at.dotted + f.JSONName() + ".",
			above:    above,
			repeated: at.repeated || f.IsList() || f.IsMap(),
		})
	}
}

// refusedEmpty returns the fields whose rules refuse them when they are left out, as a pattern may.
func (w *walk) refusedEmpty(m protoreflect.MessageDescriptor) map[protoreflect.FieldNumber]bool {
	failed, ok := errors.AsType[*protovalidate.ValidationError](w.validator.Validate(dynamicpb.NewMessage(m)))
	if !ok {
		return nil
	}
	refused := map[protoreflect.FieldNumber]bool{}
	for _, violation := range failed.Violations {
		if path := violation.Proto.GetField().GetElements(); len(path) == 1 {
			refused[protoreflect.FieldNumber(path[0].GetFieldNumber())] = true
		}
	}
	return refused
}

func (w *walk) row(f protoreflect.FieldDescriptor, at place) Field {
	described, _ := w.schema.Explain(at.dotted+f.JSONName(), 0) // the path came from the schema
	row := Field{
		Parent:      at.shown,
		Name:        f.JSONName(),
		Depth:       len(at.above),
		Type:        typeOf(elementOf(f)),
		Sensitive:   described.Sensitive,
		Default:     described.Default,
		Recommended: described.Recommended,
		Values:      slices.DeleteFunc(allowedValues(f), isUnspecified),
		Rules:       described.Rules,
		Description: described.Description,
	}
	if len(row.Values) > 0 && len(elementRulesOf(f).GetEnum().GetIn()) > 0 {
		row.Rules = slices.DeleteFunc(row.Rules, listsValues)
	}
	if at.repeated && row.Default != "" {
		row.Rules = append(row.Rules, "its default, "+row.Default+", is not applied inside a list or a map")
		row.Default = ""
	}
	switch {
	case f.IsList():
		row.Name += "[]"
		row.Type = "list of " + row.Type
	case f.IsMap():
		row.Name += ".<key>"
		row.Type = "map from " + typeOf(f.MapKey()) + " to " + row.Type
	}
	return row
}

// allowedValues returns those of a field's enum that its rules leave, and none if it is no enum.
func allowedValues(f protoreflect.FieldDescriptor) (names []string) {
	enum := elementOf(f).Enum()
	if enum == nil {
		return nil
	}
	rules := elementRulesOf(f).GetEnum()
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		number := int32(value.Number())
		isListed := len(rules.GetIn()) == 0 || slices.Contains(rules.GetIn(), number)
		if isListed && !slices.Contains(rules.GetNotIn(), number) {
			names = append(names, string(value.Name()))
		}
	}
	return names
}

// listsValues reports whether a rule of an enum says only what [Field.Values] does.
func listsValues(rule string) bool {
	rule = strings.TrimPrefix(rule, "each item: ")
	rule = strings.TrimPrefix(rule, "each value: ")
	return strings.HasPrefix(rule, "must be one of ")
}

func isUnspecified(value string) bool {
	return strings.HasSuffix(strings.ToLower(value), "unspecified")
}

// opened returns the message whose fields are listed below a field, or nil.
func opened(f protoreflect.FieldDescriptor, above []protoreflect.FullName) protoreflect.MessageDescriptor {
	m := elementOf(f).Message()
	if m == nil || isWellKnown(m) || m.Name() == contract.Reference || slices.Contains(above, m.FullName()) {
		return nil
	}
	return m
}

func fieldsOf(m protoreflect.MessageDescriptor) iter.Seq[protoreflect.FieldDescriptor] {
	return func(yield func(protoreflect.FieldDescriptor) bool) {
		for i := range m.Fields().Len() {
			if !yield(m.Fields().Get(i)) {
				return
			}
		}
	}
}

func elementOf(f protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if f.IsMap() {
		return f.MapValue()
	}
	return f
}

func isWellKnown(m protoreflect.MessageDescriptor) bool {
	return m.ParentFile().Package() == "google.protobuf"
}

// wellKnownTypes are the messages that are written as something else.
var wellKnownTypes = map[protoreflect.Name]string{
	"Struct":    "any mapping",
	"ListValue": "any list",
	"Value":     "anything",
	"Duration":  "duration, such as 30s",
	"Timestamp": "time, such as 2030-01-31T12:00:00Z",
	"FieldMask": "string",
}

// typeOf names the type of one value as YAML has it.
func typeOf(f protoreflect.FieldDescriptor) string {
	switch f.Kind() {
	case protoreflect.StringKind, protoreflect.EnumKind:
		return "string"
	case protoreflect.BoolKind:
		return "boolean"
	case protoreflect.BytesKind:
		return "base64"
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return "number"
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return typeOfMessage(f.Message())
	}
	return "integer"
}

func typeOfMessage(m protoreflect.MessageDescriptor) string {
	switch {
	case m.Name() == contract.Reference: // it has the same fields everywhere, and a value for every kind
		var names []string
		for f := range fieldsOf(m) {
			names = append(names, f.JSONName())
		}
		return "reference {" + strings.Join(names, ", ") + "}"
	case !isWellKnown(m):
		return "object"
	case wellKnownTypes[m.Name()] != "":
		return wellKnownTypes[m.Name()]
	case isWrapper(m):
		return typeOf(m.Fields().Get(0))
	}
	return "object"
}

// isWrapper reports whether a well-known message is written as its one value.
func isWrapper(m protoreflect.MessageDescriptor) bool {
	return m.Fields().Len() == 1 && m.Fields().Get(0).Name() == "value"
}
