package schema

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/yamldoc"
)

// Schema is the input of one kind of component.
type Schema struct {
	files *protoregistry.Files
	// Input is the whole stack input, and Target the manifest inside it.
	Input, Target protoreflect.MessageDescriptor
}

// Load returns the schema of a kind from the binary at path, or nil if the
// binary has none. cache, unless empty, is a file in which to keep the scan.
func Load(path, cache, kind string) (*Schema, error) {
	set, err := descriptors(path, cache)
	if err != nil {
		return nil, err
	}
	return link(set, kind)
}

// resolver looks among the recovered files, then among our own.
type resolver struct{ *protoregistry.Files }

func (r resolver) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if file, err := r.Files.FindFileByPath(path); err == nil {
		return file, nil
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

func (r resolver) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if d, err := r.Files.FindDescriptorByName(name); err == nil {
		return d, nil
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}

func link(set *descriptorpb.FileDescriptorSet, kind string) (*Schema, error) {
	files := &protoregistry.Files{}
	var kinds []string
	var broken error
	for _, raw := range set.GetFile() {
		file, err := protodesc.NewFile(raw, resolver{files})
		if err == nil {
			err = files.RegisterFile(file)
		}
		if broken = cmp.Or(broken, err); err != nil {
			continue
		}
		for i := range file.Messages().Len() {
			input := file.Messages().Get(i)
			target := input.Fields().ByName("target")
			if !strings.HasSuffix(string(input.Name()), "StackInput") || target == nil || target.Message() == nil {
				continue
			}
			s := &Schema{files, input, target.Message()}
			if source.Fold(s.Kind()) == source.Fold(kind) {
				return s, nil
			}
			kinds = append(kinds, s.Kind())
		}
	}
	switch {
	case broken != nil:
		// Running without its defaults would change what is deployed.
		return nil, fault.Corrupt("the component has a schema that cannot be read: %w", broken)
	case len(kinds) == 0:
		return nil, nil
	}
	return nil, fault.Invalid("the kind is %s, but the program takes %s%s", kind, strings.Join(kinds, " or "), yamldoc.Suggest(kind, kinds))
}

// Kind returns the kind in its own spelling.
func (s *Schema) Kind() string { return string(s.Target.Name()) }

func fieldsOf(m protoreflect.MessageDescriptor) iter.Seq[protoreflect.FieldDescriptor] {
	return func(yield func(protoreflect.FieldDescriptor) bool) {
		for i := 0; i < m.Fields().Len() && yield(m.Fields().Get(i)); i++ {
		}
	}
}

// fieldNamed finds a field by its camelCase or snake_case name, or says what may have been meant.
func fieldNamed(m protoreflect.MessageDescriptor, key string) (protoreflect.FieldDescriptor, error) {
	if f := cmp.Or(m.Fields().ByJSONName(key), m.Fields().ByName(protoreflect.Name(key))); f != nil {
		return f, nil
	}
	var names []string
	for f := range fieldsOf(m) {
		names = append(names, f.JSONName())
	}
	return nil, fmt.Errorf("unknown field %q%s", key, yamldoc.Suggest(key, names))
}

// isWellKnown reports whether a message has a JSON form of its own, as Struct and Timestamp do.
func isWellKnown(m protoreflect.MessageDescriptor) bool {
	return m != nil && m.ParentFile().Package() == "google.protobuf"
}

func enumNames(e protoreflect.EnumDescriptor) (names []string) {
	for i := range e.Values().Len() {
		names = append(names, string(e.Values().Get(i).Name()))
	}
	return names
}
