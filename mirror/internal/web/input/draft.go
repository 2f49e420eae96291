package input

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// maxItems bounds a list that must have several.
const maxItems = 8

// choices say which example a path gets. A field that is among them is written even if it is not required.
type choices map[string]int

// slot is a path that can be given an example.
type slot struct {
	path, parent string
	// examples is how many it has.
	examples int
}

// draft writes one manifest, and notes where it could have been written otherwise.
type draft struct {
	chosen choices
	slots  []slot
}

func (d *draft) write(s *schema.Schema, apiVersion string) (string, error) {
	manifest := mapping()
	if apiVersion := cmp.Or(s.APIVersion(), apiVersion); apiVersion != "" {
		put(manifest, "apiVersion", text(apiVersion))
	}
	put(manifest, "kind", text(s.Kind()))
	metadata := mapping()
	put(metadata, "name", text("example"))
	put(manifest, "metadata", metadata)
	if spec := specOf(s); spec != nil {
		put(manifest, "spec", d.message(spec, "spec"))
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(manifest); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}

// slotsAt returns the slots whose value can bear on a problem: its own, and those directly below it.
// A problem at a path that has none, as a oneof's, is its parent's.
func (d *draft) slotsAt(path string) []slot {
	var found []slot
	for _, s := range d.slots {
		if s.path == path || s.parent == path {
			found = append(found, s)
		}
	}
	if dot := strings.LastIndexByte(path, '.'); len(found) == 0 && dot > 0 {
		return d.slotsAt(path[:dot])
	}
	return found
}

func (d *draft) message(m protoreflect.MessageDescriptor, path string) *yaml.Node {
	node := mapping()
	if strings.Count(path, ".") > maxDepth {
		return node
	}
	for f := range fieldsOf(m) {
		fieldPath := path + "." + f.JSONName()
		d.slots = append(d.slots, slot{path: fieldPath, parent: path, examples: max(1, len(examplesOf(f)))})
		choice, isChosen := d.chosen[fieldPath]
		// An empty value-or-reference passes the rules, and then deploys nothing that was meant.
		isValue := f.Name() == "value" && m.Fields().ByName("value_from") != nil
		if isChosen || isValue || schema.NeedsValue(f) {
			put(node, f.JSONName(), d.field(f, fieldPath, choice))
		}
	}
	return node
}

func (d *draft) field(f protoreflect.FieldDescriptor, path string, choice int) *yaml.Node {
	switch {
	case f.IsList():
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range int(min(max(1, rulesOf(f).GetRepeated().GetMinItems()), maxItems)) {
			list.Content = append(list.Content, d.element(f, path, fmt.Sprintf("%s[%d]", path, i), choice))
		}
		return list
	case f.IsMap():
		key := examplesOf(f.MapKey())[0]
		entries := mapping()
		put(entries, key, d.element(f, path, fmt.Sprintf("%s[%q]", path, key), choice))
		return entries
	}
	return d.value(f, path, choice)
}

// element writes one value of a list or a map.
func (d *draft) element(f protoreflect.FieldDescriptor, parent, path string, usual int) *yaml.Node {
	d.slots = append(d.slots, slot{path: path, parent: parent, examples: len(examplesOf(f))})
	choice, isChosen := d.chosen[path]
	if !isChosen {
		choice = usual
	}
	return d.value(f, path, choice)
}

func (d *draft) value(f protoreflect.FieldDescriptor, path string, choice int) *yaml.Node {
	examples := examplesOf(f)
	element := elementOf(f)
	m := element.Message()
	switch {
	case m != nil && !isWellKnown(m):
		return d.message(m, path)
	case m != nil && m.Name() == "ListValue":
		return &yaml.Node{Kind: yaml.SequenceNode}
	case len(examples) == 0:
		return mapping()
	case element.Kind() == protoreflect.StringKind || element.Kind() == protoreflect.EnumKind:
		return text(examples[choice])
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: examples[choice]}
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// text is quoted wherever it could be read as anything else.
func text(value string) *yaml.Node {
	node := &yaml.Node{}
	_ = node.Encode(value) // a string always encodes
	return node
}

func put(m *yaml.Node, key string, value *yaml.Node) { m.Content = append(m.Content, text(key), value) }
