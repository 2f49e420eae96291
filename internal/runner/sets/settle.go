package sets

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/fieldpath"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// settleLinks checks a member's references against their producers, and finds the values that need no state.
func (s *Set) settleLinks(m *member, why purpose) {
	for _, l := range m.links {
		settled := *l
		settled.follow(nil)
		m.settled = append(m.settled, &settled)
		isRefused := why.isStrict && m.isPicked || why.staysIn && settled.producer == nil
		if settled.err == nil || !isRefused || errors.Is(settled.err, errElsewhere) {
			continue
		}
		if s.IsAlone() && errors.Is(settled.err, fault.ErrInvalid) {
			settled.err = fmt.Errorf("%s\n  %w", manifest.NothingResolves(l.reference), settled.err)
		}
		m.complain(l.problem(settled.err))
	}
}

// errElsewhere marks a reference that fails for a problem that is reported with its producer.
var errElsewhere = errors.New("the manifest that it refers to has a problem")

// follow checks a link. If its path is another reference in the producer's spec, the link becomes that one.
func (l *link) follow(followed []*link) {
	if l.err != nil {
		return
	}
	l.err = l.checkPath()
	if l.err != nil || l.path.InOutputs() != nil {
		return
	}
	next := l.producer.linkAt(l.path)
	switch {
	case next == nil:
		l.values, l.err = l.valuesInManifest()
	case slices.Contains(followed, next):
		l.err = fault.Invalid("%s of %s refers back to itself", l.path, l.producer.label())
	case next.path.IsMany():
		l.err = fault.Invalid("%s of %s is a whole list of another's: refer to that", l.path, l.producer.label())
	default:
		l.producer = next.producer
		l.path = next.path
		l.err = next.err
		l.follow(append(followed, next))
	}
}

// linkAt returns the reference that a member has at a path, or nil. The keys of a map must be spelt as they are.
func (m *member) linkAt(path fieldpath.Path) *link {
	for _, l := range m.links {
		if path.Names(l.reference.Path) {
			return l
		}
	}
	return nil
}

func (l *link) checkPath() error {
	producer := l.producer
	if producer.isOutside() && l.path.InOutputs() == nil {
		return fault.Invalid("%s is not in the set, and only its manifest has %s%s\n  %s",
			producer.label(), l.path, producer.hint, nameItToo)
	}
	if producer.about.Schema == nil {
		l.isSensitive = l.isSensitive || producer.isOutside()
		return producer.lost
	}
	isSensitive, err := producer.about.Schema.CheckPath(l.path)
	if err != nil {
		return fault.Invalid("in %s %s, %w", producer.kind, producer.resource.Ref().Tag, err)
	}
	l.isSensitive = l.isSensitive || isSensitive
	return producer.lost
}

const nameItToo = "Name its manifest with -f too; --only picks what is deployed"

func (l *link) valuesInManifest() (values []schema.Value, _ error) {
	if !l.producer.isSound() {
		return nil, errElsewhere
	}
	effective := l.producer.about.Effective
	texts, err := fieldpath.OfDocument(effective.Target).Find(l.path)
	if err != nil {
		return nil, fault.Invalid("%s of %s %w", l.path, l.producer.label(), err)
	}
	for _, text := range texts {
		isSecret := l.isSensitive || slices.Contains(effective.Secrets, text)
		values = append(values, schema.Value{Text: text, Secret: isSecret})
	}
	return values, nil
}
