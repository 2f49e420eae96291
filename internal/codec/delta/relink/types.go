package relink

// The fields of a type descriptor, abi.Type.
const (
	typeSize          = 0
	typePointerBytes  = 8
	typeFlags         = 20 // one byte each, to typeKind
	typeAlignment     = 21
	typeFieldAlign    = 22
	typeKind          = 23
	typeName          = 40
	typePointerToThis = 44
	typeHeaderSize    = 48

	flagUncommon = 1
	typeKindMask = 1<<5 - 1
)

// The values of abi.Kind that have fields of their own.
const (
	goArray = 17 + iota
	goChan
	goFunc
	goInterface
	goMap
	goPointer
	goSlice
	_ // string
	goStruct
	goLastKind
)

// extraSize is how many bytes of such fields follow the header, as of Go 1.24.
var extraSize = [typeKindMask + 1]int{
	goArray: 24, goChan: 16, goFunc: 8, goInterface: 32, goMap: 64, goPointer: 8, goSlice: 8, goStruct: 32,
}

// After those comes abi.UncommonType if the flags say so, and then any methods.
const (
	uncommonPackage = 0
	uncommonCount   = 4 // 16 bits
	uncommonMethods = 8 // their distance
	uncommonSize    = 16

	methodSize          = 16 // the offsets of its name and type, and two of its code
	interfaceCount      = 64 // from the start of the descriptor
	interfaceMethodSize = 8  // the offsets of its name and type
)

// markTypes knows descriptors by their looks, since nothing lists them all.
func (s *source) markTypes() {
	for at := 0; at+typeHeaderSize <= len(s.data); {
		if !looksLikeType((*[typeHeaderSize]byte)(s.data[at:])) {
			at += pointerSize
			continue
		}
		at = s.markType(at)
	}
}

func looksLikeType(header *[typeHeaderSize]byte) bool {
	alignment := header[typeAlignment]
	if alignment == 0 || alignment > pointerSize || alignment != header[typeFieldAlign] {
		return false
	}
	goKind, size := header[typeKind]&typeKindMask, le.Uint64(header[typeSize:])
	return goKind != 0 && goKind <= goLastKind && size < 1<<32 && le.Uint64(header[typePointerBytes:]) <= size
}

// markType returns where the last thing that it marked ends.
func (s *source) markType(start int) (end int) {
	s.marks.set(start+typeName, formType)
	s.marks.set(start+typePointerToThis, formType)
	goKind := s.data[start+typeKind] & typeKindMask
	end = start + typeHeaderSize + extraSize[goKind]
	if s.data[start+typeFlags]&flagUncommon != 0 {
		end = s.markMethods(end)
	}
	if goKind != goInterface || end > len(s.data) {
		return end
	}
	count := int(le.Uint16(s.data[start+interfaceCount:]))
	for range min(count, (len(s.data)-end)/interfaceMethodSize) {
		s.marks.set(end, formType)
		s.marks.set(end+wordSize, formType)
		end += interfaceMethodSize
	}
	return end
}

func (s *source) markMethods(uncommon int) (end int) {
	end = uncommon + uncommonSize
	if end > len(s.data) {
		return end
	}
	s.marks.set(uncommon+uncommonPackage, formType)
	count := int(le.Uint16(s.data[uncommon+uncommonCount:]))
	distance := int(le.Uint32(s.data[uncommon+uncommonMethods:]))
	const maxDistance = 64 << 10
	at := uncommon + distance
	if count == 0 || distance < uncommonSize || distance > maxDistance || distance%pointerSize != 0 {
		return end
	}
	for ; count > 0 && at+methodSize <= len(s.data); count-- {
		s.marks.set(at, formType)
		s.marks.set(at+wordSize, formType)
		s.marks.set(at+2*wordSize, formText)
		s.marks.set(at+3*wordSize, formText)
		at += methodSize
	}
	return at
}
