package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

const (
	// recheckAfter is when damage is read again, which finds a restore from a backup.
	// A replica that mends it knows so at once, and removes the note for all.
	recheckAfter = time.Hour
	// maxRechecks bounds the notes that one refresh holds against the store.
	maxRechecks = 100
	// maxNamed is how many damaged things a problem names.
	maxNamed = 10
)

// damage is what the store's notes say. Neither part is changed once it is read.
type damage struct {
	// content has the time of each note.
	content map[artifact.Digest]time.Time
	records []catalog.DamagedRecord
}

func (m *Monitor) readDamage(ctx context.Context) error {
	content, err := m.opts.Activity.SuspectsSince(ctx)
	if err != nil {
		return err
	}
	records, err := m.opts.Catalog.DamagedRecords(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.damage = damage{content: content, records: records}
	return nil
}

// recheck removes the notes of damage that has been mended, in whichever way.
func (m *Monitor) recheck(ctx context.Context) error {
	m.mu.Lock()
	noted := m.damage
	m.mu.Unlock()
	maps.DeleteFunc(m.checked, func(_ string, at time.Time) bool { return m.opts.Clock.Since(at) > recheckAfter })

	mended := false
	for _, check := range m.dueChecks(noted) {
		gone, err := check(ctx)
		if err != nil {
			return err
		}
		mended = mended || gone
	}
	if !mended {
		return nil
	}
	return m.readDamage(ctx)
}

// check holds one note against the store, and reports whether it has removed it.
type check func(context.Context) (bool, error)

func (m *Monitor) dueChecks(noted damage) []check {
	stillDamaged := map[artifact.Digest]bool{}
	for _, o := range m.opts.Blobs.Damaged() {
		stillDamaged[o.Content] = true
	}
	var due []check
	for content := range noted.content {
		_, wasChecked := m.checked[content.String()]
		if !wasChecked || !stillDamaged[content] {
			due = append(due, func(ctx context.Context) (bool, error) { return m.checkContent(ctx, content) })
		}
	}
	for _, record := range noted.records {
		if _, wasChecked := m.checked[record.Key]; !wasChecked {
			due = append(due, func(ctx context.Context) (bool, error) { return m.checkRecord(ctx, record) })
		}
	}
	return due[:min(len(due), maxRechecks)]
}

func (m *Monitor) checkContent(ctx context.Context, content artifact.Digest) (bool, error) {
	objects, err := m.opts.Blobs.Objects(ctx, content)
	if err != nil {
		return false, err
	}
	members, err := m.opts.Blobs.Members(ctx, content)
	if err != nil {
		return false, err
	}
	for _, o := range slices.Concat(objects, members) {
		err := m.opts.Blobs.Check(ctx, o)
		if errors.Is(err, artifact.ErrCorrupt) {
			m.checked[content.String()] = m.opts.Clock.Now()
			return false, nil
		}
		if err != nil && !blobs.Lost(err) {
			return false, err
		}
	}
	delete(m.checked, content.String())
	return true, m.opts.Activity.Clear(ctx, content)
}

func (m *Monitor) checkRecord(ctx context.Context, record catalog.DamagedRecord) (bool, error) {
	mended, err := m.opts.Catalog.Recheck(ctx, record)
	if err == nil && !mended {
		m.checked[record.Key] = m.opts.Clock.Now()
	}
	return mended, err
}

func (m *Monitor) damageProblems(noted damage) (problems []Problem) {
	if len(noted.content) > 0 {
		var names []string
		for _, content := range slices.SortedFunc(maps.Keys(noted.content), compareDigests) {
			names = append(names, m.nameOf(content, len(names) < maxNamed))
		}
		since := slices.MinFunc(slices.Collect(maps.Values(noted.content)), time.Time.Compare)
		problems = append(problems, m.damageProblem("file", names, since))
	}
	if len(noted.records) > 0 {
		var names []string
		since := noted.records[0].Since
		for _, record := range noted.records {
			names = append(names, record.Name.String())
			if record.Since.Before(since) {
				since = record.Since
			}
		}
		problems = append(problems, m.damageProblem("record", names, since))
	}
	return problems
}

func compareDigests(a, b artifact.Digest) int { return strings.Compare(a.Hex(), b.Hex()) }

// nameOf returns a name of some content if that is wanted and it has one, and else its digest.
func (m *Monitor) nameOf(content artifact.Digest, wanted bool) string {
	if !wanted {
		return content.String()
	}
	records, _ := m.opts.Catalog.Holding(content) // the digest will do
	if len(records) == 0 {
		return content.String()
	}
	return records[0].Name.String()
}

func (m *Monitor) damageProblem(what string, names []string, since time.Time) Problem {
	p := Problem{
		Area:    InContent,
		Since:   since,
		Summary: fmt.Sprintf("%d stored %ss are damaged.", len(names), what),
		Detail:  strings.Join(names[:min(len(names), maxNamed)], ", "),
		Next:    "Have the mirror mend the damage.",
		Command: "planton-mirror verify --repair",
	}
	if len(names) == 1 {
		p.Summary = fmt.Sprintf("A stored %s is damaged.", what)
	}
	if len(names) > maxNamed {
		p.Detail += fmt.Sprintf(", and %d more", len(names)-maxNamed)
	}
	if m.opts.Offline {
		p.Next += " If no sound copy is left, " + wire.AskForRepair + "."
	}
	return p
}
