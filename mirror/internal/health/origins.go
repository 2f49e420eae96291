package health

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Question is something that an origin was asked.
type Question struct {
	// Origin names the place, such as "GitHub" or a host.
	Origin string
	// Source is whose credential went with it, and Subject what it was about.
	Source, Subject string
	// List marks a question for a list or the latest release. Those have a host and a quota of their own.
	List bool
}

// Origin is a place that has been asked.
type Origin struct {
	Name string
	// Answered is when it last gave what was asked for, or zero.
	Answered time.Time
	Failing  bool
}

const (
	// failureFor is how long a failure stands if nothing repeats or clears it.
	failureFor = 6 * time.Hour
	// maxFailures bounds those that are kept for one origin, and maxOrigins the origins.
	maxFailures = 64
	maxOrigins  = 256
)

// Origins remembers how each origin has answered.
type Origins struct {
	clock *clock.Clock

	mu     sync.Mutex
	byName map[string]*originState
}

type originState struct {
	answered time.Time
	failures map[reach]originFailure
}

// reach is what a failure says something of. Only a success within it clears the failure.
type reach struct {
	list bool
	// Both are empty for an outage. A refusal has a source, and wrong bytes a subject.
	source, subject string
}

type originFailure struct {
	run failure
	// subject is that of the last question which failed.
	subject string
}

// NewOrigins returns an Origins that knows of none. now may be nil.
func NewOrigins(now *clock.Clock) *Origins {
	return &Origins{clock: now, byName: map[string]*originState{}}
}

// Note records an origin's answer.
func (o *Origins) Note(q Question, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	state := o.byName[q.Origin]
	if errors.Is(err, artifact.ErrAbsent) {
		// Anyone can mistype a name, and a proxy can say 404. So it settles only the very question that failed.
		if state != nil {
			maps.DeleteFunc(state.failures, func(r reach, f originFailure) bool {
				return r.list == q.List && f.subject == q.Subject
			})
		}
		return
	}
	if state == nil {
		if len(o.byName) >= maxOrigins {
			return
		}
		state = &originState{failures: map[reach]originFailure{}}
		o.byName[q.Origin] = state
	}
	if err != nil {
		state.fail(q, o.clock.Now(), err)
		return
	}
	state.answered = o.clock.Now()
	delete(state.failures, reach{list: q.List})
	delete(state.failures, reach{list: q.List, source: q.Source})
	delete(state.failures, reach{list: q.List, subject: q.Subject})
}

func (s *originState) fail(q Question, now time.Time, err error) {
	r := reach{list: q.List}
	switch {
	case errors.Is(err, artifact.ErrRefused), errors.Is(err, fault.ErrOrigin): // the latter is a parent's own origin
		r.source = q.Source
	case !errors.Is(err, artifact.ErrUnavailable):
		r.subject = q.Subject
	}
	s.dropLapsed(now)
	earlier, known := s.failures[r]
	if known || r == (reach{list: q.List}) || len(s.failures) < maxFailures {
		s.failures[r] = originFailure{run: earlier.run.again(now, err), subject: q.Subject}
	}
}

func (s *originState) dropLapsed(now time.Time) {
	maps.DeleteFunc(s.failures, func(_ reach, f originFailure) bool { return now.Sub(f.run.last) > failureFor })
}

// State returns the origins by name, and a problem for each that is failing.
func (o *Origins) State() (origins []Origin, problems []Problem) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(o.byName)) {
		state := o.byName[name]
		state.dropLapsed(o.clock.Now())
		failing := len(state.failures) > 0
		if failing {
			problems = append(problems, state.problem(name))
		}
		if failing || !state.answered.IsZero() {
			origins = append(origins, Origin{Name: name, Answered: state.answered, Failing: failing})
		}
	}
	return origins, problems
}

// problem words the widest failure, and of those the newest.
func (s *originState) problem(name string) Problem {
	worst := slices.MinFunc(slices.Collect(maps.Keys(s.failures)), func(a, b reach) int {
		byAge := s.failures[b].run.last.Compare(s.failures[a].run.last)
		return cmp.Or(cmp.Compare(a.narrowness(), b.narrowness()), byAge)
	})
	f := s.failures[worst]
	p := Problem{Area: InOrigins, Since: f.run.since, Detail: fmt.Sprintf("%s, for %s: %v", name, f.subject, f.run.err)}
	if others := len(s.failures) - 1; others > 0 {
		p.Detail += fmt.Sprintf(" (and %d more)", others)
	}
	switch {
	case worst.subject != "":
		p.Summary = "An origin has sent something that fails its checks."
		p.Next = "Nothing of it was stored. Check the file at the origin, and any proxy on the way."
	case errors.Is(f.run.err, artifact.ErrRefused):
		p.Summary = "A request to an origin was refused."
		p.Next = "Check the mirror's credential for it, and the mirror's own limits."
	default:
		p.Summary = "Downloads from an origin fail."
		if worst.list {
			p.Summary = "An origin does not list its releases."
		}
		p.Next = "Check the origin, and the mirror's way to it. What is held is still served."
	}
	return p
}

func (r reach) narrowness() int {
	switch {
	case r.subject != "":
		return 2
	case r.source != "":
		return 1
	}
	return 0
}
