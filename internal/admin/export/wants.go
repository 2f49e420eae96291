package export

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// readWants returns the names in a want-list, and an error for each line that is not one.
func readWants(path string) (wants []wire.Want, bad []error, err error) {
	if path == "" {
		return nil, nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fault.Invalid("%w", err)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // PowerShell's > writes UTF-16
	if err != nil {
		return nil, nil, fault.Invalid("%s: %w", path, err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		want, err := wire.ParseWant(line)
		if err != nil {
			bad = append(bad, fault.Invalid("%s:%d: %w", path, i+1, err))
		} else if !want.Name.IsZero() {
			wants = append(wants, want)
		}
	}
	return wants, bad, nil
}

// item is a record to carry.
type item struct {
	artifact.Record
	// wanted says that the other side asked for it.
	wanted bool
	// optional says that nothing else did, so the bundle is written even if it cannot be had.
	optional bool
	// loss is why the other side asked, if it once held the name.
	loss wire.Loss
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
		wants = append(wants, wire.Want{Name: l.Name, Loss: l.Loss})
		recorded[l.Name] = l.Record
	}
	var pins []lockfile.Pin
	losses := map[artifact.Name]wire.Loss{}
	for _, want := range wants {
		loss, seen := losses[want.Name]
		if !seen {
			pins = append(pins, lockfile.Pin{Name: want.Name})
		}
		if loss == "" {
			losses[want.Name] = want.Loss
		}
	}
	records, errs := e.resolve(ctx, pins)
	for i, r := range records {
		err := errs[i]
		if held, ok := recorded[r.Name]; ok && err == nil && !held.Content.Digest.IsZero() { // zero if the record itself is lost
			err = p.CheckConflict(held, r) // or the import would refuse the whole bundle
		}
		if err != nil {
			p.LeftOut = append(p.LeftOut, fmt.Errorf("%s: %w", pins[i].Name, err))
			continue
		}
		_, named := chosen[r.Name]
		chosen[r.Name] = item{Record: r, wanted: true, optional: !named, loss: losses[r.Name]}
	}
	return ctx.Err()
}

// withoutLost removes from what the other side was thought to have all content that it has since asked for.
func withoutLost(before []bundle.Held, items []item) []bundle.Held {
	asked, lost := map[artifact.Name]bool{}, map[artifact.Blob]bool{}
	for _, it := range items {
		asked[it.Name] = it.wanted
		if it.loss != "" {
			lost[it.Content] = true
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
