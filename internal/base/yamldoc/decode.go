package yamldoc

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// Decode fills the struct at v from n, by its yaml tags. Keys may be in any
// case and with any separators; an unknown one is an error.
func Decode[T any](n *Node, v *T) error {
	var problems Problems
	decode(&problems, n, reflect.ValueOf(v).Elem(), "")
	return problems.Err()
}

func decode(problems *Problems, n *Node, v reflect.Value, path string) {
	if n.Kind == Null {
		return
	}
	switch want := shapeOf(v); {
	case want == List:
		decodeList(problems, n, v, path)
	case want != n.Kind:
		problems.Add(n.Position, path, "expected %s, found %s", want, n.Kind)
	case want == Scalar:
		if err := SetText(v, n.Text); err != nil {
			problems.Add(n.Position, path, "%v", err)
		}
	case v.Kind() == reflect.Map:
		decodeMap(problems, n, v, path)
	default:
		decodeStruct(problems, n, v, path)
	}
}

// shapeOf returns the kind of node that fills v.
func shapeOf(v reflect.Value) Kind {
	if _, isText := v.Addr().Interface().(encoding.TextUnmarshaler); isText {
		return Scalar
	}
	switch v.Kind() {
	case reflect.Slice:
		return List
	case reflect.Struct, reflect.Map:
		return Map
	}
	return Scalar
}

func decodeList(problems *Problems, n *Node, v reflect.Value, path string) {
	items := n.asList()
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		decode(problems, item, v.Index(i), fmt.Sprintf("%s[%d]", path, i))
	}
}

func decodeMap(problems *Problems, n *Node, v reflect.Value, path string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, f := range n.Fields {
		value := reflect.New(v.Type().Elem()).Elem()
		decode(problems, f.Value, value, Join(path, f.Key))
		v.SetMapIndex(reflect.ValueOf(f.Key), value)
	}
}

func decodeStruct(problems *Problems, n *Node, v reflect.Value, path string) {
	before := len(problems.list)
	var keys []string
	for field := range v.Type().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		keys = append(keys, strings.TrimPrefix(key, "-")) // "-" is no key
	}
	firstLines := map[int]int{}
	for _, f := range n.Fields {
		i := slices.IndexFunc(keys, func(key string) bool { return key != "" && spelling.Same(key, f.Key) })
		if i < 0 {
			problems.Add(f.Position, path, "unknown key %q%s", f.Key, spelling.Suggest(f.Key, keys))
			continue
		}
		if first, seen := firstLines[i]; seen {
			problems.Add(f.Position, path, duplicateKey, f.Key, first)
			continue
		}
		firstLines[i] = f.Line
		decode(problems, f.Value, v.Field(i), Join(path, keys[i]))
	}
	if path == "" || len(problems.list) > before {
		return // the whole document is for the caller to validate, and a part with mistakes would only add more
	}
	if checked, ok := v.Interface().(interface{ Validate() error }); ok {
		if err := checked.Validate(); err != nil {
			problems.Add(n.Position, path, "%v", err)
		}
	}
}

// SetText parses text into a string, a boolean, an integer or an [encoding.TextUnmarshaler].
func SetText(v reflect.Value, text string) error {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *bool:
		value, ok := Bool(text)
		if !ok && text != "0" && text != "1" {
			return fmt.Errorf("%q is not true or false", text)
		}
		*target = value || text == "1"
	case *int, *int64:
		value, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil || value < 0 {
			return fmt.Errorf("%q is not a whole number of zero or more", text)
		}
		v.SetInt(value)
	default:
		v.SetString(text)
	}
	return nil
}
