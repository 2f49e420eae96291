package relink

// form is how a reference holds its address.
type form byte

const (
	formNone form = iota

	// These are 32-bit offsets, each from an anchor of its own.
	formImage // from the origin
	formText
	formType
	formReadOnly
	formFuncData
	formName
	formUnit // it counts words, but is moved as if it counted bytes
	formFile
	formPCValue
	formRecord

	formPointer  // 64 bits
	formRelative // amd64: 32 bits, from their own end
	formBranch   // arm64: B or BL
	formPage     // arm64: ADRP and the instruction that completes it

	// The layout gives the anchors of these.
	firstAnchored, lastAnchored = formText, formRecord
)

const (
	wordSize    = 4
	pointerSize = 8
)

func (f form) width() int {
	if f == formPointer || f == formPage {
		return pointerSize
	}
	return wordSize
}

// reference is a place in a block that holds an address.
type reference struct {
	at      int32
	address uint32
	form    form
}

func (r reference) end() int { return int(r.at) + r.form.width() }

// source is a region of a file, in which references can be found.
type source struct {
	image   *image
	kind    kind
	data    []byte
	address uint32 // of the first byte
	marks   marks  // if there are none, it holds no offsets
}

// references appends those that lie wholly in data[low:high], in order. That stretch is at to in its block.
func (s *source) references(found []reference, low, high, to int) []reference {
	switch s.kind {
	case kindPlain, kindBuckets:
		return found
	case kindAMD64:
		return s.amd64References(found, low, high, to-low)
	case kindARM64:
		return s.arm64References(found, low, high, to-low)
	}
	return s.dataReferences(found, low, high, to-low)
}

// storeCode writes references into code of some kind, which is loaded at start.
func storeCode(k kind, code []byte, start uint32, references []reference) {
	if k == kindAMD64 {
		storeAMD64(code, start, references)
	} else {
		storeARM64(code, start, references)
	}
}
