package filter

// A record of Go's function table, since Go 1.20, is these fields and then two lists of 32-bit offsets.
const (
	entryAt         = 0
	nameAt          = 4
	pcTablesAt      = 16 // three offsets, of the same sort as the first list
	pcCountAt       = 28
	unitAt          = 32
	lineAt          = 36
	dataCountAt     = 43
	fixedSize       = 44
	recordAlignment = 8
	// inlineTable is the third in the first list, but the linker lays it out after the others.
	inlineTable = 2
)

// walkFuncs rewrites each whole record in terms of those before it, or back.
// Functions of the same shape then have the same bytes.
func walkFuncs(data []byte, way direction) {
	var (
		entry, name, unit, line uint32
		pcTop                   uint32
		dataTops                [256]uint32
	)
	for len(data) >= fixedSize {
		pcSize := 4 * int64(load(data[pcCountAt:]))
		size := fixedSize + pcSize + 4*int64(data[dataCountAt])
		padded := (size + recordAlignment - 1) &^ (recordAlignment - 1)
		if padded > int64(len(data)) {
			return
		}
		fixed := (*[fixedSize]byte)(data)
		entry = step(fixed[entryAt:], entry, way)
		name = step(fixed[nameAt:], name, way)
		unit = step(fixed[unitAt:], unit, way)
		line = step(fixed[lineAt:], line, way)
		pcTop = fold(fixed[pcTablesAt:], pcTop, way)
		pcTop = fold(fixed[pcTablesAt+4:], pcTop, way)
		pcTop = fold(fixed[pcTablesAt+8:], pcTop, way)
		pcTop = foldPCTables(data[fixedSize:fixedSize+pcSize], pcTop, way)
		foldData(data[fixedSize+pcSize:size], &dataTops, way)
		data = data[padded:]
	}
}

func foldPCTables(list []byte, top uint32, way direction) uint32 {
	for at := 0; at+4 <= len(list); at += 4 {
		if at != 4*inlineTable {
			top = fold(list[at:at+4], top, way)
		}
	}
	if len(list) > 4*inlineTable {
		top = fold(list[4*inlineTable:], top, way)
	}
	return top
}

// foldData folds each column by its own top, since each sort of data has its own part of the file.
func foldData(list []byte, tops *[256]uint32, way direction) {
	for column := byte(0); len(list) >= 4; column++ {
		// "None" is all ones, and must not become the top. So the column is taken plus one.
		word := load(list)
		top := tops[column]
		if way == forward {
			word++
			tops[column] = max(top, word)
			word = mirror(word, top)
		} else {
			word = mirror(word, top)
			tops[column] = max(top, word)
			word--
		}
		store(list, word)
		list = list[4:]
	}
}

// step stores a field less its value in the last record, or undoes that. It returns the field's true value.
func step(field []byte, last uint32, way direction) uint32 {
	word := load(field)
	other := word - way*last
	store(field, other)
	if way == forward {
		return word
	}
	return other
}

// fold mirrors an offset, or undoes that. It returns the highest true offset so far.
func fold(field []byte, top uint32, way direction) uint32 {
	word := load(field)
	other := mirror(word, top)
	store(field, other)
	if way == forward {
		other = word
	}
	return max(top, other)
}

// mirror is its own inverse. The linker writes each table once, in order of first use. So an offset
// is either one seen before, which stays, or a little above the top, which becomes a small negative number.
func mirror(offset, top uint32) uint32 {
	if offset > top {
		return top - offset
	}
	return offset
}
