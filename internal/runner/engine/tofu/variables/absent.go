package variables

import (
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// absent returns what a required attribute gets when the manifest leaves its field out: the field's zero value,
// or null if the schema tells unset from zero. A message is never made up of zeros, since modules take its
// presence as a switch.
func (s *shaper) absent(f protoreflect.FieldDescriptor, want cty.Type, at place) cty.Value {
	if schema.NeedsValue(f) {
		// Only a run that skips the rules comes here. An empty namespace or region would mean the ambient one.
		return s.reject(at, "is not set, and both the kind and the module require it")
	}
	use := s.uses[at.module]
	zero := zeroOf(f, want)
	_, misfit := convert.Convert(zero, want)
	if misfit != nil || meansUnsetByNull(f, zero, use) {
		zero = null
	}
	if zero.IsNull() && use.Entered {
		return s.reject(at, "is not set, and the module cannot do without it")
	}
	isTested := use.AgainstEmpty || use.AgainstNull
	if at.module == "metadata.id" && use.Read && !isTested {
		s.warn(at, "%s is not set, so the module gets an empty one, which it may use in a name: set it")
	}
	return zero
}

// meansUnsetByNull chooses between zero and null, so that a test such as x != null or x != "" comes out as "not set".
func meansUnsetByNull(f protoreflect.FieldDescriptor, zero cty.Value, use tfmodule.Use) bool {
	saysNothing := zero.RawEquals(cty.StringVal("")) || isEmpty(zero)
	switch {
	case !saysNothing:
		// The manifest may have said false or 0 in so many words, and null would bring in the module's default.
	case use.AgainstEmpty:
		return false
	case use.AgainstNull:
		return true
	}
	return f.HasPresence()
}

func zeroOf(f protoreflect.FieldDescriptor, want cty.Type) cty.Value {
	switch {
	case f.IsMap():
		return cty.EmptyObjectVal
	case f.IsList():
		return cty.EmptyTupleVal
	}
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if f.Message().Name() == contract.ValueOrReference {
			return cty.StringVal("")
		}
		return null
	case protoreflect.StringKind, protoreflect.BytesKind:
		return cty.StringVal("")
	case protoreflect.BoolKind:
		return cty.False
	case protoreflect.EnumKind:
		if want == cty.Number {
			return cty.Zero
		}
		name := string(f.Enum().Values().Get(0).Name())
		if strings.HasSuffix(strings.ToLower(name), "unspecified") {
			// Modules test for this by "", which is the default that upstream declares for an enum.
			return cty.StringVal("")
		}
		return cty.StringVal(name)
	}
	return cty.Zero
}
