// Package schema recovers a component's protobuf schema from its binary, and
// with it reads, completes, validates and describes manifests.
package schema

import (
	"bytes"
	"crypto/sha256"
	"os"
	"slices"
	"strings"

	_ "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate" // imported by every component
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/fault"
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

// scan returns the descriptors of the binary's stack inputs, and of all that they import.
func scan(binary []byte) *descriptorpb.FileDescriptorSet {
	found := map[string][]byte{}
	var roots []string
	for at, tries := 0, 0; tries < maxFiles; tries++ {
		i := bytes.Index(binary[at:], []byte(pathEnd))
		if i < 0 {
			break
		}
		at += i + len(pathEnd)
		if name, raw := descriptorAt(binary, at-1); raw != nil && found[name] == nil {
			if found[name] = raw; bytes.Contains(raw, []byte("StackInput")) {
				roots = append(roots, name)
			}
		}
	}
	set := &descriptorpb.FileDescriptorSet{}
	var add func(name string)
	add = func(name string) {
		raw, file := found[name], &descriptorpb.FileDescriptorProto{}
		if delete(found, name); raw == nil || isStandard(name) || proto.Unmarshal(raw, file) != nil {
			return
		}
		for _, dependency := range file.GetDependency() {
			add(dependency)
		}
		set.File = append(set.File, file) // after its imports
	}
	for _, root := range roots {
		add(root)
	}
	return set
}

// isStandard reports whether a file is better taken from our own dependencies.
func isStandard(name string) bool {
	_, err := protoregistry.GlobalFiles.FindFileByPath(name)
	return err == nil && (strings.HasPrefix(name, "google/") || strings.HasPrefix(name, "buf/validate/"))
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
	for rest, last := data, protowire.Number(0); ; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 || number < last || number > syntaxField || kind == protowire.StartGroupType {
			return nil
		}
		if rest, last = rest[size:], number; number == syntaxField {
			return data[:len(data)-len(rest)]
		}
	}
}

// cacheVersion starts a cached scan, followed by its SHA-256. Changing it makes old scans run again.
const cacheVersion = "planton-schema-1\n"

// descriptors returns the scan of the binary at path, from the file cache if that is sound.
func descriptors(path, cache string) (*descriptorpb.FileDescriptorSet, error) {
	set := &descriptorpb.FileDescriptorSet{}
	kept, _ := os.ReadFile(cache)
	if body, ok := bytes.CutPrefix(kept, []byte(cacheVersion)); ok && len(body) >= sha256.Size {
		if sha256.Sum256(body[sha256.Size:]) == [sha256.Size]byte(body) && proto.Unmarshal(body[sha256.Size:], set) == nil {
			return set, nil
		}
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxBinary {
		return nil, fault.Refused("%s is over the limit of %d GiB for reading a schema", path, maxBinary>>30)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set = scan(binary)
	if body, err := proto.Marshal(set); err == nil && cache != "" {
		sum := sha256.Sum256(body)
		_ = atomicfile.WriteBytes(cache, 0o644, slices.Concat([]byte(cacheVersion), sum[:], body)) // the home may be read-only
	}
	return set, nil
}
