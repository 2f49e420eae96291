package schema

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// ApplyDefaults completes the manifest exactly as upstream's CLI does, because
// any difference would show as a change on an existing stack. Lists and maps are
// not entered, and a field without presence counts as unset at zero. With
// createParents, a missing message is created if there is a default below it.
func (d *Document) ApplyDefaults(createParents bool) error {
	return applyDefaults(d.target(), createParents, nil)
}

func applyDefaults(m protoreflect.Message, createParents bool, above []protoreflect.FullName) error {
	above = append(above, m.Descriptor().FullName())
	for f := range fieldsOf(m.Descriptor()) {
		text, _ := stringOption(f, contract.OptionDefault)
		switch {
		case f.IsList() || f.IsMap():
		case f.Message() != nil:
			if m.Has(f) || createParents && hasDefaults(f.Message(), above) {
				if err := applyDefaults(m.Mutable(f).Message(), createParents, above); err != nil {
					return err
				}
			}
		case text != "" && !m.Has(f):
			value, err := defaultValue(f, text)
			if err != nil {
				return fault.Corrupt("the component's default %q for %s does not fit its type", text, f.FullName())
			}
			m.Set(f, value)
		}
	}
	return nil
}

// hasDefaults does not enter a message that contains itself, which could be created without end.
func hasDefaults(m protoreflect.MessageDescriptor, above []protoreflect.FullName) bool {
	if slices.Contains(above, m.FullName()) {
		return false
	}
	for f := range fieldsOf(m) {
		if f.IsList() || f.IsMap() {
			continue
		}
		if inner := f.Message(); inner != nil {
			if hasDefaults(inner, append(above, m.FullName())) {
				return true
			}
			continue
		}
		if _, ok := stringOption(f, contract.OptionDefault); ok {
			return true
		}
	}
	return false
}

func defaultValue(f protoreflect.FieldDescriptor, text string) (protoreflect.Value, error) {
	switch f.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		value, err := strconv.ParseBool(text)
		return protoreflect.ValueOfBool(value), err
	case protoreflect.EnumKind:
		if value := f.Enum().Values().ByName(protoreflect.Name(text)); value != nil {
			return protoreflect.ValueOfEnum(value.Number()), nil
		}
	}
	return number(f.Kind(), text)
}
