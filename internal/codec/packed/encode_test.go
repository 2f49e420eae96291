package packed

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func open(t *testing.T, data []byte) *os.File {
	file := tk.Must(os.Open(tk.WriteFile(t, t.TempDir()+"/file", data)))
	t.Cleanup(func() { file.Close() })
	return file
}

// roundTrip returns the stream for data, having checked that it decodes to data.
func roundTrip(t *testing.T, data []byte) []byte {
	t.Helper()
	var stream, got bytes.Buffer
	tk.OK(t, Encode(t.Context(), &stream, open(t, data)))
	tk.OK(t, Decode(&got, bytes.NewReader(stream.Bytes()), int64(len(data))))
	if !bytes.Equal(got.Bytes(), data) {
		t.Fatal("the content changed")
	}
	return stream.Bytes()
}

func plainZstd(data []byte) []byte {
	encoder := tk.Must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false)))
	return encoder.EncodeAll(data, nil)
}

func TestAProgramIsMuchSmallerThanItsZstd(t *testing.T) {
	for name, program := range programs() {
		got, plain := len(roundTrip(t, program)), len(plainZstd(program))
		if got > plain*2/3 {
			t.Errorf("%s takes %d bytes, and its zstd %d", name, got, plain)
		}
	}
}

func TestOtherFilesCostOnlyHeaders(t *testing.T) {
	for name, data := range map[string][]byte{
		"empty":    nil,
		"one byte": {1},
		"text":     tk.Must(os.ReadFile("decode.go")),
		"random":   noise(1, 50_000),
	} {
		got, limit := len(roundTrip(t, data)), len(plainZstd(data))+len(magic)+1+headerSize
		if got > limit {
			t.Errorf("%s takes %d bytes, want at most %d", name, got, limit)
		}
	}
}

func TestAFileOfSeveralBlocks(t *testing.T) {
	roundTrip(t, bytes.Repeat(noise(2, 1000), maxPlain/1000+1))
}

func TestABlockThatDoesNotCompressIsHalved(t *testing.T) {
	tk.Slow(t, "compresses megabytes of noise")
	stream := roundTrip(t, noise(3, maxStored+1))
	first := (*header)(stream[len(magic)+1:])
	tk.Equal(t, "the first block's size", first.plainSize(), maxPlain/2)
}

func TestTheProofRefusesAWrongBlock(t *testing.T) {
	e := tk.Must(newEncoder(nil, []byte("right")))
	defer e.proof.free()
	for content, want := range map[string]bool{"right": true, "wrong": false} {
		e.frame = plainZstd([]byte(content))
		tk.Equal(t, content, e.prove(newHeader(filter.None, 5, e.frame), part{end: 5}), want)
	}
}

func TestEncodeStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tk.Is(t, Encode(ctx, &bytes.Buffer{}, open(t, []byte("text"))), context.Canceled)
}

func TestEncodeReturnsTheWritersError(t *testing.T) {
	full := errors.New("full")
	file := open(t, []byte("text"))
	for allowed := range 3 {
		w := writerFunc(func(p []byte) (int, error) {
			allowed--
			if allowed < 0 {
				return 0, full
			}
			return len(p), nil
		})
		tk.Is(t, Encode(t.Context(), w, file), full)
	}
}

func TestAPipeIsNotTakenForAnEmptyFile(t *testing.T) {
	r, w, err := os.Pipe()
	tk.OK(t, err)
	defer r.Close()
	defer w.Close()
	if Encode(t.Context(), &bytes.Buffer{}, r) == nil {
		t.Error("a pipe was encoded")
	}
}
