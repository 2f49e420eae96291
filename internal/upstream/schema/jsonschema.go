package schema

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// jsonSchema is the part of JSON Schema that a protobuf message needs.
type jsonSchema struct {
	Dialect    string                 `json:"$schema,omitempty"`
	Ref        string                 `json:"$ref,omitempty"`
	Title      string                 `json:"title,omitempty"`
	Doc        string                 `json:"description,omitempty"`
	Type       []string               `json:"type,omitempty"`
	Enum       []string               `json:"enum,omitempty"`
	Default    json.RawMessage        `json:"default,omitempty"`
	Items      *jsonSchema            `json:"items,omitempty"`
	Properties map[string]*jsonSchema `json:"properties,omitempty"`
	// Aliases accept snake_case without offering it for completion.
	Aliases     map[string]*jsonSchema `json:"patternProperties,omitempty"`
	Additional  json.RawMessage        `json:"additionalProperties,omitempty"`
	Required    []string               `json:"required,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Definitions map[string]*jsonSchema `json:"$defs,omitempty"`
}

// JSONSchema describes the manifest for editors: names, types, enums, defaults
// and required fields. Other rules appear as descriptions; Validate checks them.
func (s *Schema) JSONSchema() ([]byte, error) {
	definitions := map[string]*jsonSchema{}
	root := messageSchema(s.Target, definitions)
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = s.Kind()
	root.Definitions = definitions
	// Nothing enforces the other rules at the root.
	root.Required = []string{"kind"}
	root.AllOf = nil
	return json.MarshalIndent(root, "", "  ")
}

func messageSchema(m protoreflect.MessageDescriptor, definitions map[string]*jsonSchema) *jsonSchema {
	object := &jsonSchema{
		Type:       []string{"object"},
		Properties: map[string]*jsonSchema{},
		Aliases:    map[string]*jsonSchema{},
		Additional: json.RawMessage("false"),
	}
	for f := range fieldsOf(m) {
		property := elementSchema(elementOf(f), definitions)
		described := describe(f, 0, nil)
		if f.IsMap() {
			values, _ := json.Marshal(property) // plain data always encodes
			property = &jsonSchema{Type: []string{"object"}, Additional: values}
		} else if f.IsList() {
			property = &jsonSchema{Type: []string{"array"}, Items: property}
		} else if described.Default != "" {
			isText := f.Kind() == protoreflect.StringKind || f.Enum() != nil
			value := &yamldoc.Node{Kind: yamldoc.Scalar, Text: described.Default, Quoted: isText}
			property.Default = value.AppendJSON(nil, yamldoc.YAML12)
		}
		property.Doc = strings.TrimSpace(described.Description + "\n" + strings.Join(described.Rules, "\n"))
		object.Properties[f.JSONName()] = property
		snake := string(f.Name())
		if snake != f.JSONName() {
			object.Aliases["^"+snake+"$"] = property
		}
		switch {
		case !described.Required || described.Default != "":
		case snake == f.JSONName():
			object.Required = append(object.Required, snake)
		default:
			spellings := []*jsonSchema{{Required: []string{f.JSONName()}}, {Required: []string{snake}}}
			object.AllOf = append(object.AllOf, &jsonSchema{AnyOf: spellings})
		}
	}
	return object
}

func elementSchema(f protoreflect.FieldDescriptor, definitions map[string]*jsonSchema) *jsonSchema {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		name := string(f.Message().FullName())
		if isWellKnown(f.Message()) {
			return &jsonSchema{Title: name}
		}
		if definitions[name] == nil {
			definitions[name] = &jsonSchema{} // a message may contain itself
			definitions[name] = messageSchema(f.Message(), definitions)
		}
		return &jsonSchema{Ref: "#/$defs/" + name}
	case protoreflect.EnumKind:
		return &jsonSchema{Enum: enumNames(f.Enum())}
	case protoreflect.StringKind, protoreflect.BytesKind:
		return &jsonSchema{Type: []string{"string"}}
	case protoreflect.BoolKind:
		return &jsonSchema{Type: []string{"boolean"}}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return &jsonSchema{Type: []string{"number"}}
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Sint32Kind,
		protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return &jsonSchema{Type: []string{"integer"}}
	}
	return &jsonSchema{Type: []string{"integer", "string"}} // protobuf's JSON writes 64 bits as a string
}
