// Package relink is the body of a version 2 delta: it rebuilds a program from another as a linker would.
//
// The target is made of copies from the base, and of literals. The references in a copy, which are calls,
// pointers and the offsets in Go's tables, are moved by a map from old addresses to new. Corrections
// mend the references that this gets wrong, and patches mend all else, so the result is exact for any input.
//
// docs/deltas.md has the format. Encoder and decoder must predict alike, so a change
// to what Decode does with any input is a new format. The encoder's choices are free.
package relink

import "math"

// MaxSize is the largest base or target. Places and addresses take 32 bits.
const MaxSize = 4<<30 - 1<<20

const (
	// blockSize is how much of a region is rebuilt at a time. Blocks are independent.
	blockSize  = 512 << 10
	maxRegions = 64
)

// kind is what a region holds, which says how to find the references in it.
type kind byte

const (
	kindPlain kind = iota // no references
	kindAMD64
	kindARM64
	kindPointers
	kindTypes     // Go's type descriptors, among other data
	kindTypeLinks // offsets of types
	kindUnits     // offsets of file names
	kindIndex     // the offsets of each function's code and record
	kindRecords   // a record for each function
	kindFuncData  // what records point to, among other data
	kindUnwind    // offsets from the origin, as Windows wants them for each function
	kindBuckets   // the table from program counter to function, which is computed and not copied
	kindCount
)

func (k kind) isCode() bool { return k == kindAMD64 || k == kindARM64 }

func (k kind) hasReferences() bool { return k != kindPlain && k != kindBuckets }

// region is a stretch of a file that is loaded as one.
type region struct {
	kind         kind
	offset, size int
	address      uint32
}

// image describes one file. Its addresses count from its origin, and are less than its span.
type image struct {
	origin  uint64
	span    uint32
	anchors [1 << markBits]uint32 // what each form of offset counts from
	regions []region
}

// first returns the number of the first region of a kind, or -1.
func (im *image) first(k kind) int {
	for i, r := range im.regions {
		if r.kind == k {
			return i
		}
	}
	return -1
}

// layout is all that the decoder is told about the two files. A wrong one costs only size.
// The target's regions cover it in order, and each is made from the base's region of the same number and kind.
type layout struct{ base, target image }

// plainLayout treats both files as bytes without references.
func plainLayout(baseSize, targetSize int) layout {
	return layout{
		base:   image{regions: []region{{size: baseSize}}},
		target: image{regions: []region{{size: targetSize}}},
	}
}

func (l *layout) write(s *stream) {
	s.putUnsigned(uint64(l.base.span))
	if l.base.span == 0 {
		return
	}
	s.putDifference(l.target.span - l.base.span)
	s.putUnsigned(l.base.origin)
	s.putUnsigned(l.target.origin ^ l.base.origin)
	for f := firstAnchored; f <= lastAnchored; f++ {
		s.putUnsigned(uint64(l.base.anchors[f]))
		s.putDifference(l.target.anchors[f] - l.base.anchors[f])
	}
	s.putCount(len(l.base.regions))
	var lastFrom, lastTo region
	for i, from := range l.base.regions {
		to := l.target.regions[i]
		s.putCount(int(from.kind))
		s.putCount(from.size)
		s.putDifference(uint32(to.size - from.size))
		s.putDifference(uint32(from.offset - lastFrom.offset - lastFrom.size))
		s.putDifference(from.address - lastFrom.address - uint32(lastFrom.size))
		s.putDifference(to.address - lastTo.address - uint32(lastTo.size))
		lastFrom, lastTo = from, to
	}
}

func readLayout(s *stream, baseSize, targetSize int) (layout, error) {
	var l layout
	l.base.span = uint32(s.upTo(math.MaxUint32))
	if l.base.span == 0 && !s.bad {
		return plainLayout(baseSize, targetSize), nil
	}
	l.target.span = l.base.span + s.difference()
	l.base.origin = s.unsigned()
	l.target.origin = s.unsigned() ^ l.base.origin
	for f := firstAnchored; f <= lastAnchored; f++ {
		l.base.anchors[f] = uint32(s.upTo(math.MaxUint32))
		l.target.anchors[f] = l.base.anchors[f] + s.difference()
	}
	var from, to region
	for range s.upTo(maxRegions) {
		lastFrom, lastTo := from, to
		from.kind = kind(s.upTo(int(kindCount - 1)))
		from.size = s.upTo(baseSize)
		to.kind = from.kind
		to.size = int(uint32(from.size) + s.difference())
		from.offset = int(uint32(lastFrom.offset+lastFrom.size) + s.difference())
		to.offset = lastTo.offset + lastTo.size
		from.address = lastFrom.address + uint32(lastFrom.size) + s.difference()
		to.address = lastTo.address + uint32(lastTo.size) + s.difference()
		l.base.regions = append(l.base.regions, from)
		l.target.regions = append(l.target.regions, to)
	}
	if s.bad || !l.fits(baseSize, targetSize) {
		return layout{}, errDamaged
	}
	return l, nil
}

// fits reports whether the regions lie within the files, and need memory only in proportion to the base.
func (l *layout) fits(baseSize, targetSize int) bool {
	var used, covered, computed int
	for i, from := range l.base.regions {
		if from.offset+from.size > baseSize {
			return false
		}
		used += from.size
		covered += l.target.regions[i].size
		if from.kind == kindBuckets {
			computed += l.target.regions[i].size
		}
	}
	return used <= baseSize && covered == targetSize && computed <= maxBuckets(baseSize)
}

// block is a part of one of the target's regions.
type block struct{ region, start, size int }

func (l *layout) blocks() []block {
	var blocks []block
	for i, r := range l.target.regions {
		for start := 0; start < r.size; start += blockSize {
			blocks = append(blocks, block{region: i, start: start, size: min(blockSize, r.size-start)})
		}
	}
	return blocks
}

// addressOf returns where a block is loaded.
func (l *layout) addressOf(b block) uint32 {
	return l.target.regions[b.region].address + uint32(b.start)
}
