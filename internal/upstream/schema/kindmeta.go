package schema

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// kinds returns the enum that lists every kind of the release, or nil. Its numbers differ between releases.
func (s *Schema) kinds() protoreflect.EnumDescriptor {
	return s.findEnum(func(e protoreflect.EnumDescriptor) bool {
		return strings.HasSuffix(string(e.Name()), contract.KindEnumSuffix) && e.Values().ByName(s.Target.Name()) != nil
	})
}

// findEnum looks at the top of every file. It returns nil if no enum matches.
func (s *Schema) findEnum(matches func(protoreflect.EnumDescriptor) bool) protoreflect.EnumDescriptor {
	for file := range s.files.RangeFiles {
		for i := range file.Enums().Len() {
			if enum := file.Enums().Get(i); matches(enum) {
				return enum
			}
		}
	}
	return nil
}

// kindNamed is empty for zero, which is no kind.
func (s *Schema) kindNamed(number uint64) string {
	if number == 0 || s.kinds() == nil {
		return ""
	}
	value := s.kinds().Values().ByNumber(protoreflect.EnumNumber(number))
	if value == nil {
		return ""
	}
	return string(value.Name())
}

// metaOf returns what the enum of kinds says of one, encoded.
func (s *Schema) metaOf(kind string) []byte {
	if s.kinds() == nil {
		return nil
	}
	value := s.kinds().Values().ByName(protoreflect.Name(kind))
	if value == nil {
		return nil
	}
	meta, _ := bytesField(encoded(value.Options()), contract.OptionKindMeta)
	return meta
}

// IsProjection reports whether the kind's spec is that of a Kubernetes custom resource,
// which its module passes on as it is.
func (s *Schema) IsProjection() bool {
	_, isProjection := bytesField(s.metaOf(s.Kind()), contract.KindMetaProjection)
	return isProjection
}

// PublishesConnection reports whether the kind is a cluster that workloads can name.
func (s *Schema) PublishesConnection() bool {
	return numberField(s.metaOf(s.Kind()), contract.KindMetaPublishesConnection) != 0
}

// Operators returns the kind's prerequisites that admit or reconcile it, and that no field can refer to.
// A release from before service groups does not tell those from its other prerequisites, and so gives them all.
func (s *Schema) Operators() (kinds []string) {
	groups := s.findEnum(func(e protoreflect.EnumDescriptor) bool {
		return e.Values().ByName(contract.OperatorsGroup) != nil
	})
	for _, number := range numbersField(s.metaOf(s.Kind()), contract.KindMetaPrerequisites) {
		kind := s.kindNamed(number)
		group := protoreflect.EnumNumber(numberField(s.metaOf(kind), contract.KindMetaServiceGroup))
		if groups == nil || group == groups.Values().ByName(contract.OperatorsGroup).Number() {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
