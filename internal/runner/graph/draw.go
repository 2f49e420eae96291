package graph

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Format is a way to write a graph down.
type Format string

// The formats.
const (
	Text    Format = "text"
	DOT     Format = "dot"
	Mermaid Format = "mermaid"
)

// Formats are all of them.
var Formats = []Format{Text, DOT, Mermaid}

// Draw writes the nodes in their order. An arrow leads from what comes first, and is dashed if it is inferred.
func (g *Graph) Draw(format Format) string {
	var out strings.Builder
	switch format {
	case DOT:
		g.drawDOT(&out)
	case Mermaid:
		g.drawMermaid(&out)
	default:
		g.drawText(&out)
	}
	return out.String()
}

// drawText groups the nodes by how many must go, one after another, before each can.
func (g *Graph) drawText(out *strings.Builder) {
	var waves [][]int
	waveOf := make([]int, len(g.Nodes))
	for _, node := range g.Order(Up) {
		if g.Nodes[node].IsOutside {
			continue
		}
		for _, e := range g.needs[node] {
			waveOf[node] = max(waveOf[node], waveOf[e.On])
		}
		if waveOf[node] == len(waves) {
			waves = append(waves, nil)
		}
		waves[waveOf[node]] = append(waves[waveOf[node]], node)
		waveOf[node]++
	}
	for i, wave := range waves {
		fmt.Fprintf(out, "Step %d\n", i+1)
		for _, node := range wave {
			fmt.Fprintf(out, "  %s\n", oneLine(g.Nodes[node].Label))
			for _, e := range g.needs[node] {
				fmt.Fprintf(out, "    after %s (%s)\n", oneLine(g.Nodes[e.On].Label), oneLine(g.explain(e)))
			}
		}
	}
}

func (g *Graph) explain(e Edge) string {
	switch {
	case e.IsInferred:
		return "inferred from " + e.Why
	case g.Nodes[e.On].IsOutside:
		return e.Why + ", outside the set"
	}
	return e.Why
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func (g *Graph) drawDOT(out *strings.Builder) {
	attributes := func(label string, isDashed bool) string {
		text := `label="` + dotEscapes.Replace(oneLine(label)) + `"`
		if isDashed {
			text += ", style=dashed"
		}
		return text
	}
	out.WriteString("digraph set {\n  rankdir=LR;\n  node [shape=box];\n")
	for _, node := range g.Order(Up) {
		fmt.Fprintf(out, "  n%d [%s];\n", node, attributes(g.Nodes[node].Label, g.Nodes[node].IsOutside))
		for _, e := range g.needs[node] {
			fmt.Fprintf(out, "  n%d -> n%d [%s];\n", e.On, node, attributes(e.Why, e.IsInferred))
		}
	}
	out.WriteString("}\n")
}

var notPlainInMermaid = regexp.MustCompile(`[^\pL\pN ./_-]`)

// mermaidText quotes a label. Mermaid reads HTML and Markdown even in quotes, so any mark becomes its code.
func mermaidText(label string) string {
	code := func(mark string) string { return fmt.Sprintf("#%d;", []rune(mark)[0]) }
	return `"` + notPlainInMermaid.ReplaceAllStringFunc(oneLine(label), code) + `"`
}

func (g *Graph) drawMermaid(out *strings.Builder) {
	out.WriteString("flowchart LR\n")
	for _, node := range g.Order(Up) {
		fmt.Fprintf(out, "  n%d[%s]\n", node, mermaidText(g.Nodes[node].Label))
		if g.Nodes[node].IsOutside {
			fmt.Fprintf(out, "  style n%d stroke-dasharray: 4\n", node)
		}
		for _, e := range g.needs[node] {
			arrow := "-->"
			if e.IsInferred {
				arrow = "-.->"
			}
			fmt.Fprintf(out, "  n%d %s|%s| n%d\n", e.On, arrow, mermaidText(e.Why), node)
		}
	}
}
