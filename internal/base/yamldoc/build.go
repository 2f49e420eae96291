package yamldoc

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// builder turns the parser's tree into ours, within the limits.
type builder struct {
	file        string
	nodes, text int
	// earlier counts the nodes of the file's documents before this one.
	earlier int
}

func (b *builder) document(y *yaml.Node) (*Node, error) {
	b.earlier += b.nodes
	b.nodes = 0
	return b.build(y, 0)
}

func (b *builder) build(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{Position: Position{b.file, y.Line}}
	b.nodes++
	b.text += len(y.Value)
	if err := b.checkLimits(n.Position, depth); err != nil {
		return nil, err
	}
	switch y.Kind {
	case yaml.AliasNode:
		return b.build(y.Alias, depth+1)
	case yaml.MappingNode:
		n.Kind = Map
		return n, b.fields(n, y.Content, depth)
	case yaml.SequenceNode:
		n.Kind = List
		return n, b.items(n, y.Content, depth)
	}
	n.Text = y.Value
	if tag := y.ShortTag(); tag != "!!null" {
		n.Kind = Scalar
		n.Quoted = y.Style != 0 && tag == "!!str"
	}
	return n, nil
}

func (b *builder) checkLimits(at Position, depth int) error {
	if depth > maxDepth {
		const format = "%s: values are nested deeper than the limit of %d, or an alias contains itself"
		return fault.Invalid(format, at, maxDepth)
	}
	if b.nodes > maxNodes || b.text > maxText {
		const format = "%s: with its aliases expanded, the document is over the limit of %d values or %d MiB"
		return fault.Invalid(format, at, maxNodes, maxText>>20)
	}
	if b.earlier+b.nodes > maxFileNodes {
		return fault.Invalid("%s: the file's documents are over the limit of %d values: split it", at, maxFileNodes)
	}
	return nil
}

func (b *builder) items(n *Node, children []*yaml.Node, depth int) error {
	for _, child := range children {
		item, err := b.build(child, depth+1)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	return nil
}

func (b *builder) fields(n *Node, pairs []*yaml.Node, depth int) error {
	firstLines := map[string]int{}
	var merged []*Node
	for pair := range slices.Chunk(pairs, 2) {
		key, err := b.build(pair[0], depth+1)
		if err != nil {
			return err
		}
		value, err := b.build(pair[1], depth+1)
		if err != nil {
			return err
		}
		if pair[0].ShortTag() == "!!merge" {
			n.merge = key.Position
			merged = append(merged, value.asList()...)
			continue
		}
		if key.Kind == List || key.Kind == Map {
			return fault.Invalid("%s: a key must be text; is this an unexpanded {{ template }}?", key.Position)
		}
		if first, seen := firstLines[key.Text]; seen {
			return duplicateError(key, first, depth)
		}
		firstLines[key.Text] = key.Line
		n.Fields = append(n.Fields, Field{key.Position, key.Text, value})
	}
	for _, m := range merged {
		if m.Kind != Map {
			return fault.Invalid("%s: << can only merge a mapping", m.Position)
		}
		for _, f := range m.Fields {
			if _, seen := firstLines[f.Key]; !seen {
				firstLines[f.Key] = f.Line
				n.Fields = append(n.Fields, f)
			}
		}
	}
	return nil
}

const (
	setTwice     = "duplicate key %q, first set on line %d; "
	duplicateKey = setTwice + "keep one of them"
)

func duplicateError(key *Node, firstLine, depth int) error {
	if depth == 0 && (key.Text == "apiVersion" || key.Text == "kind") {
		const format = "%s: " + setTwice + "put a line of --- between manifests, or keep one of the keys"
		return fault.Invalid(format, key.Position, key.Text, firstLine)
	}
	return fault.Invalid("%s: "+duplicateKey, key.Position, key.Text, firstLine)
}
