package dryrun

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// How Pulumi's protocol marks what is more than plain data.
const (
	signatureKey    = "4dabf18193072939515e22adb298388d"
	secretSignature = "1b47061264138c4ac30d75fd1eb44270"
	unknownValue    = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
)

// fields are a resource's inputs.
type fields map[string]*structpb.Value

// plainFields returns a copy with secrets unwrapped, and [survey.Unknown] for whatever is not known.
func plainFields(object *structpb.Struct) fields {
	copied := fields{}
	for name, value := range object.GetFields() {
		copied[name] = plain(value)
	}
	return copied
}

func plain(value *structpb.Value) *structpb.Value {
	if value.GetStringValue() == unknownValue {
		return structpb.NewStringValue(survey.Unknown)
	}
	if list := value.GetListValue(); list != nil {
		copied := &structpb.ListValue{}
		for _, item := range list.GetValues() {
			copied.Values = append(copied.Values, plain(item))
		}
		return structpb.NewListValue(copied)
	}
	object := value.GetStructValue()
	switch {
	case object == nil:
		return value
	case object.GetFields()[signatureKey].GetStringValue() == secretSignature:
		return plain(object.GetFields()["value"])
	}
	return structpb.NewStructValue(&structpb.Struct{Fields: plainFields(object)})
}

func (f fields) text(name string) string { return f[name].GetStringValue() }

// object returns nothing but [survey.Unknown] under key, if the whole of it is not known.
func (f fields) object(name, key string) fields {
	if f.text(name) == survey.Unknown {
		return fields{key: f[name]}
	}
	return f[name].GetStructValue().GetFields()
}

func (f fields) json() []byte {
	data, _ := (&structpb.Struct{Fields: f}).MarshalJSON() // only a number that JSON lacks could fail, and leave none
	return data
}
