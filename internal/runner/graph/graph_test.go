package graph

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// of makes a graph of edges such as "ab", in which a needs b.
func of(nodes int, edges ...string) *Graph {
	g := &Graph{}
	for i := range nodes {
		g.Add(Node{Label: string(rune('a' + i))})
	}
	for _, edge := range edges {
		g.Link(int(edge[0]-'a'), Edge{On: int(edge[1] - 'a'), Why: edge})
	}
	return g
}

func labels(g *Graph, nodes []int) (text string) {
	for _, node := range nodes {
		text += g.Nodes[node].Label
	}
	return text
}

func TestTiesGoInTheOrderGiven(t *testing.T) {
	g := of(4, "ac", "ac", "bd")
	tk.Equal(t, "up", labels(g, g.Order(Up)), "cadb")
	tk.Equal(t, "down", labels(g, g.Order(Down)), "bdac")
}

func TestCyclesAreFoundOnceEach(t *testing.T) {
	var found []string
	for _, cycle := range of(7, "ab", "bc", "cd", "db", "dc", "ee", "fg").Cycles() {
		var whys []string
		for _, e := range cycle {
			whys = append(whys, e.Why)
		}
		found = append(found, strings.Join(whys, " "))
	}
	tk.Equal(t, "the cycles", strings.Join(found, ", "), "bc cd db, ee")
	tk.Equal(t, "the cycles of a diamond", len(of(4, "ab", "ac", "bd", "cd").Cycles()), 0)
}

func TestAGuessGivesWayToWhatIsWritten(t *testing.T) {
	g := of(3, "ab", "bc")
	tk.Equal(t, "c needs a", g.Infer(2, Edge{On: 0}), false)
	tk.Equal(t, "a needs b again", g.Infer(0, Edge{On: 1}), true)
	tk.Equal(t, "which is inferred", g.Needs(0)[0].IsInferred, false)
	tk.Equal(t, "the order", labels(g, g.Order(Up)), "cba")
}

func TestAWalkKeepsToEveryEdgeAndToItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 50 {
		const nodes = 40
		g := of(nodes)
		for range 80 {
			g.Infer(random.IntN(nodes), Edge{On: random.IntN(nodes)})
		}
		direction, limit := Direction(round%2 == 0), 1+round%7
		var running atomic.Int32
		visits := make([]int, nodes)
		g.Walk(direction, limit, func(node int) {
			defer running.Add(-1)
			if now := running.Add(1); int(now) > limit {
				t.Errorf("%d ran at once, with a limit of %d", now, limit)
			}
			for _, before := range g.Before(node, direction) {
				if visits[before] == 0 {
					t.Errorf("%d went before %d", node, before)
				}
			}
			runtime.Gosched()
			visits[node]++
		})
		tk.Equal(t, "the visits", fmt.Sprint(visits), fmt.Sprint(slices.Repeat([]int{1}, nodes)))
	}
}

func TestASlowNodeHoldsUpOnlyThoseThatNeedIt(t *testing.T) {
	g := of(3, "cb")
	cDone := make(chan struct{})
	var order []int
	g.Walk(Up, 2, func(node int) {
		if node == 0 {
			<-cDone
		}
		order = append(order, node)
		if node == 2 {
			close(cDone)
		}
	})
	tk.Equal(t, "the order", labels(g, order), "bca")
}

func TestLabelsStayText(t *testing.T) {
	g := &Graph{}
	g.Add(Node{Label: "app"})
	g.Add(Node{Label: "a\"]<b>\\\n"})
	g.Add(Node{Label: "dns", IsOutside: true})
	g.Link(0, Edge{On: 2, Why: "spec.zone"})
	g.Infer(0, Edge{On: 1, Why: "spec.x[0]"})

	tk.Equal(t, "as text", g.Draw(Text), `Step 1
  a"]<b>\ `+`
Step 2
  app
    after dns (spec.zone, outside the set)
    after a"]<b>\  (inferred from spec.x[0])
`)
	tk.Equal(t, "as DOT", g.Draw(DOT), `digraph set {
  rankdir=LR;
  node [shape=box];
  n1 [label="a\"]<b>\\ "];
  n2 [label="dns", style=dashed];
  n0 [label="app"];
  n2 -> n0 [label="spec.zone"];
  n1 -> n0 [label="spec.x[0]", style=dashed];
}
`)
	tk.Equal(t, "as Mermaid", g.Draw(Mermaid), `flowchart LR
  n1["a#34;#93;#60;b#62;#92; "]
  n2["dns"]
  style n2 stroke-dasharray: 4
  n0["app"]
  n2 -->|"spec.zone"| n0
  n1 -.->|"spec.x#91;0#93;"| n0
`)
}
