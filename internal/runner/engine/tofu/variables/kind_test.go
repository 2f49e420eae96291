package variables_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	pb "google.golang.org/protobuf/types/descriptorpb"
	_ "google.golang.org/protobuf/types/known/structpb"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// release is a generation's version of the kind Site, which has a field of each sort.
type release struct {
	protoPackage string
	isProjection bool
}

var (
	first           = release{protoPackage: "org.project_planton.provider.example.site.v1"}
	second          = release{protoPackage: "org.openmcf.provider.example.site.v1"}
	third           = release{protoPackage: "dev.planton.provider.example.site.v1"}
	fourth          = release{protoPackage: "dev.planton.example.site.v1alpha1"}
	thirdProjected  = release{protoPackage: third.protoPackage, isProjection: true}
	fourthProjected = release{protoPackage: fourth.protoPackage, isProjection: true}
)

func siteMessages() []*pb.DescriptorProto {
	return []*pb.DescriptorProto{
		message("SiteStackInput", field("Site target")),
		message("Site", field("string api_version"), field("string kind"),
			field("CloudResourceMetadata metadata"), field("Spec spec"), field("Ingress status")),
		message("CloudResourceMetadata", field("string name"), field("string id"), field("string env"),
			field("string slug"), field("map string labels"), field("repeated string tags")),
		message("Spec",
			field("string display_name"), field("string line_1"), field("bool is_public"), field("int32 replicas"),
			field("optional int32 port"), field("int64 max_bytes"), field("Tier tier"), field("Mode mode"),
			field("StringValueOrRef network_id"), field("repeated StringValueOrRef subnet_ids"),
			field("map StringValueOrRef env_vars"), field("Ingress ingress"), field("repeated Ingress routes"),
			field("google.protobuf.Struct policy"), field("KubernetesClusterSelector target_cluster"),
			field("Node tree"), field("Account account"),
			marked(field("bool match_all"), contract.OptionManifestOnly),
			marked(field("string target_port"), contract.OptionIntOrString),
			marked(field("map Values extra_args"), contract.OptionListValuedMap)),
		message("Ingress", field("bool enabled"), field("string host_name"), field("string kind"),
			withDefault(field("string class"), "nginx")),
		message("Account", required(field("string region"))),
		message("Node", field("string name"), field("repeated Node children")),
		message("Values", field("repeated string values")),
		message("StringValueOrRef", field("optional string value"), field("ValueFromRef value_from")),
		message("ValueFromRef", field("string name"), field("string field_path")),
		message("KubernetesClusterSelector", field("string cluster_name")),
	}
}

func (r release) schema(t *testing.T) *schema.Schema {
	t.Helper()
	kinds := enum("Kind", "unknown", "Site")
	if r.isProjection {
		kinds.Value[1].Options = &pb.EnumValueOptions{}
		meta := bytesOption(contract.KindMetaProjection, nil)
		kinds.Value[1].Options.ProtoReflect().SetUnknown(bytesOption(contract.OptionKindMeta, meta))
	}
	shared := &pb.FileDescriptorProto{
		Name: new("kinds.proto"), Package: new("kinds"), Syntax: new("proto3"),
		EnumType: []*pb.EnumDescriptorProto{kinds},
	}
	own := &pb.FileDescriptorProto{
		Name: new("site.proto"), Package: &r.protoPackage, Syntax: new("proto3"),
		Dependency:  []string{"kinds.proto", "google/protobuf/struct.proto"},
		MessageType: siteMessages(),
		EnumType:    []*pb.EnumDescriptorProto{enum("Tier", "tier_unspecified", "gold"), enum("Mode", "TCP", "UDP")},
	}
	// Only the input's target is looked up by its full name.
	own.MessageType[0].Field[0].Type = pb.FieldDescriptorProto_TYPE_MESSAGE.Enum()
	own.MessageType[0].Field[0].TypeName = new("." + r.protoPackage + ".Site")
	binary := append(tk.Must(proto.Marshal(shared)), tk.Must(proto.Marshal(own))...)
	s, err := schema.Load(tk.WriteFile(t, filepath.Join(t.TempDir(), "site"), binary), "", "Site")
	tk.OK(t, err)
	return s
}

// field reads "[repeated|optional|map] TYPE NAME". message completes the last two.
func field(text string) *pb.FieldDescriptorProto {
	words := strings.Fields(text)
	typeName := words[len(words)-2]
	f := &pb.FieldDescriptorProto{Name: &words[len(words)-1], Label: pb.FieldDescriptorProto_LABEL_OPTIONAL.Enum()}
	scalar, isScalar := pb.FieldDescriptorProto_Type_value["TYPE_"+strings.ToUpper(typeName)]
	if isScalar {
		f.Type = pb.FieldDescriptorProto_Type(scalar).Enum()
	} else {
		f.TypeName = &typeName
	}
	switch words[0] {
	case "repeated":
		f.Label = pb.FieldDescriptorProto_LABEL_REPEATED.Enum()
	case "optional":
		f.Proto3Optional = new(true)
	case "map":
		f.Extendee = new("map")
	}
	return f
}

func message(name string, fields ...*pb.FieldDescriptorProto) *pb.DescriptorProto {
	m := &pb.DescriptorProto{Name: &name, Field: fields}
	for i, f := range fields {
		f.Number = new(int32(i + 1))
		if f.GetProto3Optional() {
			f.OneofIndex = new(int32(len(m.OneofDecl)))
			m.OneofDecl = append(m.OneofDecl, &pb.OneofDescriptorProto{Name: new("_" + f.GetName())})
		}
		if f.GetExtendee() == "map" {
			m.NestedType = append(m.NestedType, makeMap(f))
		}
	}
	return m
}

// makeMap turns a field into a map of its type, and returns the message of its entries.
func makeMap(f *pb.FieldDescriptorProto) *pb.DescriptorProto {
	var name string
	for word := range strings.SplitSeq(f.GetName()+"_entry", "_") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	value := field("string value")
	value.Type, value.TypeName = f.Type, f.TypeName
	entry := message(name, field("string key"), value)
	entry.Options = &pb.MessageOptions{MapEntry: new(true)}
	f.Extendee, f.Type, f.TypeName = nil, nil, &name
	f.Label = pb.FieldDescriptorProto_LABEL_REPEATED.Enum()
	return entry
}

func enum(name string, values ...string) *pb.EnumDescriptorProto {
	e := &pb.EnumDescriptorProto{Name: &name}
	for i, value := range values {
		e.Value = append(e.Value, &pb.EnumValueDescriptorProto{Name: &value, Number: new(int32(i))})
	}
	return e
}

func bytesOption(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func withOption(f *pb.FieldDescriptorProto, encoded []byte) *pb.FieldDescriptorProto {
	f.Options = &pb.FieldOptions{}
	f.Options.ProtoReflect().SetUnknown(encoded)
	return f
}

func marked(f *pb.FieldDescriptorProto, option protowire.Number) *pb.FieldDescriptorProto {
	return withOption(f, protowire.AppendVarint(protowire.AppendTag(nil, option, protowire.VarintType), 1))
}

func withDefault(f *pb.FieldDescriptorProto, value string) *pb.FieldDescriptorProto {
	return withOption(f, bytesOption(contract.OptionDefault, []byte(value)))
}

func required(f *pb.FieldDescriptorProto) *pb.FieldDescriptorProto {
	f.Options = &pb.FieldOptions{}
	proto.SetExtension(f.Options, validate.E_Field, validate.FieldRules_builder{Required: new(true)}.Build())
	return f
}

func moduleOf(t *testing.T, text string) *tfmodule.Module {
	t.Helper()
	module, err := tfmodule.Read(fstest.MapFS{"main.tf": {Data: []byte(text)}}, ".", tofudist.TofuRegistry)
	tk.OK(t, err)
	return module
}

// taking returns a module whose spec is an object with the given attributes.
func taking(attributes string) string {
	return "variable \"spec\" {\n type = object({" + attributes + "})\n}\n"
}

const takingAny = "variable \"spec\" { type = any }\n"

func (r release) build(t *testing.T, module, manifest string) (variables.Variables, error) {
	t.Helper()
	s := r.schema(t)
	return variables.Build(variables.Input{
		Schema: s, Contract: s.Contract(""), Target: []byte(manifest), Module: moduleOf(t, module),
	})
}

// expect checks what a module gets for a manifest's spec, and that there is no warning but the one for a cluster.
func (r release) expect(t *testing.T, module, spec, want string) {
	t.Helper()
	got, err := r.build(t, module, `{"kind": "Site", "status": {}, "spec": `+spec+`}`)
	tk.OK(t, err)
	tk.Equal(t, "the variables", string(got.JSON), `{"spec":`+strings.Join(strings.Fields(want), "")+`}`)
	isOfCluster := func(warning string) bool { return strings.Contains(warning, "does not choose the cluster") }
	tk.Equal(t, "the warnings", strings.Join(slices.DeleteFunc(got.Warnings, isOfCluster), "\n"), "")
}
