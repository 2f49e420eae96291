package variables

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Declare returns a variables.tf that takes a kind's manifests. As in upstream's, a reference is a string,
// and an attribute that the schema does not require is optional, with its zero value as its default.
func Declare(s *schema.Schema) []byte {
	var blocks []string
	for _, f := range fieldsOf(s.Target) {
		name := string(f.Name())
		if isEnvelope(name) {
			continue
		}
		description, declared := s.Kind()+" "+name, declareField(f, nil)
		switch name {
		case "metadata":
			description = "Cloud resource metadata"
		case "spec":
			description = s.Kind() + " specification"
			if s.IsProjection() {
				// An object's type would add a null for all that is unset, and the cluster would be sent those.
				declared = anyType
			}
		}
		const format = "variable %q {\n  description = %q\n  type = %s\n}\n"
		blocks = append(blocks, fmt.Sprintf(format, name, description, indented(declared.text)))
	}
	return []byte(strings.Join(blocks, "\n"))
}

// declaration is a type as HCL writes it.
type declaration struct {
	text string
	// zero is its default when it is optional. Empty means null.
	zero string
	// isLoose is true if it is or holds any. A list or map of it would make all its elements take one type.
	isLoose bool
}

var (
	anyType    = declaration{text: "any", isLoose: true}
	stringType = declaration{text: "string", zero: `""`}
)

// declareField takes the messages that f is inside, to end a recursion.
func declareField(f protoreflect.FieldDescriptor, above []protoreflect.FullName) declaration {
	switch {
	case f.IsMap() && wrappedList(f) != nil:
		return collectionOf("map", "{}", declareField(wrappedList(f), append(above, f.MapValue().Message().FullName())))
	case f.IsMap():
		return collectionOf("map", "{}", declareSingle(f.MapValue(), above))
	case f.IsList():
		return collectionOf("list", "[]", declareSingle(f, above))
	case schema.IsMarked(f, contract.OptionIntOrString):
		return anyType
	}
	return declareSingle(f, above)
}

func collectionOf(kind, zero string, element declaration) declaration {
	if element.isLoose {
		return declaration{text: anyType.text, zero: zero, isLoose: true}
	}
	return declaration{text: kind + "(" + element.text + ")", zero: zero}
}

func declareSingle(f protoreflect.FieldDescriptor, above []protoreflect.FullName) declaration {
	switch f.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.EnumKind:
		return stringType
	case protoreflect.BoolKind:
		return declaration{text: "bool", zero: "false"}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return declareMessage(f.Message(), above)
	}
	return declaration{text: "number", zero: "0"}
}

func declareMessage(m protoreflect.MessageDescriptor, above []protoreflect.FullName) declaration {
	switch {
	case m.Name() == contract.ValueOrReference:
		return stringType
	case isWellKnown(m) || slices.Contains(above, m.FullName()):
		return anyType
	}
	isMetadata := len(above) == 0 && strings.HasSuffix(string(m.Name()), "Metadata")
	var object declaration
	var lines string
	for _, f := range fieldsOf(m) {
		name := string(f.Name())
		if !reachesModules(f) || isMetadata && slices.Contains(contract.PlatformMetadata, name) {
			continue
		}
		attribute := declareField(f, append(above, m.FullName()))
		object.isLoose = object.isLoose || attribute.isLoose
		switch {
		case schema.NeedsValue(f) || isMetadata && name == "name":
		case attribute.zero == "":
			attribute.text = "optional(" + attribute.text + ")"
		default:
			attribute.text = "optional(" + attribute.text + ", " + attribute.zero + ")"
		}
		lines += "\n" + name + " = " + attribute.text
	}
	object.text = "object({})"
	if lines != "" {
		object.text = "object({" + indented(lines) + "\n})"
	}
	return object
}

func reachesModules(f protoreflect.FieldDescriptor) bool {
	isReference := f.Message() != nil && f.Message().Name() == contract.Reference
	return !isReference && !isSelector(f) && !schema.IsMarked(f, contract.OptionManifestOnly)
}

// indented moves all lines but the first to the right.
func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n"+indentStep) }
