// Package yamldoc reads one YAML or JSON document as people save it, into a
// tree that remembers lines and keeps each scalar as it was typed.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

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

// Kind is the shape of a Node.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// Position is where something was written. Line is zero when there is none, as for a flag.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Node is a value, with aliases and merges resolved.
type Node struct {
	Position
	Kind Kind
	// Text is a scalar as typed. Quoted says that it can only be a string.
	Text   string
	Quoted bool
	Items  []*Node
	Fields []Field

	merge Position // of a << in this mapping, if it had one
}

// Children returns a list's items, or a mapping's values.
func (n *Node) Children() []*Node {
	children := slices.Clone(n.Items)
	for _, f := range n.Fields {
		children = append(children, f.Value)
	}
	return children
}

// Merges returns where << was used, at any depth.
func (n *Node) Merges() (places []Position) {
	if n.merge != (Position{}) {
		places = append(places, n.merge)
	}
	for _, child := range n.Children() {
		places = append(places, child.Merges()...)
	}
	return places
}

// Field is one entry of a mapping.
type Field struct {
	Position
	Key   string
	Value *Node
}

// Get returns the value under key, or a null node.
func (n *Node) Get(key string) *Node {
	for _, f := range n.Fields {
		if f.Key == key {
			return f.Value
		}
	}
	return &Node{Position: n.Position}
}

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
	if err != nil && !fault.Known(err) {
		return nil, fault.Invalid("%s: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fault.Invalid("%s: the file is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	if data, err = normalize(name, data); err != nil {
		return nil, err
	}
	if countMarks(data) > maxMarks {
		return nil, fault.Invalid("%s: the file is over the limit of %d commas, colons, brackets and list dashes", name, maxMarks)
	}
	root := &Node{Position: Position{name, 1}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(name, data, err)
		}
		n, err := (&builder{file: name}).build(doc.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case n.Kind != Null && root.Kind != Null:
			return nil, fault.Invalid("%s: a second document starts here; put each document in a file of its own", Position{name, doc.Line})
		case n.Kind != Null:
			root = n
		}
	}
}

// countMarks counts the characters that can start a value, in strings too.
func countMarks(data []byte) (n int) {
	for i, c := range data {
		// Some of YAML's line breaks are outside ASCII.
		if bare := i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~'; c == '-' && bare || strings.IndexByte(",:[{?", c) >= 0 {
			n++
		}
	}
	return n
}

type builder struct {
	file        string
	nodes, text int
}

func (b *builder) build(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{Position: Position{b.file, y.Line}}
	b.nodes, b.text = b.nodes+1, b.text+len(y.Value)
	if depth > maxDepth {
		return nil, fault.Invalid("%s: values are nested deeper than the limit of %d, or an alias contains itself", n.Position, maxDepth)
	} else if b.nodes > maxNodes || b.text > maxText {
		return nil, fault.Invalid("%s: with its aliases expanded, the document is over the limit of %d values or %d MiB", n.Position, maxNodes, maxText>>20)
	}
	switch y.Kind {
	case yaml.AliasNode:
		return b.build(y.Alias, depth+1)
	case yaml.MappingNode:
		n.Kind = Map
		return n, b.fields(n, y.Content, depth)
	case yaml.SequenceNode:
		n.Kind = List
		for _, child := range y.Content {
			item, err := b.build(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	default:
		if n.Text = y.Value; y.ShortTag() != "!!null" {
			n.Kind, n.Quoted = Scalar, y.Style != 0 && y.ShortTag() == "!!str"
		}
	}
	return n, nil
}

func (b *builder) fields(n *Node, pairs []*yaml.Node, depth int) error {
	lines := map[string]int{}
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
		switch first, seen := lines[key.Text]; {
		case pair[0].ShortTag() == "!!merge" && value.Kind == List:
			n.merge, merged = key.Position, append(merged, value.Items...)
		case pair[0].ShortTag() == "!!merge":
			n.merge, merged = key.Position, append(merged, value)
		case key.Kind == List || key.Kind == Map:
			return fault.Invalid("%s: a key must be text; is this an unexpanded {{ template }}?", key.Position)
		case seen:
			return fault.Invalid("%s: duplicate key %q, first set on line %d; keep one of them", key.Position, key.Text, first)
		default:
			lines[key.Text] = key.Line
			n.Fields = append(n.Fields, Field{key.Position, key.Text, value})
		}
	}
	for _, m := range merged {
		if m.Kind != Map {
			return fault.Invalid("%s: << can only merge a mapping", m.Position)
		}
		for _, f := range m.Fields {
			if _, seen := lines[f.Key]; !seen {
				lines[f.Key] = f.Line
				n.Fields = append(n.Fields, f)
			}
		}
	}
	return nil
}
