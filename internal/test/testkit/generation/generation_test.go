package generation

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEachGenerationIsASoundFile(t *testing.T) {
	for _, g := range []Generation{Earliest, OpenMCF, ProviderTree, CatalogTree, Current, Renamed, Reshaped} {
		_, own := g.Files()
		file, err := protodesc.NewFile(own, protoregistry.GlobalFiles)
		tk.OK(t, err)
		input := file.Messages().Get(0)
		tk.Equal(t, "the path", file.Path(), g.File)
		tk.Equal(t, "the input", input.FullName(), protoreflect.FullName(g.Package+".LocalSite"+g.Suffix))
		target := input.Fields().Get(0).Message()
		tk.Equal(t, "the target's type", target.FullName(), protoreflect.FullName(g.Package+".LocalSite"))
	}
}

func TestOnlyReshapedRenamesItsTarget(t *testing.T) {
	for g, want := range map[Generation]string{Renamed: "target", Reshaped: "subject"} {
		_, own := g.Files()
		tk.Equal(t, "the first field", own.GetMessageType()[0].GetField()[0].GetName(), want)
	}
}

func TestEmbedEndsWithTheVariable(t *testing.T) {
	program := Earliest.Embed([]byte("program"))
	tk.Equal(t, "the start", string(program[:len("program")]), "program")
	tk.Equal(t, "the last line", string(program[bytes.LastIndexByte(program, '\n')+1:]), "STACK_INPUT_FILE_PATH")
}

func TestDescribedCommentsOnTheKind(t *testing.T) {
	var set descriptorpb.FileDescriptorSet
	tk.OK(t, proto.Unmarshal(Described("Pages."), &set))
	file := tk.Must(protodesc.NewFile(set.GetFile()[1], protoregistry.GlobalFiles))
	kind := file.Messages().ByName("LocalSite")
	tk.Equal(t, "the comment", file.SourceLocations().ByDescriptor(kind).LeadingComments, " Pages.\n")
}
