package schema

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/examples/api"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/testkit"
)

func FuzzScan(f *testing.F) {
	var seed []byte
	for _, file := range []protoreflect.FileDescriptor{api.File_options_proto, api.File_localsite_proto} {
		seed = append(append(seed, "other data"...), tk.Must(proto.Marshal(protodesc.ToFileDescriptorProto(file)))...)
	}
	tk.Equal(f, "the kind in the seed", tk.Must(link(scan(seed), "localsite")).Kind(), "LocalSite")
	f.Add(seed)
	f.Fuzz(func(t *testing.T, program []byte) {
		s, err := link(scan(program), "localsite")
		if err != nil && !fault.Known(err) {
			t.Fatalf("an error of no kind: %v", err)
		} else if s != nil {
			_ = s.NewDocument().ApplyDefaults(true) // it may refuse, but not panic
			_, _ = s.Explain("", 3)
		}
	})
}
