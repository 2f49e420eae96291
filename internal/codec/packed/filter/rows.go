package filter

import "encoding/binary"

// subtractRows takes from each 64-bit word the one a row before it. A sorted table becomes small numbers.
func subtractRows(data []byte, row int) {
	for at := len(data)&^7 - 8; at >= row; at -= 8 {
		above := binary.LittleEndian.Uint64(data[at-row:])
		binary.LittleEndian.PutUint64(data[at:], binary.LittleEndian.Uint64(data[at:])-above)
	}
}

func addRows(data []byte, row int) {
	for at := row; at+8 <= len(data); at += 8 {
		above := binary.LittleEndian.Uint64(data[at-row:])
		binary.LittleEndian.PutUint64(data[at:], binary.LittleEndian.Uint64(data[at:])+above)
	}
}
