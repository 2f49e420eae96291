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

// Validate adds the violations of the spec's buf.validate rules. As upstream
// does, it leaves the rules on metadata alone: real manifests break them and deploy.
func (d *Document) Validate() error {
	field := d.schema.Target.Fields().ByName("spec")
	if field == nil || field.Message() == nil || d.rejected["spec"] {
		return nil
	}
	spec := d.target().Get(field).Message()
	if !spec.IsValid() {
		spec = dynamicpb.NewMessage(field.Message())
	}
	validator, err := d.schema.validator()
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

// Excuse keeps the rules from a value that only stands in for the real one.
func (d *Document) Excuse(path string) { d.rejected[path] = true }

func (s *Schema) newValidator() (protovalidate.Validator, error) {
	return protovalidate.New(protovalidate.WithExtensionTypeResolver(extensions{dynamicpb.NewTypes(s.files)}))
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
