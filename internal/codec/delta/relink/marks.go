package relink

import "iter"

// marks say which 32-bit words of a region are offsets: four bits for each, which are its form.
type marks []byte

const (
	markBits = 4
	markMask = 1<<markBits - 1
)

// pair returns the marks of the two words at a multiple of pointerSize, the first in the low bits.
func (m marks) pair(at int) byte {
	i := uint(at) / pointerSize
	if i >= uint(len(m)) {
		return 0
	}
	return m[i]
}

func pairOf(first, second form) byte { return byte(first | second<<markBits) }

// at returns the form of the word at a place.
func (m marks) at(at int) form { return form(m.pair(at) >> (at & wordSize) & markMask) }

// set marks the word at a place, and reports false if that is outside the region or marked already.
func (m marks) set(at int, f form) bool {
	i, shift := uint(at)/pointerSize, uint(at)&wordSize // which is also markBits
	if i >= uint(len(m)) || m[i]>>shift&markMask != 0 {
		return false
	}
	m[i] |= byte(f) << shift
	return true
}

// setRun marks the words from low to high, which are in the region and not yet marked.
func (m marks) setRun(low, high int, f form) {
	if low < high && low%pointerSize != 0 {
		m[low/pointerSize] |= pairOf(formNone, f)
		low += wordSize
	}
	for ; low+pointerSize <= high; low += pointerSize {
		m[uint(low)/pointerSize] = pairOf(f, f)
	}
	if low < high {
		m[low/pointerSize] = pairOf(f, formNone)
	}
}

// fill marks every pair of words alike.
func (m marks) fill(first, second form) {
	for i := range m {
		m[i] = pairOf(first, second)
	}
}

// source returns a region of a file, with its offsets marked.
func (im *image) source(file []byte, number int) *source {
	r := im.regions[number]
	s := &source{image: im, kind: r.kind, data: r.bytes(file), address: r.address}
	if r.kind <= kindPointers || r.kind == kindBuckets {
		return s
	}
	s.marks = make(marks, (r.size+pointerSize-1)/pointerSize)
	switch r.kind {
	case kindTypes:
		s.markTypes()
	case kindTypeLinks:
		s.marks.fill(formType, formType)
	case kindUnits:
		s.marks.fill(formFile, formFile)
	case kindUnwind:
		s.marks.fill(formImage, formImage)
	case kindIndex:
		s.marks.fill(formText, formRecord)
	case kindRecords:
		s.markRecords()
	case kindFuncData:
		s.markFuncData(im.bytesOf(file, kindRecords))
	}
	return s
}

func (r region) bytes(file []byte) []byte { return file[r.offset : r.offset+r.size] }

// bytesOf returns the first region of a kind, if there is one.
func (im *image) bytesOf(file []byte, k kind) []byte {
	number := im.first(k)
	if number < 0 {
		return nil
	}
	return im.regions[number].bytes(file)
}

// A function's record is runtime._func. Its offsets in the PC values follow, and then those of its data.
const (
	recordPCValueCount = 28
	recordDataCount    = 43 // one byte
	recordSize         = 44
)

// record says where a function's record starts, where the offsets of its data do, and where it ends.
type record struct{ start, data, end int }

// records yields them up to the first that does not fit.
func records(table []byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		for start := 0; start+recordSize <= len(table); {
			data := start + recordSize + wordSize*int(le.Uint32(table[start+recordPCValueCount:]))
			end := data + wordSize*int(table[start+recordDataCount])
			if end > len(table) || !yield(record{start, data, end}) {
				return
			}
			start = alignUp(end, pointerSize)
		}
	}
}

func (s *source) markRecords() {
	fixed := [...]byte{
		pairOf(formText, formName),
		pairOf(formNone, formNone),
		pairOf(formPCValue, formPCValue), // stack depths and files
		pairOf(formPCValue, formNone),    // lines
		pairOf(formUnit, formNone),
	}
	for r := range records(s.data) {
		*(*[len(fixed)]byte)(s.marks[r.start/pointerSize:]) = fixed
		s.marks.setRun(r.start+recordSize, r.data, formPCValue)
		s.marks.setRun(r.data, r.end, formFuncData)
	}
}

// Which of a function's data hold offsets.
const (
	dataStackObjects = 2
	dataInlinedCalls = 3
	dataWrapped      = 7
)

func (s *source) markFuncData(table []byte) {
	// locate returns where one of a function's data is in the region, or the region's end.
	locate := func(r record, number int) int {
		field := r.data + number*wordSize
		if field >= r.end || int32(le.Uint32(table[field:])) < 0 {
			return len(s.data)
		}
		at := int(s.image.anchors[formFuncData] + le.Uint32(table[field:]) - s.address)
		if at%wordSize != 0 {
			return len(s.data)
		}
		return at
	}
	for r := range records(table) {
		s.markStackObjects(locate(r, dataStackObjects))
		s.markInlinedCalls(locate(r, dataInlinedCalls))
		s.marks.set(locate(r, dataWrapped), formText)
	}
}

// markStackObjects marks a 64-bit count of runtime.stackObjectRecord, each of which ends with an offset.
func (s *source) markStackObjects(at int) {
	const objectSize = 16
	if at+pointerSize > len(s.data) {
		return
	}
	count := le.Uint32(s.data[at:])
	for at += pointerSize; count > 0 && s.marks.set(at+objectSize-wordSize, formReadOnly); at += objectSize {
		count--
	}
}

// markInlinedCalls marks a list of runtime.inlinedCall. Nothing gives its length, so it goes on while they look right.
func (s *source) markInlinedCalls(at int) {
	const callSize, callName, callLine, maxID = 16, 4, 12, 1 << 6
	const maxLine = 1 << 20
	for ; at+callSize <= len(s.data); at += callSize {
		call := s.data[at:]
		if le.Uint32(call) >= maxID || le.Uint32(call[callLine:]) >= maxLine || !s.marks.set(at+callName, formName) {
			return
		}
	}
}
