package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

const pathStep = `(?:[^.\[\]=,\\]|\\.)+|\[\d+\]|\["[^"]*"\]`

var (
	stepSyntax       = regexp.MustCompile(`^\.?(` + pathStep + `)`)
	assignmentSyntax = regexp.MustCompile(`(?s)^((?:\.?(?:` + pathStep + `))+)=(.*)$`)
	// Another assignment can only start with a field of the manifest's root.
	nextAssignment = regexp.MustCompile(`,(?:spec|metadata|status)\.(?:\.?(?:` + pathStep + `))+=`)
	escaped        = regexp.MustCompile(`\\(.)`)
)

// Set applies one --set flag to a manifest: PATH=VALUE, or several joined by
// commas. s may be nil, for a program with no schema.
func Set(s *Schema, manifest *yamldoc.Node, flag string) error {
	if !utf8.ValidString(flag) {
		return fault.Invalid("--set: the value is not UTF-8 text; " +
			"check the terminal's encoding, or use base64 for bytes")
	}
	for flag != "" {
		var assignment string
		assignment, flag = cutAssignment(flag)
		m := assignmentSyntax.FindStringSubmatch(assignment)
		if m == nil {
			const examples = `spec.ports[0].name=http or metadata.labels["a.b/c"]=x`
			return fault.Invalid("--set: write PATH=VALUE, as in %s", examples)
		}
		if err := rootOf(s, manifest).set(m[1], m[2], yamldoc.Position{File: "--set"}); err != nil {
			return fault.Invalid("--set: %s: %w", m[1], err)
		}
	}
	return nil
}

// Assigned returns the place of the single value that PATH=TEXT names, and the text. s may be nil.
func Assigned(s *Schema, manifest *yamldoc.Node, assignment string, at yamldoc.Position) (Slot, string, error) {
	m := assignmentSyntax.FindStringSubmatch(assignment)
	if m == nil {
		return Slot{}, "", fault.Invalid("%s: write the field's path, and then =", at)
	}
	c, err := rootOf(s, manifest).follow(m[1], at)
	if err != nil {
		return Slot{}, "", fault.Invalid("%s: %s: %w", at, m[1], err)
	}
	if c.message != nil || c.container != nil {
		return Slot{}, "", fault.Invalid("%s: %s is not text: name a field in it, such as value", at, m[1])
	}
	if s != nil {
		slots := s.specSlots(manifest)
		if i := slices.IndexFunc(slots, func(slot Slot) bool { return slot.Node == c.node }); i >= 0 {
			return slots[i], m[2], nil
		}
	}
	return Slot{Node: c.node, Path: m[1]}, m[2], nil
}

func rootOf(s *Schema, manifest *yamldoc.Node) cursor {
	if s == nil {
		return cursor{node: manifest}
	}
	return cursor{node: manifest, message: s.Target}
}

func cutAssignment(flag string) (first, rest string) {
	comma := nextAssignment.FindStringIndex(flag)
	if comma == nil {
		return flag, ""
	}
	return flag[:comma[0]], flag[comma[0]+1:]
}

// cursor is a place in a manifest, and what the schema says of it. With no
// schema, or inside a Struct, message and container are nil and scalar is false.
type cursor struct {
	node      *yamldoc.Node
	message   protoreflect.MessageDescriptor
	container protoreflect.FieldDescriptor // a list or a map
	scalar    bool
}

// follow enters each step of a well-formed path, and makes what is missing on the way.
func (c cursor) follow(path string, at yamldoc.Position) (_ cursor, err error) {
	for path != "" {
		m := stepSyntax.FindStringSubmatch(path)
		path = path[len(m[0]):]
		c, err = c.step(m[1], at)
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func (c cursor) set(path, value string, at yamldoc.Position) error {
	c, err := c.follow(path, at)
	if err != nil {
		return err
	}
	// A list, a map or a message is written as YAML. Any other value is the text itself.
	if c.container != nil || c.message != nil || !c.scalar && strings.IndexAny(value, `[{"`) == 0 {
		parsed, err := yamldoc.Read(at.File, strings.NewReader(value))
		if err != nil {
			return err
		}
		*c.node = *parsed
		return nil
	}
	*c.node = yamldoc.Node{Position: at, Kind: yamldoc.Scalar, Text: value}
	return nil
}

// step enters a key, a ["quoted key"] or an [index].
func (c cursor) step(text string, at yamldoc.Position) (cursor, error) {
	if quoted, ok := strings.CutPrefix(text, `["`); ok {
		return c.key(strings.TrimSuffix(quoted, `"]`), at)
	}
	if index, err := strconv.Atoi(strings.Trim(text, "[]")); err == nil && text[0] == '[' {
		return c.item(index, at)
	}
	return c.key(escaped.ReplaceAllString(text, "$1"), at)
}

// mayBe reports whether the node is of a kind, or is empty and can become one.
func (c cursor) mayBe(kind yamldoc.Kind) bool {
	return c.node.Kind == kind || c.node.Kind == yamldoc.Null
}

func element(node *yamldoc.Node, f protoreflect.FieldDescriptor) cursor {
	if f == nil || isWellKnown(f.Message()) {
		return cursor{node: node}
	}
	return cursor{node: node, message: f.Message(), scalar: f.Message() == nil}
}

func (c cursor) item(index int, at yamldoc.Position) (cursor, error) {
	isMap := c.container != nil && !c.container.IsList()
	if c.scalar || c.message != nil || isMap || !c.mayBe(yamldoc.List) {
		return c, errors.New("only a list takes an index")
	}
	c.node.Kind = yamldoc.List
	next := len(c.node.Items)
	if index > next {
		return c, fmt.Errorf("the list has %d items, so the next index is %[1]d", next)
	}
	if index == next {
		c.node.Items = append(c.node.Items, &yamldoc.Node{Position: at})
	}
	return element(c.node.Items[index], c.container), nil
}

func (c cursor) key(key string, at yamldoc.Position) (_ cursor, err error) {
	isList := c.container != nil && c.container.IsList()
	if c.scalar || isList || !c.mayBe(yamldoc.Map) {
		return c, fmt.Errorf("%q follows something that is not a mapping; for a key with dots write [\"a.b\"]", key)
	}
	same := func(other string) bool { return other == key }
	var f protoreflect.FieldDescriptor
	if c.container != nil {
		f = c.container.MapValue()
	} else if c.message != nil {
		f, err = fieldNamed(c.message, key)
		if err != nil {
			return c, err
		}
		same = func(other string) bool { return other == f.JSONName() || other == string(f.Name()) }
		// Setting one member of a oneof, such as value, replaces another, such as valueFrom.
		c.node.Fields = slices.DeleteFunc(c.node.Fields, func(entry yamldoc.Field) bool {
			other, _ := fieldNamed(c.message, entry.Key)
			oneof := f.ContainingOneof()
			return oneof != nil && other != nil && other != f && other.ContainingOneof() == oneof
		})
	}
	i := slices.IndexFunc(c.node.Fields, func(entry yamldoc.Field) bool { return same(entry.Key) })
	c.node.Kind = yamldoc.Map
	if i < 0 {
		i = len(c.node.Fields)
		added := yamldoc.Field{Position: at, Key: key, Value: &yamldoc.Node{Position: at}}
		c.node.Fields = append(c.node.Fields, added)
	}
	if f != nil && (f.IsList() || f.IsMap()) {
		return cursor{node: c.node.Fields[i].Value, container: f}, nil
	}
	return element(c.node.Fields[i].Value, f), nil
}
