package download

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

func (d *Downloader) decisionsFile() string { return d.settings.Path("decisions.json") }

// decisions returns the last word on each subject, among those that bundles brought and the given ones.
func (d *Downloader) decisions(more []wire.Event) (events []wire.Event) {
	if data, err := os.ReadFile(d.decisionsFile()); err == nil {
		_ = json.Unmarshal(data, &events) // the next bundle carries them all again
	}
	events = append(events, more...)
	slices.SortFunc(events, func(a, b wire.Event) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject), cmp.Compare(b.ID, a.ID))
	})
	return slices.CompactFunc(events, func(a, b wire.Event) bool { return a.Kind == b.Kind && a.Subject == b.Subject })
}

func blocks(decisions []wire.Event, r artifact.Record) bool {
	return slices.ContainsFunc(decisions, func(e wire.Event) bool {
		return e.Kind == wire.Block && !e.Lifted && slices.Contains(wire.Subjects(r), e.Subject)
	})
}

// obey keeps the decisions, and removes from the cache what they block.
func (d *Downloader) obey(decisions []wire.Event) error {
	data, err := json.Marshal(decisions)
	if err = cmp.Or(err, atomicfile.WriteBytes(d.decisionsFile(), 0o644, data)); err != nil {
		return err
	}
	for _, f := range d.Cached() {
		if blocks(decisions, f.Record) {
			d.Noticef("Removing %s, which is blocked", f.Name)
			err = errors.Join(err, os.Remove(f.Path+receiptSuffix), os.Remove(f.Path))
		}
	}
	return err
}

// importedLatest returns the newest full release that a site with bundles has cached.
func (d *Downloader) importedLatest(src string) (string, bool) {
	if !slices.ContainsFunc(d.decisions(nil), func(e wire.Event) bool { return e.Kind == wire.Define && e.Subject == src }) {
		return "", false
	}
	var tags []string
	for _, f := range d.Cached() {
		if f.Name.Source() == src {
			tags = append(tags, f.Name.Tag())
		}
	}
	tags = append(tagorder.FullReleases(tags), "")
	return tags[0], tags[0] != ""
}

// blockedHere applies the blocks that bundles brought, where there is no mirror to do it.
func (d *Downloader) blockedHere(r artifact.Record) error {
	if d.mirror == nil && blocks(d.decisions(nil), r) {
		return fault.New(fault.ErrBlocked, "%s is blocked by a bundle that was imported here", r.Name)
	}
	return nil
}

// HasImported reports whether the cache was ever filled from a bundle.
func (d *Downloader) HasImported() bool { return len(d.decisions(nil)) > 0 }
