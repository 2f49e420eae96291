package sets

import (
	"cmp"

	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// infer adds the edges that upstream infers. Each gives way to what is written.
func (s *Set) infer() {
	clusters := map[string]*member{}
	byKind := map[key][]*member{}
	for _, m := range s.members {
		kind := keyOf(m.kind, m.env, "")
		byKind[kind] = append(byKind[kind], m)
		if name := connectionOf(m); name != "" && clusters[name] == nil {
			clusters[name] = m
		}
	}
	for _, m := range s.members {
		for _, mention := range m.about.Links.Mentions {
			s.guess(m, s.byKey[keyOf(mention.Kind, m.env, mention.Name)], mention.Path)
		}
		s.guess(m, clusters[m.about.Links.Connection], "its connection")
		if m.about.Schema == nil {
			continue
		}
		for _, kind := range m.about.Schema.Operators() {
			// With two, the set does not say which is meant.
			if operators := byKind[keyOf(kind, m.env, "")]; len(operators) == 1 {
				s.guess(m, operators[0], "its kind's prerequisites")
			}
		}
	}
}

// connectionOf returns the name by which workloads know a cluster. It is empty for any other kind.
func connectionOf(m *member) string {
	if m.about.Schema == nil || !m.about.Schema.PublishesConnection() {
		return ""
	}
	return contract.Slug(cmp.Or(m.about.Links.ConnectionName, m.env+"-"+m.name))
}

// guess puts m after first, which may be nil.
func (s *Set) guess(m, first *member, why string) {
	if first == nil || first == m || s.graph.Infer(m.node, graph.Edge{On: first.node, Why: why}) {
		return
	}
	const format = "%s does not wait for %s, as %s would suggest, since that would close a cycle"
	s.report.Noticef(format, m.label(), first.label(), why)
}
