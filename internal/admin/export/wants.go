package export

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// readWants returns the names in a want-list, and an error for each line that is not one.
func readWants(path string) (wants []wire.Want, bad []error, err error) {
	if path == "" {
		return nil, nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fault.Invalid("%w", err)
	}
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, nil, fault.Invalid("%s: %w", path, err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		want, err := wire.ParseWant(line)
		if err != nil {
			bad = append(bad, fault.Invalid("%s:%d: %w", path, i+1, err))
			continue
		}
		if want.Subject() != "" {
			wants = append(wants, want)
		}
	}
	return wants, bad, nil
}

// addWants adds to chosen what the other side asked for, in a want-list and as the losses in its inventory.
// What cannot be had goes into p.LeftOut.
func (e Exporter) addWants(
	ctx context.Context, p *Plan, path string, lost []bundle.Lost, chosen map[artifact.Name]item,
) error {
	wants, bad, err := readWants(path)
	if err != nil {
		return err
	}
	p.LeftOut = append(p.LeftOut, bad...)
	recorded := map[artifact.Name]artifact.Record{}
	for _, l := range lost {
		wants = append(wants, l.Want())
		recorded[l.Name] = l.Record
	}
	var pins []lockfile.Pin
	losses := map[string]wire.Loss{}
	for _, want := range wants {
		loss, seen := losses[want.Subject()]
		if !seen {
			pins = append(pins, lockfile.Pin{Name: want.Name, URL: want.URL, Index: want.Index})
		}
		if loss == "" {
			losses[want.Subject()] = want.Loss
		}
	}
	records, errs := e.resolve(ctx, pins)
	for i, r := range records {
		err := errs[i]
		held := recorded[r.Name] // it has no digest if the other side has no record, or has lost that too
		if err == nil && !held.Content.Digest.IsZero() {
			err = p.Inventory.CheckConflict(held, r) // or the import would refuse the whole bundle
		}
		if err != nil {
			subject := cmp.Or(pins[i].URL.String(), pins[i].Name.String())
			p.LeftOut = append(p.LeftOut, fmt.Errorf("%s: %w", subject, err))
			continue
		}
		p.refer(pins[i].URL, r.Name)
		_, named := chosen[r.Name]
		chosen[r.Name] = item{record: r, wanted: true, optional: !named, loss: losses[r.Name.String()]}
	}
	return ctx.Err()
}

// withoutLost removes from what the other side was thought to have all content that it has since asked for.
func withoutLost(before []bundle.Held, items []item) []bundle.Held {
	asked := map[artifact.Name]bool{}
	lost := map[artifact.Blob]bool{}
	for _, it := range items {
		asked[it.record.Name] = it.wanted
		if it.loss != "" {
			lost[it.record.Content] = true
		}
	}
	// A line that was written by hand has no loss, and is believed all the same.
	for _, h := range before {
		if asked[h.Name] {
			lost[h.Content] = true
		}
	}
	return slices.DeleteFunc(before, func(h bundle.Held) bool { return lost[h.Content] })
}
