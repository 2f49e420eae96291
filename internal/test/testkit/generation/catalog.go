package generation

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Kind is a kind like LocalSite, with the options from which a set's order is inferred. Its spec also has the
// references namespace and editors, which is a list, and its outputs have the list hosts.
type Kind struct {
	Name                  string
	Prerequisites         []string
	IsOperator, IsCluster bool
	// Owners are the kinds and paths that its field owner takes. The first is the default.
	Owners [][2]string
}

// Catalog returns today's descriptors of several kinds, as a release publishes them.
func Catalog(kinds ...Kind) []byte {
	numbers := map[string]uint64{}
	for i, kind := range kinds {
		numbers[kind.Name] = uint64(i + 1)
	}
	shared, _ := Current.Files()
	shared.EnumType = append(shared.EnumType, kindEnum(kinds, numbers), &descriptorpb.EnumDescriptorProto{
		Name: new("ServiceGroup"),
		Value: []*descriptorpb.EnumValueDescriptorProto{enumValue("no_group", 0),
			enumValue(contract.OperatorsGroup, 1)},
	})
	files := []*descriptorpb.FileDescriptorProto{shared}
	for _, kind := range kinds {
		files = append(files, kind.file(numbers))
	}
	return Set(files...)
}

func enumValue(name string, number uint64) *descriptorpb.EnumValueDescriptorProto {
	return &descriptorpb.EnumValueDescriptorProto{Name: &name, Number: new(int32(number))}
}

func kindEnum(kinds []Kind, numbers map[string]uint64) *descriptorpb.EnumDescriptorProto {
	values := []*descriptorpb.EnumValueDescriptorProto{enumValue("no_kind", 0)}
	for _, kind := range kinds {
		var prerequisites []byte
		for _, name := range kind.Prerequisites {
			prerequisites = protowire.AppendVarint(prerequisites, numbers[name])
		}
		value := enumValue(kind.Name, numbers[kind.Name])
		value.Options = &descriptorpb.EnumValueOptions{}
		value.Options.ProtoReflect().SetUnknown(bytesField(contract.OptionKindMeta, slices.Concat(
			bytesField(contract.KindMetaPrerequisites, prerequisites),
			numberField(contract.KindMetaServiceGroup, protowire.EncodeBool(kind.IsOperator)),
			numberField(contract.KindMetaPublishesConnection, protowire.EncodeBool(kind.IsCluster)),
		)))
		values = append(values, value)
	}
	return &descriptorpb.EnumDescriptorProto{Name: new("CatalogKind"), Value: values}
}

func bytesField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func numberField(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

func (k Kind) file(numbers map[string]uint64) *descriptorpb.FileDescriptorProto {
	g := Current
	g.Package = strings.Replace(g.Package, "localsite", strings.ToLower(k.Name), 1)
	g.File = strings.Replace(g.File, "localsite", strings.ToLower(k.Name), 1)
	_, own := g.Files()
	for _, message := range own.GetMessageType() {
		switch message.GetName() {
		case "LocalSiteSpec":
			k.addReferences(message, numbers)
		case "LocalSiteOutputs":
			message.Field = append(message.Field, like(message.Field[0], "hosts", 100, true))
		}
		message.Name = new(strings.Replace(message.GetName(), "LocalSite", k.Name, 1))
		for _, f := range message.GetField() {
			if f.TypeName != nil {
				f.TypeName = new(strings.Replace(f.GetTypeName(), "LocalSite", k.Name, 1))
			}
		}
	}
	return own
}

func (k Kind) addReferences(spec *descriptorpb.DescriptorProto, numbers map[string]uint64) {
	isOwner := func(f *descriptorpb.FieldDescriptorProto) bool { return f.GetName() == "owner" }
	owner := spec.Field[slices.IndexFunc(spec.Field, isOwner)]
	namespace := like(owner, "namespace", 100, false)
	spec.Field = append(spec.Field, namespace, like(owner, "editors", 101, true))
	takes(namespace, numbers, [][2]string{{contract.NamespaceKind, "metadata.name"}})
	takes(owner, numbers, k.Owners)
}

// like returns a field of the same type as another, with no options.
func like(
	f *descriptorpb.FieldDescriptorProto, name string, number int32, list bool,
) *descriptorpb.FieldDescriptorProto {
	label := descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL
	if list {
		label = descriptorpb.FieldDescriptorProto_LABEL_REPEATED
	}
	return &descriptorpb.FieldDescriptorProto{
		Name: &name, JsonName: &name, Number: &number, Label: &label, Type: f.Type, TypeName: f.TypeName,
	}
}

// takes gives a field a default kind and path, and further candidates.
func takes(f *descriptorpb.FieldDescriptorProto, numbers map[string]uint64, offers [][2]string) {
	var options []byte
	for i, offer := range offers {
		kind, path := numbers[offer[0]], []byte(offer[1])
		if i == 0 {
			options = append(numberField(contract.OptionDefaultKind, kind),
				bytesField(contract.OptionDefaultPath, path)...)
			continue
		}
		candidate := append(numberField(contract.CandidateKind, kind), bytesField(contract.CandidatePath, path)...)
		options = append(options, bytesField(contract.OptionCandidate, candidate)...)
	}
	f.Options = &descriptorpb.FieldOptions{}
	f.Options.ProtoReflect().SetUnknown(options)
}
