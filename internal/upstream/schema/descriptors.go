package schema

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// descriptors are serialised .proto files, by path. A release has thousands, so each is parsed only if it is needed.
type descriptors map[string][]byte

// file returns nil for a file that is missing or damaged, or that is better taken from our own dependencies.
func (d descriptors) file(path string) *descriptorpb.FileDescriptorProto {
	file := &descriptorpb.FileDescriptorProto{}
	if d[path] == nil || isStandard(path) || proto.Unmarshal(d[path], file) != nil {
		return nil
	}
	return file
}

func isStandard(path string) bool {
	_, err := protoregistry.GlobalFiles.FindFileByPath(path)
	return err == nil && hasAnyPrefix(path, foreign)
}

// foreign start the paths of files that are not upstream's, and that a program may or may not link.
var foreign = []string{"google/", "buf/validate/"}

// root is the input message of a kind.
type root struct {
	file    string
	message protoreflect.FullName
	kind    string
}

// targetField is how a field named target starts in a descriptor.
var targetField = []byte("\x0a\x06target")

// roots finds input messages by their shape, since their name has changed before:
// a field target, whose message has a kind and a spec.
func (d descriptors) roots() (roots []root) {
	for _, path := range slices.Sorted(maps.Keys(d)) {
		if hasAnyPrefix(path, foreign) || !bytes.Contains(d[path], targetField) {
			continue
		}
		file := d.file(path)
		for _, message := range file.GetMessageType() {
			target := fieldOf(message, "target")
			if target.GetType() != descriptorpb.FieldDescriptorProto_TYPE_MESSAGE ||
				target.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED {
				continue
			}
			manifest := protoreflect.FullName(strings.TrimPrefix(target.GetTypeName(), "."))
			if hasInputName(message) || d.isManifest(file, manifest) {
				roots = append(roots, root{path, fullName(file, message), string(manifest.Name())})
			}
		}
	}
	return roots
}

func hasInputName(message *descriptorpb.DescriptorProto) bool {
	return slices.ContainsFunc(contract.InputSuffixes, func(suffix string) bool {
		return strings.HasSuffix(message.GetName(), suffix)
	})
}

// isManifest reports whether a message in the file, or in one that it imports, has a kind and a spec.
func (d descriptors) isManifest(from *descriptorpb.FileDescriptorProto, name protoreflect.FullName) bool {
	for _, path := range append([]string{from.GetName()}, from.GetDependency()...) {
		if !bytes.Contains(d[path], []byte(name.Name())) {
			continue
		}
		file := d.file(path)
		for _, message := range file.GetMessageType() {
			if fullName(file, message) == name {
				return fieldOf(message, "kind") != nil && fieldOf(message, "spec") != nil
			}
		}
	}
	return false
}

func fullName(file *descriptorpb.FileDescriptorProto, message *descriptorpb.DescriptorProto) protoreflect.FullName {
	return protoreflect.FullName(file.GetPackage()).Append(protoreflect.Name(message.GetName()))
}

func fieldOf(message *descriptorpb.DescriptorProto, name string) *descriptorpb.FieldDescriptorProto {
	for _, f := range message.GetField() {
		if f.GetName() == name {
			return f
		}
	}
	return nil
}

// kindsOf returns the kinds of roots in their own spelling, sorted.
func kindsOf(roots []root) (kinds []string) {
	for _, r := range roots {
		kinds = append(kinds, r.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// pick returns the root of a kind. It is absent if there is none.
func (d descriptors) pick(roots []root, kind string) (root, error) {
	matches := slices.DeleteFunc(slices.Clone(roots), func(r root) bool { return !spelling.Same(r.kind, kind) })
	if len(matches) == 0 {
		return root{}, fault.Absent("there is no kind %s%s", kind, spelling.Suggest(kind, kindsOf(roots)))
	}
	if len(matches) > 1 {
		// Older API versions stay in the descriptors, for conversion.
		version := d.versionInUse(matches[0].kind)
		matches = slices.DeleteFunc(matches, func(r root) bool {
			return string(r.message.Parent().Name()) != version
		})
	}
	if len(matches) != 1 {
		const format = "%s has several input messages, and nothing says which is in use: upgrade planton"
		return root{}, fault.Refused(format, kind)
	}
	return matches[0], nil
}

// versionInUse returns the API version that the enum of kinds gives a kind, or nothing.
func (d descriptors) versionInUse(kind string) string {
	marker := protowire.AppendTag(nil, contract.OptionKindMeta, protowire.BytesType)
	for _, path := range slices.Sorted(maps.Keys(d)) {
		if !bytes.Contains(d[path], marker) || !bytes.Contains(d[path], []byte(kind)) {
			continue
		}
		for _, enum := range d.file(path).GetEnumType() {
			for _, value := range enum.GetValue() {
				if value.GetName() == kind {
					meta, _ := bytesField(encoded(value.GetOptions()), contract.OptionKindMeta)
					version, _ := bytesField(meta, contract.KindMetaVersion)
					return string(version)
				}
			}
		}
	}
	return ""
}

// closure returns the given files and all that they import, each after its imports.
func (d descriptors) closure(paths ...string) (files []*descriptorpb.FileDescriptorProto) {
	seen := map[string]bool{}
	var add func(path string)
	add = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		file := d.file(path)
		if file == nil {
			return // linking reports it, unless it is a standard one
		}
		for _, dependency := range file.GetDependency() {
			add(dependency)
		}
		files = append(files, file)
	}
	for _, path := range paths {
		add(path)
	}
	return files
}

// only returns what the given roots need.
func (d descriptors) only(roots ...root) descriptors {
	kept := descriptors{}
	for _, r := range roots {
		for _, file := range d.closure(r.file) {
			kept[file.GetName()] = d[file.GetName()]
		}
	}
	return kept
}
