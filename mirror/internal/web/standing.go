package web

import (
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// block is a block as one visitor is told of it.
type block struct {
	// What is the asset that it stops. It is empty in a list of blocks.
	What            string
	Subject, Reason string
	Time            time.Time
	// Actor and Unblock are for admins only.
	Actor   string
	Unblock *paste.Command
}

func (s *Site) blockOf(v Visit, what string, e wire.Event) block {
	b := block{What: what, Subject: e.Subject, Reason: e.Reason, Time: e.Time, Actor: "an operator"}
	if v.isAdmin() {
		unblock := s.shell(v).AsAdmin().Program("planton-mirror", "unblock", e.Subject)
		b.Actor = e.Actor
		b.Unblock = &unblock
	}
	return b
}

// isBlocked reports whether a whole release, or a provider's version, is.
func (s *Site) isBlocked(release index.Release) bool {
	_, blocked := s.releaseBlock(release.Source, release.Tag)
	return blocked
}

func (s *Site) releaseBlock(src, tag string) (wire.Event, bool) {
	if provider, ok := tofudist.ProviderOf(src); ok {
		if e, blocked := s.blockOnSubject(provider.At(tag)); blocked {
			return e, true
		}
	}
	return s.blockOnSubject(wire.ReleaseSubject(src, tag))
}

func (s *Site) blockOnSubject(subject string) (wire.Event, bool) {
	d, err := s.opts.Catalog.Decisions()
	if err != nil {
		return wire.Event{}, false // no page is served then
	}
	return d.Get(wire.Block, subject)
}

// blocksOnResults returns the block on the release, or on the one thing, that a list is of.
// An admin also sees one whose subject is not held.
func (s *Site) blocksOnResults(v Visit, search holdings.Search, found holdings.Found) []block {
	if e, blocked := s.releaseBlock(search.Source, search.Tag); blocked && (len(found.Items) > 0 || v.isAdmin()) {
		return []block{s.blockOf(v, search.Tag, e)}
	}
	if len(found.Items) == 1 || !found.Digest.IsZero() {
		return s.standingOf(v, found.Items[0]).Blocks
	}
	subject := search.Text
	if digest, err := artifact.ParseDigest(subject); err == nil {
		subject = digest.String()
	}
	if e, blocked := s.blockOnSubject(subject); blocked && v.isAdmin() {
		return []block{s.blockOf(v, "", e)}
	}
	return nil
}

// replacement is a name that has been seen with several contents.
type replacement struct {
	Item holdings.Item
	// Contents start with the one that is served.
	Contents []content
	// Ruling is the operator's choice, once there is one on all of them.
	Ruling *ruling
}

type content struct {
	Record          artifact.Record
	Served, Blocked bool
	// Choose makes the name stand for this content.
	Choose paste.Command
}

type ruling struct {
	Actor, Reason string
	Time          time.Time
}

// replacementOf reports false for a name with one content.
func (s *Site) replacementOf(v Visit, item holdings.Item) (replacement, bool) {
	r := replacement{Item: item}
	name := item.Record.Name.String()
	for _, record := range slices.Concat([]artifact.Record{item.Record}, item.Records) {
		if slices.ContainsFunc(r.Contents, func(c content) bool { return c.Record.Content == record.Content }) {
			continue
		}
		r.Contents = append(r.Contents, content{
			Record:  record,
			Served:  record.Content == item.Record.Content,
			Blocked: s.view(v).BlockOn(record) != nil,
			Choose:  s.shell(v).AsAdmin().Program("planton-mirror", "approve", name, record.Content.Digest.String()),
		})
	}
	d, err := s.opts.Catalog.Decisions()
	if err != nil || item.Replaced {
		return r, len(r.Contents) > 1
	}
	if e, approved := d.Get(wire.Approve, name); approved {
		r.Ruling = &ruling{Actor: "an operator", Time: e.Time}
		if v.isAdmin() {
			r.Ruling = &ruling{Actor: e.Actor, Reason: e.Reason, Time: e.Time}
		}
	}
	return r, len(r.Contents) > 1
}

// standing is all that a visitor should know of some items before using them.
type standing struct {
	Blocks []block
	// Refusals are by the configuration, and only an admin meets any.
	Refusals     []string
	Replacements []replacement
}

func (s *Site) standingOf(v Visit, items ...holdings.Item) standing {
	var all standing
	for _, item := range items {
		switch {
		case item.Block != nil:
			all.addBlock(s.blockOf(v, item.Record.Name.Asset(), *item.Block))
		case item.Refusal != nil && !slices.Contains(all.Refusals, item.Refusal.Error()):
			all.Refusals = append(all.Refusals, item.Refusal.Error())
		}
		if r, ok := s.replacementOf(v, item); ok {
			all.Replacements = append(all.Replacements, r)
		}
	}
	return all
}

// addBlock tells of a block once, however many assets it stops.
func (s *standing) addBlock(b block) {
	i := slices.IndexFunc(s.Blocks, func(other block) bool { return other.Subject == b.Subject })
	if i < 0 {
		s.Blocks = append(s.Blocks, b)
		return
	}
	s.Blocks[i].What += ", " + b.What
}
