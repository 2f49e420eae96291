package delta

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
)

const pageBits = 9

// predictor rebuilds the target from the base as well as the segments allow.
// Encoder and decoder run the same one, so any change to it is a new format.
type predictor struct {
	layout
	source   []byte
	segments []segment
	size     int // the target's
	moves    []move
	pages    []int32 // for each page of addresses, the last move at or before its start
	still    bool    // nothing moved
}

func newPredictor(l layout, base []byte, segments []segment, size int) *predictor {
	p := &predictor{layout: l, source: base, segments: segments, size: size, still: true}
	type run struct {
		move
		end int32
	}
	var runs []run
	for _, s := range segments {
		for _, part := range l.base {
			low, high := max(int(s.from), part.offset), min(int(s.from+s.length), part.offset+part.size)
			from := part.address + low - part.offset
			if high-low < 2*minSegment || from < 0 || from >= l.span {
				continue
			}
			if to, ok := addressOf(l.target, low+int(s.to-s.from)); ok && len(runs) < len(segments)+maxSections {
				runs = append(runs, run{move{int32(from), int32(to - from)}, int32(from + high - low)})
			}
		}
	}
	for _, m := range l.fixed {
		runs = append(runs, run{m, m.address + 1})
	}
	slices.SortFunc(runs, func(a, b run) int {
		if a.address != b.address {
			return cmp.Compare(a.address, b.address)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.shift, b.shift))
	})
	// Where a part of the base was used twice, the longer use is where it really went.
	p.moves = []move{{}}
	var last run
	for _, r := range runs {
		if r.end <= last.end {
			continue
		}
		if r.address < last.end && r.end-r.address < last.end-last.address {
			r.address = last.end
		}
		p.moves, last, p.still = append(p.moves, r.move), r, p.still && r.shift == 0
		p.moves[len(p.moves)-1].address = max(r.address, p.moves[len(p.moves)-2].address)
	}
	p.moves = append(p.moves, move{address: math.MaxInt32})
	p.pages = make([]int32, l.span>>pageBits+1)
	var i int32
	for page := range p.pages {
		for int(p.moves[i+1].address) <= page<<pageBits {
			i++
		}
		p.pages[page] = i
	}
	return p
}

// shiftAt returns how far an address below span has moved.
func (p *predictor) shiftAt(address int) int32 {
	i := p.pages[address>>pageBits]
	// The bound keeps a hostile delta from making this slow.
	for n := 0; n < 32 && int(p.moves[i+1].address) <= address; n++ {
		i++
	}
	return p.moves[i].shift
}

// offsetShift returns how a 32-bit offset from an anchor has changed.
func (p *predictor) offsetShift(anchor move, offset uint32) int32 {
	if address := int(anchor.address) + int(offset); address < p.span {
		return p.shiftAt(address) - anchor.shift
	}
	return 0
}

// block fills out with the prediction of the target from start on. literal fills the gaps between segments.
func (p *predictor) block(out []byte, start int, literal func(gap []byte, at int)) {
	i := sort.Search(len(p.segments), func(i int) bool { return int(p.segments[i].to+p.segments[i].length) > start })
	at, end := start, start+len(out)
	for ; i < len(p.segments) && int(p.segments[i].to) < end; i++ {
		s := p.segments[i]
		low, high := max(int(s.to), start), min(int(s.to+s.length), end)
		literal(out[at-start:low-start], at)
		p.copy(out[low-start:high-start], low, low+int(s.from-s.to))
		at = high
	}
	literal(out[at-start:], at)
}

func (p *predictor) copy(out []byte, to, from int) {
	copy(out, p.source[from:])
	if p.still {
		return
	}
	done := from
	for _, part := range p.base {
		low, high := max(done, part.offset), min(from+len(out), part.offset+part.size)
		if low >= high {
			continue
		}
		done = high
		oldAt := part.address + low - part.offset
		newAt, ok := addressOf(p.target, to+low-from)
		switch piece := out[low-from : high-from]; {
		case !ok:
		case part.kind == pointerData:
			p.pointers(piece[min(-oldAt&7, len(piece)):])
		case part.kind == amd64Code:
			p.amd64(piece, p.source[low:high], oldAt, int32(newAt-oldAt))
		case part.kind == arm64Code && (oldAt|newAt)&3 == 0:
			p.arm64(piece, oldAt, newAt)
		}
	}
}

// pointers moves every aligned word that is an address in the image.
func (p *predictor) pointers(data []byte) {
	for origin, span := p.origin, uint64(p.span); len(data) >= 8; data = data[8:] {
		if word := le.Uint64(data); word-origin < span {
			le.PutUint64(data, word+uint64(p.shiftAt(int(word-origin))))
		}
	}
}

// ripOpcodes are the opcode bytes after which Go's compiler uses RIP-relative operands.
var ripOpcodes = func() (set [256]bool) {
	for _, op := range []byte{0x8D, 0x8B, 0x89, 0x83, 0x80, 0x81, 0xC7, 0xC6, 0x39, 0x3B, 0x10, 0x11, 0xB6, 0xB7, 0x63, 0x88, 0x87, 0x6F, 0x03, 0x2B} {
		set[op] = true
	}
	return set
}()

// amd64 moves the targets of calls, jumps and RIP-relative operands. It does not
// disassemble: bytes that only look like one are put right by a patch.
func (p *predictor) amd64(out, old []byte, at int, own int32) {
	const each = 0x0101010101010101
	next := 1
	for word := 0; word+8 <= len(old); word += 8 {
		x := le.Uint64(old[word:])
		for hits := zeroBytes(x&(0xFE*each)^(0xE8*each)) | zeroBytes(x&(0xC7*each)^(0x05*each)); hits != 0; hits &= hits - 1 {
			i := word + bits.TrailingZeros64(hits)/8
			if i < next || i+5 > len(old) || old[i] < 0xE8 && !ripOpcodes[old[i-1]] {
				continue
			}
			distance := int32(le.Uint32(old[i+1:]))
			if address := at + i + 5 + int(distance); uint(address) < uint(p.span) {
				// A short jump stays inside its function, which moved as one.
				if old[i] != 0xE9 || distance < -1<<12 || distance > 1<<12 {
					le.PutUint32(out[i+1:], uint32(distance+p.shiftAt(address)-own))
				}
				next = i + 5
			}
		}
	}
}

// arm64 moves the targets of BL, and of ADRP with the ADD, load or store after it.
func (p *predictor) arm64(code []byte, oldAt, newAt int) {
	for i := 0; i+4 <= len(code); i += 4 {
		op := le.Uint32(code[i:])
		if op>>26 == 0x25 {
			if address := oldAt + i + int(int32(op<<6)>>4); uint(address) < uint(p.span) {
				le.PutUint32(code[i:], op&0xFC000000|uint32(address+int(p.shiftAt(address))-newAt-i)>>2&0x03FFFFFF)
			}
			continue
		}
		if op&0x9F000000 != 0x90000000 || i+8 > len(code) {
			continue
		}
		use, scale := le.Uint32(code[i+4:]), uint32(0)
		if use&0x3B000000 == 0x39000000 {
			scale = use >> 30
		} else if use&0xFFC00000 != 0x91000000 {
			continue
		}
		pages := int(int32((op>>5&0x7FFFF<<2|op>>29&3)<<11) >> 11)
		address := (oldAt+i)&^0xFFF + pages<<12 + int(use>>10&0xFFF<<scale)
		if uint(address) < uint(p.span) {
			address += int(p.shiftAt(address))
			moved := uint32(address>>12 - (newAt+i)>>12)
			le.PutUint32(code[i:], op&0x9F00001F|moved&3<<29|moved>>2&0x7FFFF<<5)
			le.PutUint32(code[i+4:], use&^(0xFFF<<10)|uint32(address)&0xFFF>>scale<<10)
		}
	}
}

// A patch adds a difference to one 32-bit word of the prediction. Its symbol says which:
const (
	symbolValue  = 0 // the next in streamValues, which is then remembered
	symbolAnchor = 1 // 1 to 31: the word is an offset from that anchor
	symbolRecent = symbolAnchor + maxAnchors
)

// recentValues remembers differences in a block. Each has one slot, so it keeps one symbol, which compresses well.
type recentValues [256]int32

func slotOf(difference int32) byte {
	return byte(symbolRecent + (uint32(difference)*0x9E3779B1>>16)%(256-symbolRecent))
}
