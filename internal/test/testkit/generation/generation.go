// Package generation recasts the example component's schema as each of upstream's generations had it.
package generation

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/examples/api"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// Generation says how a component names things.
type Generation struct {
	// Package and File are those of its input message, whose name ends in Suffix.
	Package, File, Suffix string
	// Variable holds the path of its input.
	Variable string
	// Target is the name of the input's first field, if that is not target.
	Target string
}

// Upstream's generations, and two that may come.
var (
	Earliest = Generation{
		Package:  "org.project_planton.provider.example.localsite.v1",
		File:     "org/project_planton/provider/example/localsite/v1/stack_input.proto",
		Suffix:   "StackInput",
		Variable: "STACK_INPUT_FILE_PATH",
	}
	ProjectPlanton = Generation{
		Package:  Earliest.Package,
		File:     Earliest.File,
		Suffix:   "StackInput",
		Variable: "STACK_INPUT_YAML_FILE",
	}
	OpenMCF = Generation{
		Package:  "org.openmcf.provider.example.localsite.v1",
		File:     "org/openmcf/provider/example/localsite/v1/stack_input.proto",
		Suffix:   "StackInput",
		Variable: "STACK_INPUT_YAML_FILE",
	}
	ProviderTree = Generation{
		Package:  "dev.planton.provider.example.localsite.v1",
		File:     "dev/planton/provider/example/localsite/v1/stack_input.proto",
		Suffix:   "StackInput",
		Variable: "STACK_INPUT_YAML_FILE",
	}
	CatalogTree = Generation{
		Package:  Current.Package,
		File:     Current.File,
		Suffix:   "StackInput",
		Variable: "STACK_INPUT_YAML_FILE",
	}
	Current = Generation{
		Package:  "dev.planton.example.localsite.v1alpha1",
		File:     "catalog/example/localsite/v1alpha1/input.proto",
		Suffix:   "IacInput",
		Variable: "IAC_INPUT_YAML_FILE",
	}
	// Renamed has the same shape under another name. Reshaped has not.
	Renamed = Generation{
		Package:  Current.Package,
		File:     Current.File,
		Suffix:   "Request",
		Variable: Current.Variable,
	}
	Reshaped = Generation{
		Package:  Current.Package,
		File:     Current.File,
		Suffix:   "Request",
		Variable: Current.Variable,
		Target:   "subject",
	}
)

// Files returns the shared file and the kind's own.
func (g Generation) Files() (shared, own *descriptorpb.FileDescriptorProto) {
	own = protodesc.ToFileDescriptorProto(api.File_localsite_proto)
	moveTypes(own.GetMessageType(), own.GetPackage(), g.Package)
	own.Name = &g.File
	own.Package = &g.Package
	input := own.GetMessageType()[0]
	input.Name = new("LocalSite" + g.Suffix)
	if g.Target != "" {
		input.Field[0].Name = &g.Target
		input.Field[0].JsonName = &g.Target
	}
	return protodesc.ToFileDescriptorProto(api.File_options_proto), own
}

// moveTypes makes each field whose type is in one package refer to that type in another.
func moveTypes(messages []*descriptorpb.DescriptorProto, from, to string) {
	for _, message := range messages {
		moveTypes(message.GetNestedType(), from, to)
		for _, f := range message.GetField() {
			if name, ok := strings.CutPrefix(f.GetTypeName(), "."+from+"."); ok {
				f.TypeName = new("." + to + "." + name)
			}
		}
	}
}

// Embed returns a program with the generation's descriptors and variable after it,
// as a compiler would have put them in.
func (g Generation) Embed(program []byte) []byte {
	shared, own := g.Files()
	return slices.Concat(program, tk.Must(proto.Marshal(shared)), tk.Must(proto.Marshal(own)), []byte("\n"+g.Variable))
}

// Set returns files as a serialised FileDescriptorSet.
func Set(files ...*descriptorpb.FileDescriptorProto) []byte {
	return tk.Must(proto.Marshal(&descriptorpb.FileDescriptorSet{File: files}))
}

// Described returns today's descriptors as a release publishes them, with a comment on the kind.
func Described(comment string) []byte {
	shared, own := Current.Files()
	const messageType = 4 // the field of a FileDescriptorProto
	kind := slices.IndexFunc(own.GetMessageType(), func(m *descriptorpb.DescriptorProto) bool {
		return m.GetName() == "LocalSite"
	})
	own.SourceCodeInfo = &descriptorpb.SourceCodeInfo{Location: []*descriptorpb.SourceCodeInfo_Location{
		{
			Path:            []int32{messageType, int32(kind)},
			Span:            []int32{0, 0, 0},
			LeadingComments: new(" " + comment + "\n"),
		},
	}}
	return Set(shared, own)
}
