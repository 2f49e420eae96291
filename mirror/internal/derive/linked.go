package derive

import (
	"context"
	"maps"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// links is what each of some contents links.
type links = map[artifact.Digest]gobin.Info

// ModulesOf is Modules for many records, at one request to the store for each release. It leaves out
// what is no component, and content that is lost and was never read. The caller must not change the lists.
func (d *Deriver) ModulesOf(ctx context.Context, records []artifact.Record) (map[artifact.Digest]gobin.Info, error) {
	byRelease := map[string][]artifact.Record{}
	for _, r := range records {
		if assetkind.Of(r.Name).Runs() {
			key := summaryKey(r.Name)
			byRelease[key] = append(byRelease[key], r)
		}
	}
	all := links{}
	for key, ofRelease := range byRelease {
		known, err := d.summarised(ctx, key, ofRelease)
		if err != nil {
			return nil, err
		}
		for _, r := range ofRelease {
			if info, ok := known[r.Content.Digest]; ok {
				all[r.Content.Digest] = info
			}
		}
	}
	return all, nil
}

func summaryKey(name artifact.Name) string {
	return "linked/" + name.Source() + "/" + strings.ReplaceAll(name.Tag(), "/", "~") + ".json"
}

// summarised returns a release's summary, after adding to it whatever it lacks of records.
func (d *Deriver) summarised(ctx context.Context, key string, records []artifact.Record) (links, error) {
	remembered, _ := d.summaries.Get(key)
	known := remembered.expand()
	if len(lacking(known, records)) == 0 {
		return known, nil
	}
	stored, err := store.GetJSON[summary](ctx, d.opts.Blobs.Store, key)
	if err != nil && !blobs.Lost(err) {
		return nil, err
	}
	maps.Copy(known, stored.expand())
	read, err := d.readEach(ctx, lacking(known, records))
	if err != nil {
		return nil, err
	}
	maps.Copy(known, read)
	whole := summarise(known)
	d.summaries.Add(key, whole)
	if len(read) > 0 && stored.Format <= summaryFormat {
		_ = store.PutJSON(ctx, d.opts.Blobs.Store, key, whole) // it only saves requests
	}
	return known, nil
}

func lacking(known links, records []artifact.Record) (missing []artifact.Record) {
	for _, r := range records {
		if _, ok := known[r.Content.Digest]; !ok {
			missing = append(missing, r)
		}
	}
	return missing
}

func (d *Deriver) readEach(ctx context.Context, records []artifact.Record) (links, error) {
	var mu sync.Mutex
	read := links{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, r := range records {
		group.Go(func() error {
			info, err := d.Modules(ctx, r)
			if blobs.Lost(err) {
				return nil
			}
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			read[r.Content.Digest] = info
			return nil
		})
	}
	return read, group.Wait()
}
