package schema

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// secretsIn returns the values that n, read as a message, gives to sensitive fields.
func secretsIn(n *yamldoc.Node, m protoreflect.MessageDescriptor) (secrets []*yamldoc.Node) {
	if m == nil || isWellKnown(m) {
		return nil
	}
	for _, entry := range n.Fields {
		f := findField(m, entry.Key)
		switch {
		case f == nil:
		case isSensitive(f):
			secrets = append(secrets, scalarsIn(entry.Value)...)
		case f.IsList() || f.IsMap():
			for _, element := range entry.Value.Children() {
				secrets = append(secrets, secretsIn(element, elementOf(f).Message())...)
			}
		default:
			secrets = append(secrets, secretsIn(entry.Value, f.Message())...)
		}
	}
	return secrets
}

// scalarsIn leaves out a reference, which only says where the secret is.
func scalarsIn(n *yamldoc.Node) (scalars []*yamldoc.Node) {
	if n.Kind == yamldoc.Scalar && n.Text != "" {
		return []*yamldoc.Node{n}
	}
	for _, item := range n.Items {
		scalars = append(scalars, scalarsIn(item)...)
	}
	for _, entry := range n.Fields {
		if spelling.Fold(entry.Key) != "valuefrom" || entry.Value.Kind != yamldoc.Map {
			scalars = append(scalars, scalarsIn(entry.Value)...)
		}
	}
	return scalars
}

// Secrets returns the values that the input gives to sensitive fields.
func (d *Document) Secrets() (values []string) {
	for _, n := range d.secrets {
		values = append(values, n.Text)
	}
	return values
}

// SensitiveOutputs are the names of the outputs that a kind marks as sensitive, in whole or in part.
type SensitiveOutputs []string

// SensitiveOutputs reads the message at status.outputs.
func (s *Schema) SensitiveOutputs() (names SensitiveOutputs) {
	outputs := s.outputs()
	if outputs == nil {
		return nil
	}
	for f := range fieldsOf(outputs) {
		if holdsSensitive(f, nil) {
			names = append(names, spelling.Fold(string(f.Name())))
		}
	}
	return names
}

func holdsSensitive(f protoreflect.FieldDescriptor, above []protoreflect.FullName) bool {
	m := elementOf(f).Message()
	if isSensitive(f) || m == nil || slices.Contains(above, m.FullName()) {
		return isSensitive(f)
	}
	for inner := range fieldsOf(m) {
		if holdsSensitive(inner, append(above, m.FullName())) {
			return true
		}
	}
	return false
}

// Has reports whether a stack's output is one of them. A program may export the parts of one under dotted names.
func (names SensitiveOutputs) Has(output string) bool {
	top, _, _ := strings.Cut(output, ".")
	return slices.Contains(names, spelling.Fold(top))
}
