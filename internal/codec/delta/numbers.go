package delta

import (
	"encoding/binary"
	"math"
)

// numbers reads varints. After a bad one it yields zeros, and is marked.
type numbers struct {
	data []byte
	bad  bool
}

func (n *numbers) fail() {
	n.data = nil
	n.bad = true
}

func (n *numbers) upTo(limit int) int {
	value, size := binary.Uvarint(n.data)
	if size <= 0 || limit < 0 || value > uint64(limit) {
		n.fail()
		return 0
	}
	n.data = n.data[size:]
	return int(value)
}

func (n *numbers) signed() int32 {
	zigzag := uint32(n.upTo(math.MaxUint32))
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}

func (n *numbers) take(size int) []byte {
	if size > len(n.data) {
		n.fail()
		return nil
	}
	taken := n.data[:size]
	n.data = n.data[size:]
	return taken
}

func appendNumbers[T int | int32 | uint32](out []byte, values ...T) []byte {
	for _, value := range values {
		out = binary.AppendUvarint(out, uint64(value))
	}
	return out
}

func appendSigned(out []byte, value int32) []byte { return binary.AppendVarint(out, int64(value)) }
