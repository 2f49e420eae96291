package packed

import (
	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// zstdSlack is the room past the end that the decoder's fast path needs, since it copies in blocks.
const zstdSlack = 64

// block has all the memory that decoding one block takes, which is under 7 MB. It is used again and again.
type block struct {
	header header
	offset int64 // in the file
	frame  []byte
	plain  []byte
	zstd   *zstd.Decoder
	// free gives the memory back, after which the block must not be used.
	free func()
	// decoded gives the result of each decode that runs in the background.
	decoded chan error
}

func newBlock() (*block, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxMemory(2*maxPlain))
	if err != nil {
		return nil, err
	}
	const plainRoom = maxPlain + zstdSlack
	memory, free, err := allocate(plainRoom + maxStored)
	if err != nil {
		return nil, err
	}
	return &block{
		plain:   memory[:0:plainRoom],
		frame:   memory[plainRoom:plainRoom],
		free:    free,
		zstd:    decoder,
		decoded: make(chan error, 1),
	}, nil
}

// decode fills plain from a valid header and its frame.
func (b *block) decode() error {
	if b.header.sum(b.frame) != b.header.checksum() {
		return b.damaged()
	}
	plain, err := b.zstd.DecodeAll(b.frame, b.plain[:0])
	if err != nil || int64(len(plain)) != b.header.plainSize() {
		return b.damaged()
	}
	b.plain = plain
	b.header.filter().Undo(plain, b.offset)
	return nil
}

func (b *block) damaged() error {
	return fault.Corrupt("the packed stream is damaged in the block for byte %d", b.offset)
}
