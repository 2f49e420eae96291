package schema

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// IsMarked reports whether a field has one of upstream's boolean options, such as [contract.OptionManifestOnly].
func IsMarked(f protoreflect.FieldDescriptor, option protowire.Number) bool {
	value, _ := protowire.ConsumeVarint(lastField(encoded(f.Options()), option, protowire.VarintType))
	return value != 0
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

// IsProjection reports whether the kind's spec is that of a Kubernetes custom resource,
// which its module passes on as it is.
func (s *Schema) IsProjection() bool {
	for file := range s.files.RangeFiles {
		for i := range file.Enums().Len() {
			value := file.Enums().Get(i).Values().ByName(s.Target.Name())
			if value == nil {
				continue
			}
			meta, _ := bytesField(encoded(value.Options()), contract.OptionKindMeta)
			_, isProjection := bytesField(meta, contract.KindMetaProjection)
			if isProjection {
				return true
			}
		}
	}
	return false
}
