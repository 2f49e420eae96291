package schema

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Schema is the input of one kind of component.
type Schema struct {
	files *protoregistry.Files
	// Input is the component's whole input, and Target the manifest inside it.
	Input, Target protoreflect.MessageDescriptor
	// variables are the input variables that the binary names. A schema from a bundle has none.
	variables []string
	// validator compiles the rules, which takes far longer than to check a manifest against them.
	validator func() (protovalidate.Validator, error)
}

// Load returns the schema of a kind from the binary at path. It returns nil for
// a program that was not built from Planton's API, and has no schema. cache,
// unless empty, is a file in which to keep the scan.
func Load(path, cache, kind string) (*Schema, error) {
	e, err := cached(cache, func() (extract, error) { return scanFile(path) })
	if err != nil {
		return nil, err
	}
	return e.link(kind)
}

// Contract returns what the CLI of the component's release would do. tag may be empty.
func (s *Schema) Contract(tag string) contract.Contract {
	return contract.Detect(contract.Evidence{
		Message: string(s.Input.FullName()), File: s.Input.ParentFile().Path(), Variables: s.variables, Tag: tag,
	})
}

// InputVariable returns the variable in which the binary looks for its input's path.
func (s *Schema) InputVariable() (string, error) {
	if len(s.variables) == 0 {
		return "", fault.Refused("the component names none of the variables by which planton passes an input, "+
			"such as %s: its release is newer than this planton, so upgrade it", contract.Channels[0].Path)
	}
	return s.variables[0], nil
}

// resolver looks among the recovered files, then among our own.
type resolver struct{ *protoregistry.Files }

func (r resolver) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if isStandard(path) {
		return protoregistry.GlobalFiles.FindFileByPath(path)
	}
	return r.Files.FindFileByPath(path)
}

func (r resolver) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if d, err := r.Files.FindDescriptorByName(name); err == nil {
		return d, nil
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}

// errNoRoot stops a deploy: running without its defaults would change what is deployed.
var errNoRoot = fault.Refused("the component was built from Planton's API, but has no input message of a shape that " +
	"this planton knows, so its defaults cannot be applied: upgrade planton, or use an earlier release")

// link builds the schema of a kind.
func (e extract) link(kind string) (*Schema, error) {
	roots := e.Files.roots()
	if len(roots) == 0 && e.Planton {
		return nil, errNoRoot
	}
	if len(roots) == 0 {
		return nil, nil
	}
	r, err := e.Files.pick(roots, kind)
	if errors.Is(err, artifact.ErrAbsent) {
		kinds := kindsOf(roots)
		taken, hint := strings.Join(kinds, " or "), spelling.Suggest(kind, kinds)
		return nil, fault.Invalid("the kind is %s, but the program takes %s%s", kind, taken, hint)
	}
	if err != nil {
		return nil, err
	}
	files, err := register(e.Files.closure(r.file))
	if err != nil {
		return nil, fault.Corrupt("the component has a schema that cannot be read: %w", err)
	}
	found, _ := files.FindDescriptorByName(r.message)
	input, ok := found.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, errNoRoot
	}
	target := input.Fields().ByName("target").Message()
	s := &Schema{files: files, Input: input, Target: target, variables: e.Variables}
	s.validator = sync.OnceValues(s.newValidator)
	return s, nil
}

func register(raw []*descriptorpb.FileDescriptorProto) (*protoregistry.Files, error) {
	files := &protoregistry.Files{}
	for _, descriptor := range raw {
		file, err := protodesc.NewFile(descriptor, resolver{files})
		if err != nil {
			return nil, err
		}
		if err := files.RegisterFile(file); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Kind returns the kind in its own spelling.
func (s *Schema) Kind() string { return string(s.Target.Name()) }

// APIVersion returns the one that the kind's rules require, if they do.
func (s *Schema) APIVersion() string {
	f := s.Target.Fields().ByName("api_version")
	if !isText(f) {
		return ""
	}
	return rulesOf(f).GetString().GetConst()
}

func fieldsOf(m protoreflect.MessageDescriptor) iter.Seq[protoreflect.FieldDescriptor] {
	return func(yield func(protoreflect.FieldDescriptor) bool) {
		for i := range m.Fields().Len() {
			if !yield(m.Fields().Get(i)) {
				return
			}
		}
	}
}

// findField finds a field by its camelCase or snake_case name, or returns nil.
func findField(m protoreflect.MessageDescriptor, key string) protoreflect.FieldDescriptor {
	return cmp.Or(m.Fields().ByJSONName(key), m.Fields().ByName(protoreflect.Name(key)))
}

// fieldNamed is findField that says what may have been meant.
func fieldNamed(m protoreflect.MessageDescriptor, key string) (protoreflect.FieldDescriptor, error) {
	if f := findField(m, key); f != nil {
		return f, nil
	}
	var names []string
	for f := range fieldsOf(m) {
		names = append(names, f.JSONName())
	}
	return nil, fmt.Errorf("unknown field %q%s", key, spelling.Suggest(key, names))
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
