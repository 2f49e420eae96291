package delta

import "math/bits"

// eachByte repeats a byte through a 64-bit word, when multiplied by it.
const eachByte = 0x0101010101010101

// zeroBytes sets the top bit of each byte of x that is zero.
func zeroBytes(x uint64) uint64 {
	const low = 0x7F * eachByte
	return ^((x&low + low) | x | low)
}

// commonPrefix returns how many leading bytes are equal.
func commonPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if x := le.Uint64(a[n:]) ^ le.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
