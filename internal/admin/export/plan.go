package export

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Plan is a bundle ready to be written. Close it.
type Plan struct {
	Inventory *bundle.Inventory
	SBOM      []byte
	// LeftOut has an error for each want that cannot be had.
	LeftOut []error

	spool spool
	// have is the content that the bundle carries, or requires of the other side.
	have map[artifact.Blob]bool
	// objects counts the inventory's by their own bytes, and files those of archives by what they give.
	objects, files map[artifact.Blob]int
	// earlier is what the other side has, and earlierContent one of those for each content.
	earlier        map[artifact.Name]*bundle.Held
	earlierContent map[artifact.Blob]*bundle.Held
	// bases are all that a delta may start from.
	bases deltabase.Pool
	// programs are the local files of the members that are programs.
	programs map[string]string
}

func newPlan(decisions []wire.Event) *Plan {
	inventory := bundle.NewInventory()
	inventory.Events = decisions
	return &Plan{
		Inventory:      inventory,
		have:           map[artifact.Blob]bool{},
		earlier:        map[artifact.Name]*bundle.Held{},
		earlierContent: map[artifact.Blob]*bundle.Held{},
		objects:        map[artifact.Blob]int{},
		files:          map[artifact.Blob]int{},
		programs:       map[string]string{},
	}
}

// Close removes the spooled objects.
func (p *Plan) Close() { p.spool.remove() }

// Open yields an object's bytes once, and frees their space as the bundle grows.
func (p *Plan) Open(o bundle.Object) (io.ReadCloser, error) {
	if path, ok := p.programs[o.Path]; ok {
		return os.Open(path)
	}
	if o.Encoding == bundle.Same {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	return p.spool.take(o.Digest)
}

// buildOn notes what the other side has. None of it is required yet.
func (p *Plan) buildOn(before []bundle.Held) {
	for _, h := range before {
		p.earlier[h.Name] = &bundle.Held{Record: h.Record, Bundle: h.Bundle, AsFiles: h.AsFiles}
	}
	for _, h := range before {
		kept := p.earlier[h.Name]
		p.earlierContent[kept.Content] = kept
	}
	for _, h := range bundle.Newest(before) {
		p.bases.Add(h.Record)
	}
}

// require notes that the bundle builds on content, and reports whether it carries that or the other side has it.
func (p *Plan) require(content artifact.Blob) bool {
	if p.have[content] {
		return true
	}
	h := p.earlierContent[content]
	if h == nil {
		return false
	}
	h.Required = true
	p.have[content] = true
	return true
}

// carries reports whether one of the objects has exactly these bytes.
func (p *Plan) carries(blob artifact.Blob) bool { return p.objects[blob] > 0 }

// carriesFile reports whether one of the objects gives this file, of any archive.
func (p *Plan) carriesFile(file artifact.Blob) bool { return p.files[file] > 0 }

func (p *Plan) list(o bundle.Object) {
	p.Inventory.Objects = append(p.Inventory.Objects, o)
	p.count(o, 1)
}

// keepOnly takes back all but the first n objects.
func (p *Plan) keepOnly(n int) {
	for _, o := range p.Inventory.Objects[n:] {
		p.count(o, -1)
	}
	p.Inventory.Objects = p.Inventory.Objects[:n]
}

func (p *Plan) count(o bundle.Object, change int) {
	p.objects[o.Blob] += change
	if o.IsFile() {
		p.files[o.Content] += change
	}
}

// addObject spools an object's bytes, and lists it if check passes.
func (p *Plan) addObject(o bundle.Object, body io.Reader, check func(artifact.Blob) error) error {
	blob, err := p.spool.put(body, check)
	if err != nil {
		return err
	}
	o.Blob = blob
	o.Path = "objects/" + blob.Digest.Hex() + "." + o.Encoding
	if o.Encoding == bundle.Same { // all of those have the same bytes, which is none
		o.Path = "objects/" + o.Content.Digest.Hex() + "." + o.Encoding
	}
	p.list(o)
	p.have[o.Named()] = true
	return nil
}

// programSource is where planton and planton-mirror themselves appear on the other side.
const programSource = "planton-mirror/planton-mirror"

// addProgram adds an executable as it is, so that tar alone can take it out.
func (p *Plan) addProgram(path string) (sbom.Item, error) {
	blob, err := verify.File(path)
	if err != nil {
		return sbom.Item{}, fault.Invalid("%w", err)
	}
	name, err := artifact.NewName(programSource, "build-"+blob.Digest.Hex()[:12], filepath.Base(path))
	member := "programs/" + name.Asset()
	if err != nil || p.programs[member] != "" {
		return sbom.Item{}, fault.Invalid("%s: each program needs a plain file name of its own", path)
	}
	info, err := gobin.ReadFile(path)
	if err != nil {
		return sbom.Item{}, err
	}
	p.programs[member] = path
	object := bundle.Object{Path: member, Blob: blob, Encoding: bundle.Original, Content: blob}
	p.list(object)
	r := artifact.Record{Name: name, Content: blob, Original: blob, FirstSeen: p.Inventory.Created, From: "export"}
	return sbom.Item{Record: r, Info: info}, nil
}

// addRecords names what the bundle brings, and describes it in the SBOM.
func (p *Plan) addRecords(described []sbom.Item) error {
	document, err := sbom.Encode(described)
	if err != nil {
		return err
	}
	p.SBOM = document
	p.Inventory.SBOM = verify.Bytes(document)
	for _, item := range described {
		p.Inventory.Records = append(p.Inventory.Records, item.Record)
	}
	return nil
}

// addEarlier lists what the bundle requires of the other side, and what the next one may take as bases.
// Older names are forgotten, so inventories do not grow for ever. Asked for again, they cost a small delta.
func (p *Plan) addEarlier(before []bundle.Held) {
	newest := map[artifact.Name]bool{}
	for _, h := range bundle.Newest(slices.Concat(p.Inventory.All(), before)) {
		newest[h.Name] = true
	}
	for _, h := range before {
		kept := p.earlier[h.Name]
		if kept.Content == h.Content && (kept.Required || newest[h.Name]) {
			p.Inventory.Earlier = append(p.Inventory.Earlier, *kept)
		}
	}
}

// settleDecisions keeps every block and approval, and for the sources involved their definitions and latest versions.
func (p *Plan) settleDecisions(sources source.Set) {
	inv := p.Inventory
	releases := map[string]bool{}
	involved := map[string]bool{}
	for _, h := range inv.All() {
		releases[h.Name.Source()+"/"+h.Name.Tag()] = true
		involved[h.Name.Source()] = true
	}
	inv.Events = slices.DeleteFunc(inv.Events, func(e wire.Event) bool {
		// A latest version that is not inside would only lead to misses.
		leadsOutside := e.Kind == wire.Newest && !releases[e.Subject+"/"+e.Value]
		return !e.Portable() || e.Kind == wire.Define || leadsOutside
	})
	for i, name := range slices.Sorted(maps.Keys(involved)) {
		inv.Events = append(inv.Events, wire.Event{
			ID:      fmt.Sprintf("%s-source%d", wire.Stamp(inv.Created), i),
			Time:    inv.Created,
			Kind:    wire.Define,
			Subject: name,
			Actor:   "export",
			Source:  new(sources.Get(name)),
		})
	}
}
