package variables

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// drop warns of a value that the module's type has no place for, unless it was never meant for the module.
// f is nil for what the schema does not describe.
func (s *shaper) drop(value cty.Value, f protoreflect.FieldDescriptor, at place) {
	if value.IsNull() || isForOthers(value, at) {
		return
	}
	if f != nil && (isSelector(f) || s.isWithheld(f) || isDefault(value, f)) {
		return
	}
	s.warn(at, "%s has no effect, since the module does not declare it")
}

// warnOfSelectors speaks whether or not the module declares the field: only upstream's platform obeys it.
func (s *shaper) warnOfSelectors(given map[string]cty.Value, m protoreflect.MessageDescriptor, at place) {
	for _, f := range fieldsOf(m) {
		value := valueOf(given, f)
		if isSelector(f) && !value.IsNull() && !isEmpty(value) {
			s.warn(at.attribute(f.JSONName(), string(f.Name())),
				"%s does not choose the cluster: the provider configuration does, or else the Kubernetes context")
		}
	}
}

// isForOthers reports whether a value is metadata that planton or upstream's platform reads.
func isForOthers(value cty.Value, at place) bool {
	name, isMetadata := strings.CutPrefix(at.manifest, "metadata.")
	isListed := slices.Contains(contract.IdentityMetadata, name) || slices.Contains(contract.PlatformMetadata, name)
	return isMetadata && isListed || isOnlySteering(value, at)
}

// isOnlySteering reports whether a value is the labels or annotations, and has nothing but steering keys.
func isOnlySteering(value cty.Value, at place) bool {
	if !holdsSteering(at) || !value.Type().IsObjectType() {
		return false
	}
	for key := range value.Type().AttributeTypes() {
		if !contract.IsSteering(key) {
			return false
		}
	}
	return true
}

func holdsSteering(at place) bool {
	return at.manifest == "metadata."+string(contract.Labels) || at.manifest == "metadata."+string(contract.Annotations)
}

// isDefault reports whether a value is only what the schema's defaults put there, which no edit would take away.
func isDefault(value cty.Value, f protoreflect.FieldDescriptor) bool {
	if isMessage(f) && value.Type().IsObjectType() {
		given := value.AsValueMap()
		isWritten := func(inner protoreflect.FieldDescriptor) bool {
			return !valueOf(given, inner).IsNull() && !isDefault(valueOf(given, inner), inner)
		}
		return len(given) > 0 && !slices.ContainsFunc(fieldsOf(f.Message()), isWritten)
	}
	text, hasDefault := schema.DefaultOf(f)
	if !hasDefault {
		return false
	}
	usual, err := convert.Convert(cty.StringVal(text), value.Type())
	return err == nil && usual.Equals(value).True()
}
