package schema

import (
	"archive/zip"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
)

// Locks pin the bytes that Derive returns, so nothing in this file may change them, or depend on what
// the program links. docs/formats.md has the rule.

// leftOut start the paths of the files that every reader has.
var leftOut = []string{"google/protobuf/", "buf/validate/"}

// Derive returns a kind's descriptors as a FileDescriptorSet. content is that of input, which is a catalog bundle
// or the kind's binary. They are absent if a bundle lacks the kind, and [derivation.ErrNoSchema] if a binary does.
func Derive(input artifact.Record, content io.ReaderAt, kind string) ([]byte, error) {
	if input.Name.Asset() == contract.CatalogBundle {
		return deriveFromBundle(input, content, kind)
	}
	e, err := scanAll(content, input.Content.Size, input.Name.String())
	if err != nil {
		return nil, err
	}
	if !e.Planton && len(e.Files.roots()) == 0 {
		return nil, derivation.ErrNoSchema
	}
	set, err := e.Files.setOf(kind)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, fault.Corrupt("it is the program of another kind than %s", kind)
	}
	return set, err
}

func deriveFromBundle(input artifact.Record, content io.ReaderAt, kind string) ([]byte, error) {
	archive, err := zip.NewReader(content, input.Content.Size)
	if err != nil {
		return nil, notAZip(err)
	}
	all, err := Bundle{Tag: input.Name.Tag()}.descriptorsIn(archive)
	if err != nil {
		return nil, err
	}
	return all.setOf(kind)
}

func (d descriptors) setOf(kind string) ([]byte, error) {
	roots := d.roots()
	if len(roots) == 0 {
		return nil, errNoRoot
	}
	r, err := d.pick(roots, kind)
	if err != nil {
		return nil, err
	}
	needed := descriptors{}
	if err := d.gather(r.file, needed); err != nil {
		return nil, err
	}
	var set []byte
	for _, path := range slices.Sorted(maps.Keys(needed)) {
		set = protowire.AppendTag(set, 1, protowire.BytesType)
		set = protowire.AppendBytes(set, needed[path])
	}
	return set, nil
}

// gather adds a file and all that it imports to needed.
func (d descriptors) gather(path string, needed descriptors) error {
	if needed[path] != nil || hasAnyPrefix(path, leftOut) {
		return nil
	}
	var file descriptorpb.FileDescriptorProto
	if d[path] == nil || proto.Unmarshal(d[path], &file) != nil {
		return fault.Corrupt("its schema needs %.200q, which is missing or cannot be read", path)
	}
	needed[path] = d[path]
	for _, dependency := range file.GetDependency() {
		if err := d.gather(dependency, needed); err != nil {
			return err
		}
	}
	return nil
}

func hasAnyPrefix(path string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// LoadDerived returns the schema of a kind from a file that holds what [Derive] returns.
func LoadDerived(path, kind string) (*Schema, error) {
	set, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, ok := splitSet(set)
	if !ok {
		return nil, fault.Corrupt("%s is not a set of descriptors", path)
	}
	return extract{Files: files, Planton: true}.link(kind)
}
