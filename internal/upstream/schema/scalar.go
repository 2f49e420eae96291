package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// scalar reads text as the field's type, so that a string stays as it was typed.
func scalar(f protoreflect.FieldDescriptor, n *yamldoc.Node, dialect yamldoc.Dialect) (protoreflect.Value, error) {
	text := n.Text
	switch f.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		if value, ok := dialect.Bool(text); ok {
			return protoreflect.ValueOfBool(value), nil
		}
		return protoreflect.Value{}, fmt.Errorf("expected true or false, found %.40q", text)
	case protoreflect.BytesKind:
		data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
		if err != nil {
			return protoreflect.Value{}, errors.New("expected base64")
		}
		return protoreflect.ValueOfBytes(data), nil
	case protoreflect.EnumKind:
		if value := f.Enum().Values().ByName(protoreflect.Name(text)); value != nil {
			return protoreflect.ValueOfEnum(value.Number()), nil
		}
		if number, err := strconv.ParseInt(text, 10, 32); err == nil {
			return protoreflect.ValueOfEnum(protoreflect.EnumNumber(number)), nil
		}
		names := enumNames(f.Enum())
		hint := spelling.Suggest(text, names)
		return protoreflect.Value{}, fmt.Errorf("%.40q is not one of %s%s", text, abridge(names), hint)
	}
	if plain, ok := yamldoc.Number(text); ok && !n.Quoted {
		text = plain
	}
	value, err := number(f.Kind(), withoutFraction(text))
	if err != nil {
		return protoreflect.Value{}, fmt.Errorf("expected a number that fits %s, found %.40q", f.Kind(), n.Text)
	}
	return value, nil
}

// withoutFraction rewrites a whole number such as 2.0 or 1e3, which JSON allows for an integer.
func withoutFraction(text string) string {
	const exactBelow = 1 << 53
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) >= exactBelow {
		return text
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}

func number(kind protoreflect.Kind, text string) (protoreflect.Value, error) {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := strconv.ParseInt(text, 10, 32)
		return protoreflect.ValueOfInt32(int32(n)), err
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, err := strconv.ParseInt(text, 10, 64)
		return protoreflect.ValueOfInt64(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := strconv.ParseUint(text, 10, 32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := strconv.ParseUint(text, 10, 64)
		return protoreflect.ValueOfUint64(n), err
	case protoreflect.FloatKind:
		n, err := strconv.ParseFloat(text, 32)
		return protoreflect.ValueOfFloat32(float32(n)), err
	case protoreflect.DoubleKind:
		n, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(n), err
	}
	return protoreflect.Value{}, fmt.Errorf("%s is not a kind of number", kind)
}

func abridge(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
