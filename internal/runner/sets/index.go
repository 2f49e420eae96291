package sets

import (
	"cmp"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
)

// index gives each member its node, and finds those that are the same resource.
func (s *Set) index(isLenient bool) {
	s.byKey = map[key]*member{}
	s.outside = map[key]*member{}
	for _, m := range s.members {
		m.node = s.graph.Add(graph.Node{Label: m.label()})
		m.key = keyOf(m.kind, m.env, m.name)
		k := keyOf(m.kind, m.env, cmp.Or(m.about.Slug, m.name))
		first := s.byKey[k]
		switch {
		case m.name == "" && !isLenient:
			m.complain(fault.Invalid("%s: in a set, a manifest needs a metadata.name", m.manifest.At()))
		case m.name == "":
		case first == nil:
			s.byKey[k] = m
		case isLenient:
			const format = "%s and %s are both %s, and so cannot be deployed as one set"
			s.report.Noticef(format, first.manifest.Where(), m.manifest.Where(), m.label())
		default:
			const format = "%s: %s is a duplicate of the one at %s: remove one, or give it another name or env"
			m.complain(fault.Invalid(format, m.manifest.At(), m.label(), first.manifest.At()))
		}
	}
	// Upstream knows one that has a slug by that alone. Its name is as plain a way to mean it.
	for _, m := range s.members {
		if s.byKey[m.key] == nil && m.name != "" {
			s.byKey[m.key] = m
		}
	}
}

func (s *Set) checkCycles() {
	const mostShown = 20
	for _, cycle := range s.graph.Cycles() {
		start := s.members[cycle[len(cycle)-1].On]
		text := fmt.Sprintf("%s: there is a cycle, so none of these can go first:", cycle[0].Where)
		from := start
		for _, e := range cycle[:min(len(cycle), mostShown)] {
			to := s.members[e.On]
			text += fmt.Sprintf("\n  %s needs %s, for %s at %s", from.label(), to.label(), e.Why, e.Where)
			from = to
		}
		if len(cycle) > mostShown {
			text += fmt.Sprintf("\n  and so on, through %d more", len(cycle)-mostShown)
		}
		start.complain(fault.Invalid("%s", text))
	}
}
