// Package yamldoc reads one YAML or JSON document as people save it, into a
// tree that remembers lines and keeps each scalar as it was typed.
package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// The limits on a document.
const (
	MaxSize  = 4 << 20
	maxDepth = 64
	maxNodes = 200_000 // with aliases expanded
	// maxText bounds what aliases of long strings can expand to.
	maxText = 4 * MaxSize
	// maxMarks bounds the parser, which builds every value before they can be counted. A mark brings at most two.
	maxMarks = 2 * maxNodes
)

// ReadFile reads the document at path.
func ReadFile(path string) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	defer f.Close()
	return Read(path, f)
}

// Read reads a document. name is what errors call it. An empty one is a null node.
func Read(name string, r io.Reader) (*Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if fault.Known(err) {
		return nil, err
	}
	if err != nil {
		return nil, fault.Invalid("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return nil, fault.Invalid("%s: the file is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	data, err = normalize(name, data)
	if err != nil {
		return nil, err
	}
	if countMarks(data) > maxMarks {
		const format = "%s: the file is over the limit of %d commas, colons, brackets and list dashes"
		return nil, fault.Invalid(format, name, maxMarks)
	}
	return parse(name, data)
}

// parse returns the one document in data that is not empty.
func parse(name string, data []byte) (*Node, error) {
	root := &Node{Position: Position{name, 1}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return nil, syntaxError(name, data, err)
		}
		b := builder{file: name}
		n, err := b.build(doc.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if n.Kind == Null {
			continue
		}
		if root.Kind != Null {
			const format = "%s: a second document starts here; put each document in a file of its own"
			return nil, fault.Invalid(format, Position{name, doc.Line})
		}
		root = n
	}
}

// countMarks counts the characters that can start a value, in strings too.
func countMarks(data []byte) (n int) {
	for i, c := range data {
		switch c {
		case ',', ':', '[', '{', '?':
			n++
		case '-':
			// Some of YAML's line breaks are outside ASCII.
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				n++
			}
		}
	}
	return n
}

// builder turns the parser's tree into ours, within the limits.
type builder struct {
	file        string
	nodes, text int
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
			return fault.Invalid("%s: "+duplicateKey, key.Position, key.Text, first)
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

const duplicateKey = "duplicate key %q, first set on line %d; keep one of them"
