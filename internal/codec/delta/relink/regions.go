package relink

import (
	"cmp"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"
)

// minRegion is the size below which a part of a file is not worth describing, and joins the one before it.
const minRegion = 512

// program is what the encoder learns from one file.
type program struct {
	data   []byte
	file   exe.File
	module exe.Module // zero unless it is a Go program
	cuts   []cut
}

// cut is a place in a file at which a region may start. Cuts of two files belong together if they have one name.
type cut struct {
	name    string
	kind    kind
	offset  int
	address uint64
}

func readProgram(data []byte) *program {
	p := &program{data: data, file: exe.Read(data)}
	p.module, _ = p.file.Module()
	p.cutSections()
	p.cutTables()
	p.sortCuts()
	return p
}

// sortCuts keeps those that start a region of some size. Of cuts at one place, the one that was added last says most.
func (p *program) sortCuts() {
	all := p.cuts
	slices.SortStableFunc(all, func(a, b cut) int { return cmp.Compare(a.offset, b.offset) })
	p.cuts = nil
	for i, c := range all {
		end := len(p.data)
		if i+1 < len(all) {
			end = all[i+1].offset
		}
		isLarge := c.offset >= minRegion && end-c.offset >= minRegion
		if isLarge && c.name != "" && !p.hasCut(c.name) && len(p.cuts) < maxRegions-1 {
			p.cuts = append(p.cuts, c)
		}
	}
}

func (p *program) hasCut(name string) bool {
	return slices.ContainsFunc(p.cuts, func(c cut) bool { return c.name == name })
}

func (p *program) cutSections() {
	codeKind := map[exe.Processor]kind{exe.AMD64: kindAMD64, exe.ARM64: kindARM64}[p.file.Processor]
	var end uint64
	for _, s := range p.file.Sections {
		if len(p.file.Bytes(s)) == 0 {
			continue
		}
		c := cut{name: s.Name, kind: kindPointers, offset: int(s.Offset), address: s.Address}
		switch {
		case s.IsCode:
			c.kind = codeKind
		case s.Name == ".pdata":
			c.kind = kindUnwind
		}
		p.cuts = append(p.cuts, c)
		end = max(end, s.Offset+s.Size)
	}
	p.cuts = append(p.cuts, cut{name: "not loaded", offset: int(end), address: p.file.Origin + end})
}

func (p *program) cutTables() {
	m := p.module
	if m.Text == 0 {
		return
	}
	// Pointers are found by their distance from the start of a region, so those that may hold any are aligned.
	p.cutAt("types", kindTypes, m.Types)
	p.cutAt("function data", kindFuncData, m.FuncData&^(pointerSize-1))
	p.cutAt("names", kindPlain, m.Names.Address)
	p.cutAt("units", kindUnits, m.Units.Address)
	p.cutAt("files", kindPlain, m.Files.Address)
	p.cutAt("pc values", kindPlain, m.PCValues.Address)
	p.cutAt("index", kindIndex, m.Index.Address)
	p.cutAt("records", kindRecords, m.Records.Address)
	p.cutAt("buckets", kindBuckets, m.Buckets.Address)
	p.cutAt("type links", kindTypeLinks, m.TypeLinks.Address)
	p.cutAfter("after records", m.Records)
	p.cutAfter("after buckets", m.Buckets)
	p.cutAfter("after type links", m.TypeLinks)
}

// cutAfter ends a table's region with the table, unless something else starts about there.
func (p *program) cutAfter(name string, t exe.Table) {
	end := uint64(alignUp(int(t.Address+t.Size), pointerSize))
	isNear := func(c cut) bool { return c.address-end+minRegion < 2*minRegion }
	if !slices.ContainsFunc(p.cuts, isNear) {
		p.cutAt(name, kindPointers, end)
	}
}

func (p *program) cutAt(name string, k kind, address uint64) {
	offset, found := p.file.Offset(address)
	if found {
		p.cuts = append(p.cuts, cut{name: name, kind: k, offset: offset, address: address})
	}
}

// relative counts an address from the file's origin.
func (p *program) relative(address uint64) uint32 { return uint32(address - p.file.Origin) }

// image divides the file at the cuts that another has too. It returns the regions' names beside it.
func (p *program) image(other *program) (im image, names []string) {
	m := p.module
	im.origin = p.file.Origin
	for _, s := range p.file.Sections {
		im.span = max(im.span, p.relative(s.Address+s.MemorySize))
	}
	if m.Text != 0 {
		for f, address := range [...]uint64{
			formNone: im.origin, formImage: im.origin, formText: m.Text, formType: m.Types, formReadOnly: m.ReadOnly,
			formFuncData: m.FuncData, formName: m.Names.Address, formUnit: m.Units.Address,
			formFile: m.Files.Address, formPCValue: m.PCValues.Address, formRecord: m.Index.Address,
		} {
			im.anchors[f] = p.relative(address)
		}
	}
	im.regions, names = []region{{size: len(p.data)}}, []string{""}
	for _, c := range p.cuts {
		isShared := slices.ContainsFunc(other.cuts, func(o cut) bool { return o.name == c.name && o.kind == c.kind })
		if !isShared {
			continue
		}
		last := &im.regions[len(im.regions)-1]
		last.size = c.offset - last.offset
		im.regions = append(im.regions, region{c.kind, c.offset, len(p.data) - c.offset, p.relative(c.address)})
		names = append(names, c.name)
	}
	return im, names
}

// newLayout pairs the regions of two programs. It is plain if they have nothing to go by.
func newLayout(base, target *program) layout {
	var l layout
	var baseNames, targetNames []string
	l.base, baseNames = base.image(target)
	l.target, targetNames = target.image(base)
	unordered := l.base.regions
	l.base.regions = nil
	for _, name := range targetNames {
		l.base.regions = append(l.base.regions, unordered[slices.Index(baseNames, name)])
	}
	for i, r := range l.target.regions {
		if r.kind == kindBuckets && r.size > maxBuckets(len(base.data)) {
			l.base.regions[i].kind, l.target.regions[i].kind = kindPlain, kindPlain
		}
	}
	if l.base.span == 0 || len(targetNames) == 1 {
		return plainLayout(len(base.data), len(target.data))
	}
	return l
}
