package schema

import (
	"cmp"
	"errors"
	"fmt"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Validate adds the violations of the spec's buf.validate rules, and any
// reference that nothing resolves. As upstream does, it leaves the rules on
// metadata alone: real manifests break them and deploy.
func (d *Document) Validate() error {
	field := d.schema.Target.Fields().ByName("spec")
	if field == nil || field.Message() == nil || d.rejected["spec"] {
		return nil
	}
	spec := d.target().Get(field).Message()
	if !spec.IsValid() {
		spec = dynamicpb.NewMessage(field.Message())
	}
	d.findReferences(spec, "spec")
	resolver := extensions{dynamicpb.NewTypes(d.schema.files)}
	validator, err := protovalidate.New(protovalidate.WithExtensionTypeResolver(resolver))
	if err != nil {
		return err
	}
	err = validator.Validate(spec.Interface())
	failed, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return err
	}
	masker := mask.New(d.Secrets()) // a rule's own message may quote the value
	for _, violation := range failed.Violations {
		path, at, fresh := d.locate(field.Message(), violation.Proto.GetField().GetElements())
		if fresh {
			message := cmp.Or(violation.Proto.GetMessage(), "breaks the rule "+violation.Proto.GetRuleId())
			d.problems.Add(at, path, "%s", masker.String(message))
		}
	}
	return nil
}

// extensions resolves a component's own predefined rules, then the standard ones.
type extensions struct{ *dynamicpb.Types }

func (e extensions) FindExtensionByNumber(
	message protoreflect.FullName, field protoreflect.FieldNumber,
) (protoreflect.ExtensionType, error) {
	if found, err := e.Types.FindExtensionByNumber(message, field); err == nil {
		return found, nil
	}
	return protoregistry.GlobalTypes.FindExtensionByNumber(message, field)
}

// locate words a violation's path as the manifest does, and finds the nearest
// place on it that was written. fresh is false below a value that was already rejected.
func (d *Document) locate(
	m protoreflect.MessageDescriptor, elements []*validate.FieldPathElement,
) (path string, at yamldoc.Position, fresh bool) {
	at, fresh = d.places[""], true
	visit := func(next string) {
		path = next
		at = cmp.Or(d.places[next], at)
		fresh = fresh && !d.rejected[next]
	}
	visit("spec")
	for _, e := range elements {
		name := e.GetFieldName() // a oneof has no field
		if m != nil {
			if f := m.Fields().ByNumber(protoreflect.FieldNumber(e.GetFieldNumber())); f != nil {
				name = f.JSONName()
				m = elementOf(f).Message()
			}
		}
		visit(path + "." + name)
		key := e.ProtoReflect().WhichOneof(e.ProtoReflect().Descriptor().Oneofs().ByName("subscript"))
		switch {
		case e.HasIndex():
			visit(fmt.Sprintf("%s[%d]", path, e.GetIndex()))
		case key != nil:
			visit(fmt.Sprintf("%s[%q]", path, e.ProtoReflect().Get(key).String()))
		}
	}
	return path, at, fresh
}

// findReferences reports each valueFrom. A component reads only the value
// beside it, and would deploy an empty one.
func (d *Document) findReferences(m protoreflect.Message, path string) {
	for f, value := range m.Range {
		fieldPath := path + "." + f.JSONName()
		switch {
		case f.IsMap():
			for key, entry := range value.Map().Range {
				if f.MapValue().Message() != nil {
					d.findReferences(entry.Message(), fmt.Sprintf("%s[%q]", fieldPath, key.String()))
				}
			}
		case f.Message() == nil:
		case f.IsList():
			for i := range value.List().Len() {
				d.findReferences(value.List().Get(i).Message(), fmt.Sprintf("%s[%d]", fieldPath, i))
			}
		case isReference(f):
			d.reject(d.places[fieldPath], fieldPath,
				"nothing resolves this reference, so the component would get an empty value; "+
					"write value in its place, or pass --set %s.value=...", path)
		default:
			d.findReferences(value.Message(), fieldPath)
		}
	}
}

// isReference reports whether a field is the valueFrom beside a value.
func isReference(f protoreflect.FieldDescriptor) bool {
	besideValue := f.ContainingMessage().Fields().ByName("value") != nil
	return f.Name() == "value_from" && besideValue && f.Message().Fields().ByName("field_path") != nil
}
