package packed

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func streamOf(blocks ...[]byte) []byte {
	return slices.Concat([]byte(magic), []byte{version}, slices.Concat(blocks...))
}

// blockOf gives any frame a header with the right checksum.
func blockOf(kind filter.Kind, plainSize int, frame []byte) []byte {
	h := newHeader(kind, plainSize, frame)
	return slices.Concat(h[:], frame)
}

// tinyBlocks returns a stream of blocks that all differ, and its content.
func tinyBlocks(count int) (stream, content []byte) {
	stream = streamOf()
	for i := range count {
		plain := noise(byte(i), 10)
		stream = append(stream, blockOf(filter.None, len(plain), plainZstd(plain))...)
		content = append(content, plain...)
	}
	return stream, content
}

// decodeAlone also checks that the stream leaves nothing borrowed, and writes no more than size.
func decodeAlone(t *testing.T, w io.Writer, r io.Reader, size int) error {
	t.Helper()
	written := 0
	err := Decode(writerFunc(func(p []byte) (int, error) {
		written += len(p)
		return w.Write(p)
	}), r, int64(size))
	tk.Equal(t, "blocks still lent", lent(&shared), 0)
	if written > max(size, 0) || err == nil && written != size {
		t.Errorf("wrote %d bytes of %d, and returned %v", written, size, err)
	}
	return err
}

// The files are never made again: they are what released mirrors have stored.
func TestFrozenStreamsStillDecode(t *testing.T) {
	for name, want := range map[string]struct {
		size   int64
		digest string
	}{
		"packed-amd64": {75978, "24184a45df833aee4896a4a812b887af87237d962b5dcc8476ec8f46204f219a"},
		"packed-arm64": {72975, "a454ebf7fc78af40dc62316b613363d4f04b3adfbee51513e866beadeb022a7d"},
	} {
		stream := tk.Must(os.ReadFile(filepath.Join(tk.Root(), "testdata", "v2", name)))
		var got bytes.Buffer
		tk.OK(t, Decode(&got, bytes.NewReader(stream), want.size))
		tk.Equal(t, name, verify.Bytes(got.Bytes()).Digest.String(), "sha256:"+want.digest)
	}
}

func TestBlocksAreWrittenInOrder(t *testing.T) {
	stream, want := tinyBlocks(40)
	var got bytes.Buffer
	tk.OK(t, decodeAlone(t, &got, iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(stream))), len(want)))
	tk.Equal(t, "content", got.String(), string(want))
}

func TestABlockIsWrittenBeforeTheNextArrives(t *testing.T) {
	stream, content := tinyBlocks(2)
	first, _ := tinyBlocks(1)
	r, feed := io.Pipe()
	written := make(chan struct{}, 2)
	go func() {
		tk.Must(feed.Write(first))
		<-written
		tk.Must(feed.Write(stream[len(first):]))
		feed.Close()
	}()
	tk.OK(t, decodeAlone(t, writerFunc(func(p []byte) (int, error) {
		written <- struct{}{}
		return len(p), nil
	}), r, len(content)))
}

func TestEveryCutAndEveryChangedByteIsCorrupt(t *testing.T) {
	stream, content := tinyBlocks(3)
	for at := range stream {
		err := decodeAlone(t, io.Discard, bytes.NewReader(stream[:at]), len(content))
		tk.Is(t, err, artifact.ErrCorrupt, "cut short")
		changed := slices.Clone(stream)
		changed[at] ^= 1
		tk.Is(t, decodeAlone(t, io.Discard, bytes.NewReader(changed), len(content)), artifact.ErrCorrupt)
	}
}

func TestAStreamThatLiesIsCorrupt(t *testing.T) {
	ten := plainZstd(make([]byte, 10))
	good := blockOf(filter.None, 10, ten)
	huge := plainZstd(make([]byte, maxPlain+1000))
	// A frame that does not give its size, and then repeats one byte for 128 MiB.
	endless := slices.Concat([]byte("\x28\xB5\x2F\xFD\x00\x50"), bytes.Repeat([]byte("\x02\x00\x10x"), 1024))
	for name, c := range map[string]struct {
		stream []byte
		size   int
		words  string
	}{
		"another format":  {ten, 10, "not a packed"},
		"a later version": {[]byte(magic + "\x02"), 0, "version 2"},
		"too much":        {streamOf(good), 9, "more than"},
		"too little":      {streamOf(good), 11, "cut short"},
		"a negative size": {streamOf(good), -1, "more than"},
		"bytes after":     {streamOf(good, []byte{0}), 10, "more than"},
		"unknown filter":  {streamOf(blockOf(200, 10, ten)), 10, "damaged"},
		"an empty block":  {streamOf(blockOf(filter.None, 0, nil), good), 10, "damaged"},
		"a short frame":   {streamOf(blockOf(filter.None, 11, ten)), 11, "damaged"},
		"a long frame":    {streamOf(blockOf(filter.None, 9, ten)), 9, "damaged"},
		"a huge block":    {streamOf(blockOf(filter.None, maxPlain+1000, huge)), maxPlain + 1000, "damaged"},
		"a huge content":  {streamOf(blockOf(filter.None, 10, huge)), 10, "damaged"},
		"a huge frame":    {streamOf(blockOf(filter.None, 10, make([]byte, maxStored+1))), 10, "damaged"},
		"no end":          {streamOf(blockOf(filter.None, 10, endless)), 10, "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			tk.Is(t, decodeAlone(t, io.Discard, bytes.NewReader(c.stream), c.size), artifact.ErrCorrupt, c.words)
		})
	}
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	stream, content := tinyBlocks(2)
	for _, outage := range []error{errors.New("reset"), fault.Unavailable("lost: %w", io.ErrUnexpectedEOF)} {
		for at := range len(stream) + 1 {
			r := io.MultiReader(bytes.NewReader(stream[:at]), iotest.ErrReader(outage))
			tk.Equal(t, "the error", decodeAlone(t, io.Discard, r, len(content)), outage)
		}
	}
}

func TestAFailedWriteEndsTheReading(t *testing.T) {
	stream, content := tinyBlocks(3 * mostBlocks)
	full := errors.New("full")
	for returned, want := range map[error]error{full: full, nil: io.ErrShortWrite} {
		r := bytes.NewReader(stream)
		w := writerFunc(func([]byte) (int, error) { return 1, returned })
		tk.Equal(t, "the error", decodeAlone(t, w, r, len(content)), want)
		if r.Len() == 0 {
			t.Error("the whole stream was read")
		}
	}
}

func FuzzDecode(f *testing.F) {
	stream, content := tinyBlocks(3)
	f.Add(stream, len(content))
	f.Fuzz(func(t *testing.T, stream []byte, size int) {
		err := decodeAlone(t, io.Discard, bytes.NewReader(stream), size)
		if err != nil {
			tk.Is(t, err, artifact.ErrCorrupt)
		}
	})
}

// FuzzBlock gets past the checksum, as a forger would.
func FuzzBlock(f *testing.F) {
	f.Add(byte(filter.AMD64), 500, plainZstd(amd64Code(500)))
	f.Add(byte(filter.Funcs), 500, plainZstd(funcTable(20)[240:740]))
	f.Fuzz(func(t *testing.T, kind byte, size int, frame []byte) {
		stream := streamOf(blockOf(filter.Kind(kind), size, frame))
		err := decodeAlone(t, io.Discard, bytes.NewReader(stream), size)
		if err != nil {
			tk.Is(t, err, artifact.ErrCorrupt)
		}
	})
}
