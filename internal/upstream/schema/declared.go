package schema

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// HasOutput reports whether the kind declares a stack's output, or the one that it is a dotted part of.
func (s *Schema) HasOutput(output string) bool {
	outputs := s.outputs()
	if outputs == nil {
		return false
	}
	top, _, _ := strings.Cut(output, ".")
	for f := range fieldsOf(outputs) {
		if spelling.Same(string(f.Name()), top) {
			return true
		}
	}
	return false
}

// outputs returns the message at status.outputs, or nil.
func (s *Schema) outputs() protoreflect.MessageDescriptor {
	outputs := s.Target
	for _, step := range []string{"status", "outputs"} {
		f := findField(outputs, step)
		if f == nil || f.Message() == nil {
			return nil
		}
		outputs = f.Message()
	}
	return outputs
}
