package sets

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
)

// purpose is what a set is checked for.
type purpose struct {
	// takesVariants lets several manifests be the same resource.
	takesVariants bool
	// isStrict holds manifests to their rules, and references to their producers. What goes down need not pass.
	isStrict bool
	// staysIn leaves references to the outside unchecked.
	staysIn bool
}

// Validate reports every problem. It opens no state but that of a resource outside the set, if one is referred to.
func (s *Set) Validate(ctx context.Context) error {
	// Files that are named one by one have always been valid each by itself.
	s.load(ctx, purpose{isStrict: true, takesVariants: s.isOneByOne})
	for _, m := range s.members {
		if m.isSound() {
			m.complain(m.resource.CheckSteering(m.about))
		}
		if m.about.Effective.Unread != nil {
			s.report.Noticef("Not checked: %v", m.about.Effective.Unread)
		}
	}
	return s.problems("failed")
}

// Graph returns the order of a set. It opens no state.
func (s *Set) Graph(ctx context.Context) (*graph.Graph, error) {
	s.load(ctx, purpose{staysIn: true})
	return &s.graph, s.problems("have problems")
}

// Check finds all that would stop an operation, and fetches all that it needs. only picks a part.
func (s *Set) Check(ctx context.Context, op engine.Operation, only []string) error {
	if err := s.checkFlags(); err != nil {
		return err
	}
	each(s.members, func(m *member) { s.open(ctx, m) })
	if err := s.pick(only); err != nil {
		if problems := s.problems(nothingRan); problems != nil {
			return problems
		}
		return err
	}
	// Programs come first, since each holds its schema. A failure is met again there, with its manifest's name.
	unready := s.fetch(ctx, op)

	s.load(ctx, purpose{isStrict: op.Creates()})
	each(s.members, func(m *member) { s.place(ctx, m, op) })
	s.checkPlaces()
	if err := s.problems(nothingRan); err != nil {
		return err
	}
	if unready != nil {
		return unready
	}
	s.checkStates(ctx, op)
	return s.problems(nothingRan)
}

const nothingRan = "have problems, so nothing was run"

func (s *Set) open(ctx context.Context, m *member) {
	if m.resource != nil || len(m.problems) > 0 {
		return
	}
	identity := m.manifest.Identity()
	m.env = identity.Env
	m.name = identity.Name
	var err error
	m.resource, err = s.reader.Open(ctx, m.manifest)
	m.complain(err)
}

func (s *Set) fetch(ctx context.Context, op engine.Operation) error {
	var resources []*deploy.Resource
	for _, m := range s.picked() {
		if m.resource != nil && op.ReachesResources() {
			resources = append(resources, m.resource)
		}
	}
	return deploy.Ready(ctx, resources)
}

// load reads each manifest by its schema, and finds the order. It leaves all problems with their members.
func (s *Set) load(ctx context.Context, why purpose) {
	each(s.members, func(m *member) {
		s.open(ctx, m)
		s.describe(ctx, m, why)
	})
	s.index(why.takesVariants || s.IsAlone())
	for _, m := range s.members {
		s.linkReferences(m)
		s.linkRelationships(m)
	}
	s.checkCycles()
	s.infer()
	if !why.staysIn {
		s.findOutside(ctx)
	}
	for _, m := range s.members {
		s.settleLinks(m, why)
	}
}

func (s *Set) describe(ctx context.Context, m *member, why purpose) {
	if m.resource == nil {
		return
	}
	about, err := m.resource.Describe(ctx, why.isStrict && m.isPicked)
	m.complain(err)
	m.about = about
	m.env = about.Identity.Env
	m.name = about.Identity.Name
	if about.Schema != nil {
		m.kind = about.Schema.Kind()
	}
}

func (s *Set) place(ctx context.Context, m *member, op engine.Operation) {
	if !m.isSound() {
		return
	}
	var err error
	m.state, err = m.resource.Place(ctx, m.about)
	m.complain(err)
	if m.isPicked && op.Creates() {
		m.complain(m.about.Effective.Unread)
	}
}

// checkPlaces finds manifests that would take each other's resources for their own, and delete them.
func (s *Set) checkPlaces() {
	owners := map[string]*member{}
	for _, m := range s.members {
		first := owners[m.state]
		switch {
		case m.state == "" || len(m.problems) > 0:
		case first == nil:
			owners[m.state] = m
		default:
			const format = "%s: %s has the same state as %s at %s, which is %s: give each its own, or name none"
			m.complain(fault.Invalid(format, m.manifest.At(), m.label(), first.label(), first.manifest.At(), m.state))
		}
	}
}
