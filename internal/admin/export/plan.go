package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Plan is a bundle ready to be written. Close it.
type Plan struct {
	*bundle.Inventory
	SBOM []byte
	// LeftOut has an error for each want that cannot be had.
	LeftOut []error

	spool string // holds each object under its digest; empty for a dry run
	have  map[artifact.Blob]bool
	// earlier is what the other side has, and bases all that a delta may start from.
	earlier  map[artifact.Name]*bundle.Held
	bases    []artifact.Record
	programs map[string]string
}

// Close removes the spooled objects.
func (p *Plan) Close() {
	if p.spool != "" {
		os.RemoveAll(p.spool)
	}
}

// Open yields an object's bytes once, and frees their space as the bundle grows.
func (p *Plan) Open(o bundle.Object) (io.ReadCloser, error) {
	if path, ok := p.programs[o.Path]; ok {
		return os.Open(path)
	}
	f, err := os.Open(filepath.Join(p.spool, o.Digest.Hex()))
	if err == nil {
		os.Remove(f.Name()) // Windows refuses, and Close removes it
	}
	return f, err
}

// Plan gathers a bundle's objects in a folder below dir, or with no dir only measures them.
func (e Exporter) Plan(ctx context.Context, req Request, dir string) (p *Plan, err error) {
	if err := req.Selection.Validate(); err != nil {
		return nil, err
	}
	p = &Plan{Inventory: bundle.NewInventory(), have: map[artifact.Blob]bool{}, earlier: map[artifact.Name]*bundle.Held{}, programs: map[string]string{}}
	// Asking for the decisions first also proves that the token may export.
	p.Events, err = remote.Get[[]wire.Event](ctx, e.Mirror, "/v1/admin/decisions")
	if err != nil {
		return nil, err
	}
	if err := e.gather(ctx, p, req, dir); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (e Exporter) gather(ctx context.Context, p *Plan, req Request, dir string) (err error) {
	since := bundle.NewInventory()
	if req.Since != "" {
		since, err = bundle.ReadInventory(req.Since)
		if err != nil {
			return err
		}
	}
	chosen, err := e.choose(ctx, req)
	if err != nil {
		return err
	}
	if err := e.addWants(ctx, p, req.Wants, since.Lost, chosen); err != nil {
		return err
	}
	items := inOrder(chosen)
	e.noteEmptyFiles(items)
	before := withoutLost(since.All(), items)
	for _, h := range before {
		h.Required, p.earlier[h.Name] = false, &h
	}
	for _, h := range bundle.Newest(before) {
		p.bases = append(p.bases, h.Record)
	}
	if dir != "" {
		p.spool, err = os.MkdirTemp(dir, atomicfile.TempPrefix)
		if err != nil {
			return err
		}
	}
	if err := e.fill(ctx, p, req, items, before); err != nil {
		return err
	}
	if len(p.LeftOut) > 0 && len(p.Records) == 0 && req.Since == "" {
		return fmt.Errorf("nothing that is wanted can be had, so no bundle is written:\n%w", errors.Join(p.LeftOut...))
	}
	return e.addDecisions(ctx, p)
}

// carry puts an item into the plan and describes it. If it fails, no part of the bundle depends on the item.
func (e Exporter) carry(ctx context.Context, p *Plan, it item, originals bool) (sbom.Item, error) {
	objects, had := len(p.Objects), p.have[it.Content]
	described := sbom.Item{Record: it.Record}
	asPublished := originals || it.loss == wire.DamagedOriginal
	err := e.add(ctx, p, it.Record, asPublished)
	if errors.Is(err, errOriginalDropped) && !originals {
		err = e.add(ctx, p, it.Record, false)
	}
	if err == nil && assetkind.Of(it.Name).Runs() {
		described.Info, err = remote.Get[gobin.Info](ctx, e.Mirror, remote.ContentPath(it.Record, "/modules"))
	}
	if err != nil {
		p.Objects, p.have[it.Content] = p.Objects[:objects], had
		return described, fmt.Errorf("export %s: %w", it.Name, err)
	}
	p.bases = append(p.bases, it.Record)
	return described, nil
}

func (e Exporter) fill(ctx context.Context, p *Plan, req Request, chosen []item, before []bundle.Held) (err error) {
	var items []sbom.Item
	for _, it := range chosen {
		if h := p.earlier[it.Name]; h != nil && h.Content == it.Content {
			h.Required = true
			continue
		}
		described, err := e.carry(ctx, p, it, req.Originals)
		switch {
		case err == nil:
			items = append(items, described)
		case it.optional && fault.Known(err) && ctx.Err() == nil: // a full disk here has no kind
			p.LeftOut = append(p.LeftOut, err)
		default:
			return err
		}
	}
	for _, path := range req.Programs {
		item, err := p.addProgram(path)
		if err != nil {
			return err
		}
		items = append(items, item)
	}
	for _, item := range items {
		p.Records = append(p.Records, item.Record)
	}
	newest := map[artifact.Name]bool{}
	for _, h := range bundle.Newest(append(p.All(), before...)) {
		newest[h.Name] = true
	}
	// Older names are forgotten, so inventories do not grow for ever. Asked for again, they cost a small delta.
	for _, h := range before {
		if kept := p.earlier[h.Name]; kept.Content == h.Content && (kept.Required || newest[h.Name]) {
			p.Earlier = append(p.Earlier, *kept)
		}
	}
	p.SBOM, err = sbom.Encode(items)
	p.Inventory.SBOM = verify.Bytes(p.SBOM)
	return err
}

// require notes that the bundle builds on content from before, and reports whether there is such.
func (p *Plan) require(content artifact.Blob) bool {
	for _, h := range p.earlier {
		if h.Content == content && !p.have[content] {
			h.Required, p.have[content] = true, true
		}
	}
	return p.have[content]
}

var errOriginalDropped = fault.Absent(
	"its original was dropped and cannot be fetched again: export without --originals")

// add puts a record's content into the plan, in the smallest form that the request allows.
func (e Exporter) add(ctx context.Context, p *Plan, r artifact.Record, originals bool) error {
	o := bundle.Object{Encoding: bundle.Original, Content: r.Content}
	ranked := deltabase.Rank(r.Name, r.Content.Size, p.bases)
	route, encodings := source.DownloadPath(r.Name), ""
	if !originals || !assetkind.Of(r.Name).Reencoded() {
		if p.require(r.Content) {
			return nil
		}
	} else if slices.ContainsFunc(p.Objects, func(other bundle.Object) bool { return other.Blob == r.Original }) {
		return nil
	}
	if assetkind.Of(r.Name).Reencoded() && !originals {
		o.Encoding, route, encodings = bundle.Zstd, remote.ContentPath(r, "")+"&patient=true", "zstd"
		if len(ranked) > 0 {
			data, base, err := e.Mirror.Delta(ctx, r, ranked, true)
			if err != nil {
				return err
			} else if data != nil && p.require(base.Content) {
				o.Encoding, o.Base = bundle.Delta, base.Content
				return p.keep(o, bytes.NewReader(data), func(artifact.Blob) error { return nil })
			}
		}
	}
	return e.Mirror.Stream(ctx, route, encodings, func(body *httpget.Body) error {
		if body.Header.Get(wire.HeaderRecompressed) != "" {
			return errOriginalDropped
		}
		return p.keep(o, body, func(got artifact.Blob) error {
			if o.Encoding == bundle.Original {
				return verify.Match(got, r.Original)
			} else if body.Header.Get("Content-Encoding") != "zstd" || !remote.MatchesETag(body.Header, got) {
				return fault.Corrupt("the mirror did not send sound zstd")
			}
			return nil
		})
	})
}

// keep spools an object, and lists it if check passes.
func (p *Plan) keep(o bundle.Object, body io.Reader, check func(artifact.Blob) error) (err error) {
	w, temp := io.Discard, filepath.Join(p.spool, "incoming")
	done := func() error { return nil }
	if p.spool != "" {
		f, err := os.Create(temp)
		if err != nil {
			return err
		}
		w, done = f, func() error { return errors.Join(f.Close(), os.Rename(temp, filepath.Join(p.spool, o.Digest.Hex()))) }
	}
	o.Blob, err = verify.Stream(io.TeeReader(body, w))
	if err = cmp.Or(err, done(), check(o.Blob)); err == nil {
		o.Path = "objects/" + o.Digest.Hex() + "." + o.Encoding
		p.Objects, p.have[o.Content] = append(p.Objects, o), true
	}
	return err
}

// programSource is where planton and planton-mirror themselves appear on the other side.
const programSource = "planton-mirror/planton-mirror"

// addProgram adds an executable as it is, so that tar alone can take it out.
func (p *Plan) addProgram(path string) (item sbom.Item, err error) {
	blob, err := verify.File(path)
	if err != nil {
		return item, fault.Invalid("%w", err)
	}
	name, err := artifact.NewName(programSource, "build-"+blob.Digest.Hex()[:12], filepath.Base(path))
	member := "programs/" + name.Asset()
	if err != nil || p.programs[member] != "" {
		return item, fault.Invalid("%s: each program needs a plain file name of its own", path)
	}
	item.Record = artifact.Record{Name: name, Content: blob, Original: blob, FirstSeen: p.Created, From: "export"}
	p.Objects, p.programs[member] = append(p.Objects, bundle.Object{Path: member, Blob: blob, Encoding: bundle.Original, Content: blob}), path
	item.Info, err = gobin.ReadFile(path)
	return item, err
}

// addDecisions keeps every block and approval, and for the sources involved their definitions and latest versions.
func (e Exporter) addDecisions(ctx context.Context, p *Plan) error {
	sources, err := remote.Get[wire.Sources](ctx, e.Mirror, "/v1/sources")
	releases, involved := map[string]bool{}, map[string]bool{}
	for _, h := range p.All() {
		releases[h.Name.Source()+"/"+h.Name.Tag()], involved[h.Name.Source()] = true, true
	}
	// A latest version that is not inside would only lead to misses.
	p.Events = slices.DeleteFunc(p.Events, func(e wire.Event) bool {
		return !e.Portable() || e.Kind == wire.Define || e.Kind == wire.Newest && !releases[e.Subject+"/"+e.Value]
	})
	for i, name := range slices.Sorted(maps.Keys(involved)) {
		p.Events = append(p.Events, wire.Event{ID: fmt.Sprintf("%s-source%d", wire.Stamp(p.Created), i), Time: p.Created,
			Kind: wire.Define, Subject: name, Actor: "export", Source: new(sources.Sources.Get(name))})
	}
	return err
}
