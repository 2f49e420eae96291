package graph

import "slices"

// Direction says which end of an edge comes first.
type Direction bool

// The directions.
const (
	// Up starts with what others need, and Down with what nothing needs.
	Up   Direction = false
	Down Direction = true
)

// Before returns the nodes that come directly before one.
func (g *Graph) Before(node int, d Direction) (nodes []int) {
	if d == Down {
		return g.neededBy[node]
	}
	for _, e := range g.needs[node] {
		nodes = append(nodes, e.On)
	}
	return nodes
}

// Order returns the nodes as they go one at a time. The graph must have no cycle.
func (g *Graph) Order(d Direction) (order []int) {
	g.Walk(d, 1, func(node int) { order = append(order, node) })
	return order
}

// Walk visits each node as soon as all before it have been visited, and at most atOnce at a time.
// A visit sees all that those before it have done. The graph must have no cycle.
func (g *Graph) Walk(d Direction, atOnce int, visit func(node int)) {
	awaited := make([]int, len(g.Nodes))
	var ready []int
	for node := range g.Nodes {
		awaited[node] = len(g.Before(node, d))
		if awaited[node] == 0 {
			ready = append(ready, node)
		}
	}
	visited := make(chan int)
	for running := 0; running+len(ready) > 0; running-- {
		for ; running < atOnce && len(ready) > 0; running++ {
			var node int
			node, ready = takeNext(ready, d)
			go func() {
				visit(node)
				visited <- node
			}()
		}
		for _, next := range g.Before(<-visited, !d) {
			awaited[next]--
			if awaited[next] == 0 {
				at, _ := slices.BinarySearch(ready, next)
				ready = slices.Insert(ready, at, next)
			}
		}
	}
}

// takeNext takes the lowest of some sorted nodes, or on the way down the highest.
func takeNext(ready []int, d Direction) (node int, rest []int) {
	if d == Down {
		return ready[len(ready)-1], ready[:len(ready)-1]
	}
	return ready[0], ready[1:]
}
