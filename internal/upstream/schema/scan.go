// Package schema recovers a component's protobuf schema from its binary or from
// its release's catalog bundle, and with it reads, completes, validates and describes manifests.
package schema

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	_ "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate" // imported by every component
	"google.golang.org/protobuf/encoding/protowire"
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

const (
	// maxBinary bounds the time of a scan.
	maxBinary = 1 << 30
	// maxFiles bounds its work. Upstream's whole API is under 3,000 files.
	maxFiles      = 20_000
	maxDescriptor = 4 << 20
	// maxDescriptors bounds the memory for all those of a binary, or of a catalog bundle.
	maxDescriptors = 256 << 20
	maxPath        = 400
)

// A binary is read in steps. Each has enough around it for any descriptor whose path ends within it.
const (
	windowStep   = 8 << 20
	windowBefore = 2 * maxPath
	windowAfter  = maxDescriptor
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

// scanFile finds the descriptors of a binary's input messages, and of all that they import.
func scanFile(path string) (extract, error) {
	binary, err := os.Open(path)
	if err != nil {
		return extract{}, err
	}
	defer binary.Close()
	info, err := binary.Stat()
	if err != nil {
		return extract{}, err
	}
	e, err := scanAll(binary, info.Size(), path)
	e.Files = e.Files.only(e.Files.roots()...)
	return e, err
}

// scanAll finds every descriptor in a binary, of which it holds one window at a time. label is for errors.
func scanAll(binary io.ReaderAt, size int64, label string) (extract, error) {
	if size > maxBinary {
		return extract{}, fault.Refused("%s is over the limit of %d GiB for reading a schema", label, maxBinary>>30)
	}
	s := scanner{found: extract{Files: descriptors{}}, variables: map[string]bool{}}
	buffer := make([]byte, min(size, windowBefore+windowStep+windowAfter))
	for at := int64(0); at < size; at += windowStep {
		start := max(0, at-windowBefore)
		window := buffer[:min(size, at+windowStep+windowAfter)-start]
		if n, err := binary.ReadAt(window, start); n < len(window) {
			return extract{}, fmt.Errorf("read %s: %w", label, err)
		}
		if at == 0 && verify.IsGzip(window) {
			return extract{}, fault.Corrupt("%s is still gzipped, since its origin once sent it gzipped twice: "+
				"'planton-mirror approve NAME' fetches it again; without a mirror, run 'planton cache prune --all'",
				label)
		}
		s.scan(window, int(at-start))
	}
	if s.kept > maxDescriptors {
		return extract{}, fault.Refused("%s has over %d MiB of descriptors", label, maxDescriptors>>20)
	}
	for _, channel := range contract.Channels {
		if s.variables[channel.Path] {
			s.found.Variables = append(s.found.Variables, channel.Path)
		}
	}
	return s.found, nil
}

type scanner struct {
	found     extract
	variables map[string]bool
	// tries counts the paths that were looked at, and kept the bytes of the descriptors.
	tries, kept int
}

// scan looks at what starts in the step that begins at from. The rest of the window is only its context.
func (s *scanner) scan(window []byte, from int) {
	step := window[:min(len(window), from+windowStep+len(pathEnd)-1)]
	for at := from; s.tries < maxFiles && s.kept <= maxDescriptors; s.tries++ {
		i := bytes.Index(step[at:], []byte(pathEnd))
		if i < 0 {
			break
		}
		at += i + len(pathEnd)
		path, raw := descriptorAt(window, at-1)
		if raw != nil && s.found.Files[path] == nil {
			s.found.Files[path] = bytes.Clone(raw)
			s.kept += len(raw)
		}
		// This holds even for a descriptor in a form that cannot be cut out.
		s.found.Planton = s.found.Planton || startsPlantonPackage(window[at:]) || declaresDefaults(raw)
	}

	s.found.Planton = s.found.Planton || bytes.Contains(step, []byte(upstreamBuild))
	for _, channel := range contract.Channels {
		s.variables[channel.Path] = s.variables[channel.Path] || bytes.Contains(step, []byte(channel.Path))
	}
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
	for length := len(".proto") + 1; length < min(end, maxPath); length++ {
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
