package fieldpath

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
)

// Values are the single values of a document. A program may export a list or an
// object whole, or each of its parts under a dotted name, and both come to the same here.
type Values []leaf

type leaf struct {
	path Path
	// text is empty for null, and for a list or an object with nothing in it.
	text string
}

// OfObject flattens the members of a JSON object, such as a state's outputs.
func OfObject(members map[string]json.RawMessage) Values {
	var all Values
	for key, member := range members {
		all.add(Split(key), member)
	}
	return all.sorted()
}

// OfDocument flattens a JSON document.
func OfDocument(document []byte) Values {
	var all Values
	all.add(nil, document)
	return all.sorted()
}

func (v *Values) add(path Path, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	var text string
	switch {
	case json.Unmarshal(value, &text) == nil: // null too
	case json.Unmarshal(value, &object) == nil:
		for key, member := range object {
			v.add(slices.Concat(path, Split(key)), member)
		}
	case json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			v.add(slices.Concat(path, Path{strconv.Itoa(i)}), item)
		}
	default:
		text = plainNumber(string(bytes.TrimSpace(value)))
	}
	if len(object)+len(list) == 0 {
		*v = append(*v, leaf{path: path, text: text})
	}
}

// plainNumber writes 1e+06 and 8080.0 as whole numbers. It leaves all else as it is, such as an id of many digits.
func plainNumber(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !strings.ContainsAny(text, ".eE") {
		return text
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// sorted puts the tenth item after the ninth.
func (v Values) sorted() Values {
	compareSteps := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }
	slices.SortFunc(v, func(a, b leaf) int { return slices.CompareFunc(a.path, b.path, compareSteps) })
	return v
}

// ErrEmpty means that a path leads to nothing, or to an empty value.
var ErrEmpty = errors.New("has no value")

// Find returns the value at a path, or one for each item if it has [Every]. None is ever empty.
// Its errors complete a sentence that starts with the path.
func (v Values) Find(path Path) (texts []string, _ error) {
	found, err := v.narrow(path, 0)
	if err != nil {
		return nil, err
	}
	for _, l := range found {
		if l.text == "" {
			return nil, ErrEmpty
		}
		texts = append(texts, l.text)
	}
	if len(texts) > 1 && !path.IsMany() && len(slices.Compact(slices.Clone(texts))) > 1 {
		return nil, errors.New("has several values, under names that are spelt alike")
	}
	if !path.IsMany() {
		texts = texts[:1]
	}
	return texts, nil
}

// narrow returns the leaves that match a path from a depth on. It fails rather than return none, or leave out an item.
func (v Values) narrow(path Path, depth int) (Values, error) {
	if len(v) == 0 {
		return nil, ErrEmpty
	}
	if depth == len(path) {
		return v.single(depth)
	}
	if path[depth] != Every {
		return v.below(path[depth], depth).narrow(path, depth+1)
	}
	var all Values
	for _, item := range v.items(depth) {
		found, err := item.narrow(path, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(all) == 0 {
		return nil, ErrEmpty
	}
	return all, nil
}

// single returns the leaves that end at a depth. Others may only have keys that go on after a dot.
func (v Values) single(depth int) (Values, error) {
	// A field that takes a value or a reference has the first under this name.
	for _, rest := range []Path{{}, {"value"}} {
		found := slices.DeleteFunc(slices.Clone(v), func(l leaf) bool { return !slices.Equal(l.path[depth:], rest) })
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, fmt.Errorf("is a list or a mapping: name a single value in it, such as %s", v[0].path[depth:])
}

// below returns the leaves with a step at a depth: as it is spelt if there are any, and otherwise in another case.
func (v Values) below(step string, depth int) Values {
	var exact, alike Values
	for _, l := range v {
		switch {
		case len(l.path) <= depth:
		case l.path[depth] == step:
			exact = append(exact, l)
		case spelling.Same(l.path[depth], step):
			alike = append(alike, l)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return alike
}

// items groups sorted leaves by their step at a depth.
func (v Values) items(depth int) (items []Values) {
	for _, l := range v {
		if len(l.path) <= depth {
			continue
		}
		last := len(items) - 1
		if last >= 0 && items[last][0].path[depth] == l.path[depth] {
			items[last] = append(items[last], l)
			continue
		}
		items = append(items, Values{l})
	}
	return items
}
