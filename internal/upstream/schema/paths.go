package schema

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/fieldpath"
)

// CheckPath fails unless a reference's path leads to a single value of the kind. It reports whether that is sensitive.
func (s *Schema) CheckPath(path fieldpath.Path) (sensitive bool, _ error) {
	message := s.Target
	for i := 0; i < len(path); i++ {
		if isWellKnown(message) {
			return sensitive, nil // it may hold anything
		}
		if message == nil {
			return false, fmt.Errorf("%s is a single value, with no %s in it", path[:i], path[i])
		}
		f, err := fieldLike(message, path[:i+1])
		if err != nil {
			return false, err
		}
		sensitive = sensitive || isSensitive(f)
		message = elementOf(f).Message()
		if !f.IsList() && !f.IsMap() {
			continue
		}
		i++
		if i == len(path) {
			return false, fmt.Errorf("%s has several values: name one, as in %[1]s[0] or %[1]s.KEY", path)
		}
		if f.IsList() && !isIndex(path[i]) {
			return false, fmt.Errorf("%s is a list, so an index comes next, as in %[1]s[0]", path[:i])
		}
		if f.IsMap() && (message == nil || referenceField(message) != nil) {
			return sensitive, nil // the rest is a key, with any dots that it has
		}
	}
	if message != nil && !isWellKnown(message) && referenceField(message) == nil {
		return false, fmt.Errorf("%s is a mapping: name one of %s", path, strings.Join(fieldNames(message), ", "))
	}
	return sensitive, nil
}

func isIndex(step string) bool {
	_, err := strconv.ParseUint(step, 10, 31)
	return err == nil || step == fieldpath.Every
}

// fieldLike finds the last step of a path in a message, in any case.
func fieldLike(m protoreflect.MessageDescriptor, path fieldpath.Path) (protoreflect.FieldDescriptor, error) {
	step := path[len(path)-1]
	for f := range fieldsOf(m) {
		if spelling.Same(string(f.Name()), step) {
			return f, nil
		}
	}
	const mostListed = 12
	names := fieldNames(m)
	hint := spelling.Suggest(step, names)
	if hint == "" && len(names) > 0 && len(names) <= mostListed {
		hint = "; there are " + strings.Join(names, ", ")
	}
	return nil, fmt.Errorf("there is no field %.200s%s", path, hint)
}

func fieldNames(m protoreflect.MessageDescriptor) (names []string) {
	for f := range fieldsOf(m) {
		names = append(names, string(f.Name()))
	}
	return names
}
