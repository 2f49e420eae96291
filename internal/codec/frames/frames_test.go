package frames

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

func encoded(t testing.TB, size int) (plain, packed []byte) {
	plain = bytes.Repeat([]byte("frames of zstd "), size/15+1)[:size]
	var buf bytes.Buffer
	if err := Encode(t.Context(), &buf, bytes.NewReader(plain)); err != nil {
		t.Fatal(err)
	}
	return plain, buf.Bytes()
}

func TestRoundTrip(t *testing.T) {
	for _, size := range []int{1, frameSize - 1, frameSize, 7*frameSize + 1} {
		plain, packed := encoded(t, size)
		var out bytes.Buffer
		if err := Decode(&out, bytes.NewReader(packed), verify.Bytes(plain)); err != nil || !bytes.Equal(out.Bytes(),
			plain) {
			t.Errorf("size %d: %v", size, err)
		}
		stock, _ := zstd.NewReader(nil)
		if got, err := stock.DecodeAll(packed, nil); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("size %d: a plain decoder disagrees: %v", size, err)
		}
		stock.Close()
	}
}

func TestDamageIsCorrupt(t *testing.T) {
	plain, packed := encoded(t, 3*frameSize)
	flipped := bytes.Clone(packed)
	flipped[30] ^= 1
	for name, input := range map[string][]byte{"cut": packed[:len(packed)-1], "empty": nil, "flipped": flipped,
		"too long": bytes.Repeat(packed, 9)} {
		if err := Decode(io.Discard, bytes.NewReader(input), verify.Bytes(plain)); !errors.Is(err,
			artifact.ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	plain, packed := encoded(f, 500)
	f.Add(packed)
	f.Fuzz(func(t *testing.T, input []byte) {
		var out bytes.Buffer
		err := Decode(&out, bytes.NewReader(input), verify.Bytes(plain))
		if out.Len() > len(plain) || err == nil && !bytes.Equal(out.Bytes(), plain) {
			t.Fatalf("wrote %d wrong bytes, error %v", out.Len(), err)
		}
	})
}
