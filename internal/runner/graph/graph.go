// Package graph orders things that depend on each other, visits them side by side, and draws them.
package graph

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Graph has nodes that are numbered from zero. Of two that are free to go, the lower goes first.
type Graph struct {
	Nodes []Node
	// needs are each node's edges, and neededBy the nodes at their other ends.
	needs    [][]Edge
	neededBy [][]int
}

// Node is how a node is drawn.
type Node struct {
	Label string
	// IsOutside marks one that is only referred to.
	IsOutside bool
}

// Edge says that the node On comes first.
type Edge struct {
	On int
	// Why is a few words, such as a field's path.
	Why   string
	Where yamldoc.Position
	// IsInferred marks an edge that nobody wrote.
	IsInferred bool
}

// Add returns the number of a new node.
func (g *Graph) Add(n Node) int {
	g.Nodes = append(g.Nodes, n)
	g.needs = append(g.needs, nil)
	g.neededBy = append(g.neededBy, nil)
	return len(g.Nodes) - 1
}

// Needs returns a node's edges.
func (g *Graph) Needs(node int) []Edge { return g.needs[node] }

// Link adds an edge. Between two nodes, the first counts.
func (g *Graph) Link(node int, e Edge) {
	if slices.ContainsFunc(g.needs[node], func(other Edge) bool { return other.On == e.On }) {
		return
	}
	g.needs[node] = append(g.needs[node], e)
	g.neededBy[e.On] = append(g.neededBy[e.On], node)
}

// Infer adds an edge that nobody wrote, unless that would close a cycle. Call it after every Link.
func (g *Graph) Infer(node int, e Edge) (added bool) {
	if g.reaches(e.On, node, map[int]bool{}) {
		return false
	}
	e.IsInferred = true
	g.Link(node, e)
	return true
}

func (g *Graph) reaches(from, to int, seen map[int]bool) bool {
	if from == to {
		return true
	}
	seen[from] = true
	return slices.ContainsFunc(g.needs[from], func(e Edge) bool { return !seen[e.On] && g.reaches(e.On, to, seen) })
}

// Cycle is edges, each of which starts where the one before it ends. The first starts where the last ends.
type Cycle []Edge

// Cycles returns cycles that share no node. If there is none, the graph has an order.
func (g *Graph) Cycles() []Cycle {
	search := cycleSearch{graph: g, depths: make([]int, len(g.Nodes)), taken: map[int]bool{}}
	for node := range g.Nodes {
		if search.depths[node] == unseen {
			search.enter(node)
		}
	}
	return search.found
}

// A node's depth is one of these, or one more than the length of the trail that led to it.
const (
	unseen = 0
	left   = -1
)

type cycleSearch struct {
	graph  *Graph
	depths []int
	trail  []Edge
	taken  map[int]bool
	found  []Cycle
}

func (s *cycleSearch) enter(node int) {
	s.depths[node] = len(s.trail) + 1
	for _, e := range s.graph.needs[node] {
		s.trail = append(s.trail, e)
		switch depth := s.depths[e.On]; depth {
		case unseen:
			s.enter(e.On)
		case left:
		default:
			s.note(s.trail[depth-1:])
		}
		s.trail = s.trail[:len(s.trail)-1]
	}
	s.depths[node] = left
}

func (s *cycleSearch) note(cycle Cycle) {
	if slices.ContainsFunc(cycle, func(e Edge) bool { return s.taken[e.On] }) {
		return
	}
	for _, e := range cycle {
		s.taken[e.On] = true
	}
	s.found = append(s.found, slices.Clone(cycle))
}
