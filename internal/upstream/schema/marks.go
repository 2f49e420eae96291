package schema

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// IsMarked reports whether a field has one of upstream's boolean options, such as [contract.OptionManifestOnly].
func IsMarked(f protoreflect.FieldDescriptor, option protowire.Number) bool {
	return numberField(encoded(f.Options()), option) != 0
}

// DefaultOf returns the value that [Document.ApplyDefaults] gives a field, as it is written in the schema.
func DefaultOf(f protoreflect.FieldDescriptor) (string, bool) {
	return stringOption(f, contract.OptionDefault)
}

// NeedsValue reports whether a field's rules refuse a manifest that leaves it out.
func NeedsValue(f protoreflect.FieldDescriptor) bool {
	rules := rulesOf(f)
	// The other rules are not applied to a field that can be told to be unset.
	refusesEmpty := rules.GetString().GetMinLen() > 0 || rules.GetRepeated().GetMinItems() > 0
	return rules.GetRequired() || refusesEmpty && !f.HasPresence() && !rules.HasIgnore()
}
