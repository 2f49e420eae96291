// Package schema recovers a component's protobuf schema from its binary or from
// its release's catalog bundle, and with it reads, completes, validates and describes manifests.
package schema

import (
	"bytes"
	"os"
	"slices"

	_ "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate" // imported by every component
	"google.golang.org/protobuf/encoding/protowire"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

const (
	// maxBinary bounds the memory of a scan.
	maxBinary = 1 << 30
	// maxFiles bounds its work. Upstream's whole API is under 3,000 files.
	maxFiles      = 20_000
	maxDescriptor = 4 << 20
)

// Generated Go code holds each .proto file as a serialised FileDescriptorProto,
// which stripping leaves alone. It begins with field 1, the path, and field 2,
// the package. It has no length or terminator, but its fields are in order and
// the last is 12, the syntax.
const (
	pathEnd     = ".proto\x12"
	syntaxField = 12
)

// upstreamBuild is in the build information of a program whose main package is upstream's.
const upstreamBuild = "path\tgithub.com/plantonhq/"

// defaultOption is how the descriptor that declares the default option gives its number.
var defaultOption = protowire.AppendVarint([]byte{0x18}, contract.OptionDefault)

func scanFile(path string) (extract, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBinary {
		return extract{}, fault.Refused("%s is over the limit of %d GiB for reading a schema", path, maxBinary>>30)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return extract{}, err
	}
	if verify.IsGzip(binary) {
		return extract{}, fault.Corrupt("%s is still gzipped, since its origin once sent it gzipped twice: "+
			"'planton-mirror approve NAME' fetches it again; without a mirror, run 'planton cache prune --all'", path)
	}
	return scan(binary), nil
}

// scan finds the descriptors of a binary's input messages, and of all that they import.
func scan(binary []byte) extract {
	e := extract{Planton: bytes.Contains(binary, []byte(upstreamBuild))}
	found := descriptors{}
	for at, tries := 0, 0; tries < maxFiles; tries++ {
		i := bytes.Index(binary[at:], []byte(pathEnd))
		if i < 0 {
			break
		}
		at += i + len(pathEnd)
		path, raw := descriptorAt(binary, at-1)
		if raw != nil && found[path] == nil {
			found[path] = raw
		}
		// This holds even for a descriptor in a form that cannot be cut out.
		e.Planton = e.Planton || startsPlantonPackage(binary[at:]) || declaresDefaults(raw)
	}
	e.Files = found.only(found.roots()...)
	for _, channel := range contract.Channels {
		if bytes.Contains(binary, []byte(channel.Path)) {
			e.Variables = append(e.Variables, channel.Path)
		}
	}
	return e
}

// startsPlantonPackage takes a length and a package's name.
func startsPlantonPackage(data []byte) bool {
	return len(data) > 1 && slices.ContainsFunc(contract.Generations, func(g contract.Generation) bool {
		return bytes.HasPrefix(data[1:], []byte(g.Package))
	})
}

func declaresDefaults(descriptor []byte) bool {
	return bytes.Contains(descriptor, defaultOption) && bytes.Contains(descriptor, []byte("\x0a\x07default"))
}

// descriptorAt finds the descriptor whose path ends at end.
func descriptorAt(binary []byte, end int) (name string, raw []byte) {
	for length := len(".proto") + 1; length < min(end, 400); length++ {
		if c := binary[end-length]; c <= ' ' || c > '~' {
			break
		}
		head := protowire.AppendVarint([]byte{0x0A}, uint64(length))
		if start := end - length - len(head); start >= 0 && bytes.HasPrefix(binary[start:], head) {
			return string(binary[end-length : end]), cutDescriptor(binary[start:min(len(binary), start+maxDescriptor)])
		}
	}
	return "", nil
}

func cutDescriptor(data []byte) []byte {
	rest := data
	var last protowire.Number
	for last != syntaxField {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 || number < last || number > syntaxField || kind == protowire.StartGroupType {
			return nil
		}
		rest = rest[size:]
		last = number
	}
	return data[:len(data)-len(rest)]
}
