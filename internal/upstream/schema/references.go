package schema

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Reference is a valueFrom, completed by the options of its field.
type Reference struct {
	// Position is that of the valueFrom, and Path that of the field that it gives a value.
	yamldoc.Position
	Path string

	// Kind, Env and Name say whose value is meant. Any may be empty.
	Kind, Env, Name string
	// FieldPath is empty if nothing names one. The field's options then offer no Paths for the kind, or several.
	FieldPath string
	Paths     []string

	// IsSensitive says that the field is. InList says that the reference is an item of a list.
	IsSensitive, InList bool

	slot Slot
	key  string
}

// Mention is a plain value in a field that could have referred to a kind, and so may be the name of such a resource.
type Mention struct {
	yamldoc.Position
	Path, Kind, Name string
}

// Links returns what a manifest's spec says of other resources.
func (s *Schema) Links(manifest *yamldoc.Node) (references []Reference, mentions []Mention) {
	for _, slot := range s.specSlots(manifest) {
		valueFrom := referenceField(elementOf(slot.field).Message())
		if valueFrom == nil {
			continue
		}
		for _, entry := range slot.Node.Fields {
			if findField(valueFrom.ContainingMessage(), entry.Key) == valueFrom && entry.Value.Kind == yamldoc.Map {
				references = append(references, s.reference(slot, entry))
			}
		}
		if mention, ok := s.mention(slot); ok {
			mentions = append(mentions, mention)
		}
	}
	return references, mentions
}

// referenceField returns the valueFrom of a message that has it beside a value, and otherwise nil.
func referenceField(m protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	if m == nil || m.Fields().ByName("value") == nil {
		return nil
	}
	f := m.Fields().ByName("value_from")
	if f == nil || f.Message() == nil || f.Message().Fields().ByName("field_path") == nil {
		return nil
	}
	return f
}

func (s *Schema) reference(slot Slot, entry yamldoc.Field) Reference {
	written := entry.Value
	r := Reference{
		Position:    entry.Position,
		Path:        slot.Path,
		Kind:        cmp.Or(written.Get("kind").Text, s.defaultKind(slot.field)),
		Env:         written.Get("env").Text,
		Name:        written.Get("name").Text,
		FieldPath:   cmp.Or(written.Get("fieldPath").Text, written.Get("field_path").Text),
		IsSensitive: slot.IsSensitive,
		InList:      slot.list != nil,
		slot:        slot,
		key:         entry.Key,
	}
	r.Paths = s.pathsFor(slot.field, r.Kind)
	if r.FieldPath == "" && len(r.Paths) == 1 {
		r.FieldPath = r.Paths[0]
	}
	return r
}

func (s *Schema) defaultKind(f protoreflect.FieldDescriptor) string {
	return s.kindNamed(numberField(encoded(f.Options()), contract.OptionDefaultKind))
}

// pathsFor returns the fields of a kind that a field's options offer.
func (s *Schema) pathsFor(f protoreflect.FieldDescriptor, kind string) (paths []string) {
	offer := func(offered, path string) {
		if path != "" && spelling.Same(offered, kind) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	path, _ := stringOption(f, contract.OptionDefaultPath)
	offer(s.defaultKind(f), path)
	for _, option := range allFields(encoded(f.Options()), contract.OptionCandidate, protowire.BytesType) {
		candidate, _ := protowire.ConsumeBytes(option)
		path, _ := bytesField(candidate, contract.CandidatePath)
		offer(s.kindNamed(numberField(candidate, contract.CandidateKind)), string(path))
	}
	return paths
}

// mention counts a namespace only where the resource is placed in it, as upstream does.
func (s *Schema) mention(slot Slot) (Mention, bool) {
	value, kind := slot.Node.Get("value"), s.defaultKind(slot.field)
	isPlacement := slot.Path == "spec."+slot.field.JSONName() && !IsMarked(slot.field, contract.OptionContainmentExempt)
	if value.Text == "" || kind == "" || kind == contract.NamespaceKind && !isPlacement {
		return Mention{}, false
	}
	return Mention{Position: value.Position, Path: slot.Path, Kind: kind, Name: value.Text}, true
}

// Value is what a reference stands for.
type Value struct {
	Text   string
	Secret bool
}

// Fill puts a value in the reference's place, in the manifest that it was found in. One in a list may take several.
func (r Reference) Fill(values []Value) {
	isReplaced := func(f yamldoc.Field) bool { return f.Key == r.key || f.Key == "value" }
	others := slices.DeleteFunc(r.slot.Node.Fields, isReplaced)
	var filled []*yamldoc.Node
	for _, value := range values {
		text := &yamldoc.Node{Position: r.Position, Kind: yamldoc.Scalar, Text: value.Text, Secret: value.Secret}
		fields := append(slices.Clone(others), yamldoc.Field{Position: r.Position, Key: "value", Value: text})
		filled = append(filled, &yamldoc.Node{Position: r.Position, Kind: yamldoc.Map, Fields: fields})
	}
	if !r.InList {
		*r.slot.Node = *filled[0]
		return
	}
	i := slices.Index(r.slot.list.Items, r.slot.Node)
	r.slot.list.Items = slices.Replace(r.slot.list.Items, i, i+1, filled...)
}

// DropKind removes the kind from a reference that stays in the manifest. It may be of a later release than the schema.
func (r Reference) DropKind() {
	written := r.slot.Node.Get(r.key)
	written.Fields = slices.DeleteFunc(written.Fields, func(f yamldoc.Field) bool { return f.Key == "kind" })
}
