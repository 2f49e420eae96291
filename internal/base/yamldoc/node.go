package yamldoc

import (
	"fmt"
	"slices"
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
	// Secret marks a scalar that was not typed, and may not be shown.
	Secret bool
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

// asList returns a list's items, and takes any other value for a list of one.
func (n *Node) asList() []*Node {
	if n.Kind == List {
		return n.Items
	}
	return []*Node{n}
}

// All yields a node and all below it.
func (n *Node) All(yield func(*Node) bool) { n.visit(yield) }

func (n *Node) visit(yield func(*Node) bool) bool {
	stops := func(child *Node) bool { return !child.visit(yield) }
	return yield(n) && !slices.ContainsFunc(n.Children(), stops)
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
