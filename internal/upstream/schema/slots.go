package schema

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Slot is a value in a manifest.
type Slot struct {
	Node *yamldoc.Node
	// Path is as a [Document] words it.
	Path string
	// IsSensitive says that its field is, or one above it.
	IsSensitive bool

	// field declares it, or the list or map that it is in. list is that list.
	field protoreflect.FieldDescriptor
	list  *yamldoc.Node
}

// slotsIn returns the values below a message, at any depth, in the order in which they are written.
// It passes over whatever does not fit the schema, which a [Document] reports.
func slotsIn(parent Slot, m protoreflect.MessageDescriptor) (slots []Slot) {
	if m == nil || isWellKnown(m) {
		return nil
	}
	for _, entry := range parent.Node.Fields {
		f := findField(m, entry.Key)
		if f == nil {
			continue
		}
		whole := Slot{
			Node: entry.Value, Path: yamldoc.Join(parent.Path, f.JSONName()),
			field: f, IsSensitive: parent.IsSensitive || isSensitive(f),
		}
		for _, slot := range whole.elements() {
			slots = append(slots, slot)
			slots = append(slots, slotsIn(slot, elementOf(f).Message())...)
		}
	}
	return slots
}

// elements returns the values of a list or a map, and any other field itself.
func (s Slot) elements() (slots []Slot) {
	element := s
	switch {
	case s.field.IsList():
		element.list = s.Node
		for i, item := range s.Node.Items {
			element.Node = item
			element.Path = fmt.Sprintf("%s[%d]", s.Path, i)
			slots = append(slots, element)
		}
	case s.field.IsMap():
		for _, entry := range s.Node.Fields {
			element.Node = entry.Value
			element.Path = fmt.Sprintf("%s[%q]", s.Path, entry.Key)
			slots = append(slots, element)
		}
	default:
		slots = append(slots, s)
	}
	return slots
}

// specSlots returns those of a manifest's spec.
func (s *Schema) specSlots(manifest *yamldoc.Node) []Slot {
	spec := s.Target.Fields().ByName("spec")
	if spec == nil {
		return nil
	}
	return slotsIn(Slot{Node: manifest.Get("spec"), Path: "spec"}, spec.Message())
}

// MappingsForText returns the places in an input's spec and provider configuration where the schema wants text, and
// a mapping is written. No valid input has any, so they are free to mean something else.
func (s *Schema) MappingsForText(input *yamldoc.Node) []Slot {
	slots := s.specSlots(input.Get("target"))
	for _, entry := range input.Fields {
		f := findField(s.Input, entry.Key)
		if f != nil && f.Name() != "target" {
			slots = append(slots, slotsIn(Slot{Node: entry.Value, Path: f.JSONName()}, f.Message())...)
		}
	}
	return slices.DeleteFunc(slots, func(slot Slot) bool {
		return slot.Node.Kind != yamldoc.Map || elementOf(slot.field).Kind() != protoreflect.StringKind
	})
}
