package yamldoc

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// Problems collects what is wrong with a document, so that all of it is reported at once.
type Problems struct{ list []problem }

type problem struct {
	at   Position
	text string
}

// Add notes a problem with the value at path.
func (p *Problems) Add(at Position, path, format string, args ...any) {
	if path != "" {
		path += ": "
	}
	p.list = append(p.list, problem{at, path + fmt.Sprintf(format, args...)})
}

// Err returns the problems, one a line in the order of the file, or nil.
func (p *Problems) Err() error {
	if len(p.list) == 0 {
		return nil
	}
	slices.SortStableFunc(p.list, func(a, b problem) int {
		return cmp.Or(strings.Compare(a.at.File, b.at.File), a.at.Line-b.at.Line)
	})
	const most = 100
	var lines []string
	for _, item := range p.list[:min(len(p.list), most)] {
		lines = append(lines, item.at.String()+": "+item.text)
	}
	if len(p.list) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(p.list)-most))
	}
	if len(lines) > 1 {
		return fault.Invalid("%d problems:\n%s", len(p.list), strings.Join(lines, "\n"))
	}
	return fault.Invalid("%s", lines[0])
}

// Join extends a field path.
func Join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// Decode fills the struct at v from n, by its yaml tags. Keys may be in any
// case and with any separators; an unknown one is an error.
func Decode[T any](n *Node, v *T) error {
	var problems Problems
	decode(&problems, n, reflect.ValueOf(v).Elem(), "")
	return problems.Err()
}

func decode(problems *Problems, n *Node, v reflect.Value, path string) {
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case n.Kind == Null:
	case !isText && v.Kind() == reflect.Slice:
		items := n.Items
		if n.Kind != List {
			items = []*Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			decode(problems, item, v.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case isText || v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		if n.Kind != Scalar {
			problems.Add(n.Position, path, "expected %s, found %s", Scalar, n.Kind)
		} else if err := SetText(v, n.Text); err != nil {
			problems.Add(n.Position, path, "%v", err)
		}
	case n.Kind != Map:
		problems.Add(n.Position, path, "expected %s, found %s", Map, n.Kind)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, f := range n.Fields {
			value := reflect.New(v.Type().Elem()).Elem()
			decode(problems, f.Value, value, Join(path, f.Key))
			v.SetMapIndex(reflect.ValueOf(f.Key), value)
		}
	default:
		decodeStruct(problems, n, v, path)
	}
}

func decodeStruct(problems *Problems, n *Node, v reflect.Value, path string) {
	before := len(problems.list)
	var keys []string
	for field := range v.Type().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		keys = append(keys, key)
	}
	lines := map[int]int{}
	for _, f := range n.Fields {
		i := slices.IndexFunc(keys, func(key string) bool { return key != "" && spelling.Fold(key) == spelling.Fold(f.Key) })
		if i < 0 {
			problems.Add(f.Position, path, "unknown key %q%s", f.Key, spelling.Suggest(f.Key, keys))
		} else if first, seen := lines[i]; seen {
			problems.Add(f.Position, path, "duplicate key %q, first set on line %d; keep one of them", f.Key, first)
		} else {
			lines[i] = f.Line
			decode(problems, f.Value, v.Field(i), Join(path, keys[i]))
		}
	}
	if checked, ok := v.Interface().(interface{ Validate() error }); ok && path != "" && len(problems.list) == before {
		if err := checked.Validate(); err != nil {
			problems.Add(n.Position, path, "%v", err)
		}
	}
}

// SetText parses text into a string, a boolean, an int or an [encoding.TextUnmarshaler].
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
	case *int:
		value, err := strconv.Atoi(text)
		if err != nil || value < 0 {
			return fmt.Errorf("%q is not a whole number of zero or more", text)
		}
		*target = value
	default:
		v.SetString(text)
	}
	return nil
}
