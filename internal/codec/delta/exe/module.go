package exe

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

var le = binary.LittleEndian

// Table is a stretch of addresses.
type Table struct{ Address, Size uint64 }

// Module says where the linker of Go 1.20 or later put the runtime's tables. None of its numbers has been checked.
type Module struct {
	// Offsets in the tables count from these addresses, or from the start of another table.
	Text, Types, ReadOnly, FuncData uint64

	Names     Table // of functions
	Units     Table // for each compilation unit, offsets in Files
	Files     Table // their names
	PCValues  Table // such as line numbers, by program counter
	Index     Table // for each function, its offset from Text and that of its record from Index
	Records   Table // one for each function
	Buckets   Table // which function is at every 256th byte of code
	TypeLinks Table // offsets from Types
}

// The numbers of the words of runtime.moduledata. A slice takes three: its address, length and capacity.
const (
	wordHeader    = 0
	wordNames     = 1
	wordUnits     = 4
	wordFiles     = 7
	wordPCValues  = 10
	wordFunctions = 13
	wordIndex     = 16
	wordBuckets   = 19
	wordMinPC     = 20
	wordMaxPC     = 21
	wordText      = 22
	wordTypes     = 37
	wordReadOnly  = 39
	wordFuncData  = 40
	wordTypeLinks = 44 // one more since Go 1.26
	moduleWords   = 48
)

const (
	wordSize    = 8
	headerMagic = "\xF1\xFF\xFF\xFF\x00\x00"
	// maxHeaderSize bounds the distance from the function table's header to the names that follow it.
	maxHeaderSize = 256

	// IndexEntrySize is the size of a function's entry in Module.Index.
	IndexEntrySize = 8
	// Each entry of Module.Buckets has BucketSize bytes, and covers BucketSpan bytes of code.
	BucketSize = 20
	BucketSpan = 4096
)

// Module finds the runtime's description of the program. A stripped file has no symbol for it.
func (f File) Module() (Module, bool) {
	// Sections may overlap, so the search would take very long in a file that claimed thousands.
	const maxSections = 128
	if len(f.Sections) > maxSections {
		return Module{}, false
	}
	for _, s := range slices.Backward(f.Sections) { // it is among the variables, which come last
		if s.IsCode {
			continue
		}
		for data := f.Bytes(s); len(data) >= moduleWords*wordSize; data = data[wordSize:] {
			header := le.Uint64(data[wordHeader*wordSize:])
			toNames := le.Uint64(data[wordNames*wordSize:]) - header
			if toNames > 0 && toNames <= maxHeaderSize && bytes.HasPrefix(f.from(header), []byte(headerMagic)) {
				return readModule(data), true
			}
		}
	}
	return Module{}, false
}

func readModule(data []byte) Module {
	word := func(i int) uint64 { return le.Uint64(data[i*wordSize:]) }
	slice := func(i int, elementSize uint64) Table { return Table{word(i), word(i+1) * elementSize} }

	typeLinks := wordTypeLinks
	if word(typeLinks) < word(wordText) { // it is the capacity of the slice before, and not an address
		typeLinks++
	}
	functions := slice(wordFunctions, 1)
	index := slice(wordIndex, IndexEntrySize)
	buckets := (word(wordMaxPC) - word(wordMinPC) + BucketSpan - 1) / BucketSpan
	return Module{
		Text: word(wordText), Types: word(wordTypes), ReadOnly: word(wordReadOnly), FuncData: word(wordFuncData),

		Names:     slice(wordNames, 1),
		Units:     Table{word(wordUnits), word(wordFiles) - word(wordUnits)},
		Files:     slice(wordFiles, 1),
		PCValues:  slice(wordPCValues, 1),
		Index:     index,
		Records:   Table{index.Address + index.Size, functions.Size - index.Size},
		Buckets:   Table{word(wordBuckets), buckets * BucketSize},
		TypeLinks: slice(typeLinks, 4),
	}
}

// Function says where the parts of one function are.
type Function struct {
	Name                     []byte
	Code, IndexEntry, Record Table
}

// Functions yields a module's functions in order of address, and stops where the table is damaged.
func (f File) Functions(m Module) iter.Seq[Function] {
	const (
		nameField, minRecordSize = 4, 44
		// maxName keeps a table without terminators from costing time. Longer names are cut.
		maxName = 1 << 10
	)
	return func(yield func(Function) bool) {
		names, table := f.from(m.Names.Address), f.from(m.Index.Address)
		size := min(m.Index.Size, uint64(len(table)))
		for at := uint64(0); at+2*IndexEntrySize <= size; at += IndexEntrySize {
			entry, record := uint64(le.Uint32(table[at:])), uint64(le.Uint32(table[at+4:]))
			end, recordEnd := uint64(le.Uint32(table[at+8:])), uint64(le.Uint32(table[at+12:]))
			if at+2*IndexEntrySize == size { // the last entry only says where the code ends
				recordEnd = m.Index.Size + m.Records.Size
			}
			if end < entry || recordEnd < record+minRecordSize || record+minRecordSize > uint64(len(table)) {
				return
			}
			name := names[min(int(le.Uint32(table[record+nameField:])), len(names)):]
			name, _, _ = bytes.Cut(name[:min(len(name), maxName)], []byte{0})
			function := Function{
				Name:       name,
				Code:       Table{m.Text + entry, end - entry},
				IndexEntry: Table{m.Index.Address + at, IndexEntrySize},
				Record:     Table{m.Index.Address + record, recordEnd - record},
			}
			if !yield(function) {
				return
			}
		}
	}
}
