package packed

import (
	"bytes"
	"encoding/binary"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
)

// The header of Go's function table, since Go 1.20, on a 64-bit little-endian processor.
const (
	funcTableMagic  = "\xF1\xFF\xFF\xFF\x00\x00"
	pointerSizeAt   = 7
	funcCountAt     = 8
	namesOffsetAt   = 32
	indexOffsetAt   = 64
	funcTableHeader = 72

	// An index row is the offsets of a function's code and of its record.
	indexRowSize   = 8
	recordOffsetAt = 4
)

// funcIndex is the rows that say where each function's record is.
type funcIndex struct {
	start int // in the file
	rows  []byte
}

func (x funcIndex) count() int { return len(x.rows) / indexRowSize }

// place returns where a record is in the file, if the index is right.
func (x funcIndex) place(i int) int64 {
	return int64(x.start) + int64(binary.LittleEndian.Uint32(x.rows[i*indexRowSize+recordOffsetAt:]))
}

// funcTableParts finds the index and the records of a Go program's function
// table. It goes by the table's magic, as not every format gives it a section.
func funcTableParts(data []byte) []part {
	for at := 0; ; at++ {
		distance := bytes.Index(data[at:], []byte(funcTableMagic))
		if distance < 0 {
			return nil
		}
		at += distance
		index, ok := readFuncIndex(data, at)
		if !ok {
			continue
		}
		// The last record's length is not in the index, so it stays with what follows.
		first, last := int(index.place(0)), int(index.place(index.count()-1))
		return []part{
			{start: index.start, end: first, filter: filter.FuncIndex},
			{start: first, end: last, filter: filter.Funcs, records: index},
		}
	}
}

// readFuncIndex returns the index of the table at a place, if that is likely to be one.
func readFuncIndex(data []byte, at int) (funcIndex, bool) {
	table := data[at:]
	if len(table) < funcTableHeader || table[pointerSizeAt] != 8 {
		return funcIndex{}, false
	}
	names := binary.LittleEndian.Uint64(table[namesOffsetAt:])
	offset := binary.LittleEndian.Uint64(table[indexOffsetAt:])
	if names < funcTableHeader || names > offset || offset > uint64(len(table)) {
		return funcIndex{}, false
	}
	rows := table[offset:]
	count := binary.LittleEndian.Uint64(table[funcCountAt:])
	if count == 0 || count > uint64(len(rows)/indexRowSize) {
		return funcIndex{}, false
	}
	index := funcIndex{start: at + int(offset), rows: rows[:count*indexRowSize]}
	first, last := index.place(0), index.place(index.count()-1)
	return index, first >= int64(index.start+len(index.rows)) && first <= last && last <= int64(len(data))
}
