//go:build linux

package bench

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// BenchmarkPacked encodes and decodes each file in the list $PROGRAMS, or else the usual component.
func BenchmarkPacked(b *testing.B) {
	paths := filepath.SplitList(os.Getenv("PROGRAMS"))
	if len(paths) == 0 {
		c := load(b)
		paths = []string{tk.WriteFile(b, b.TempDir()+"/component", c.content(c.usual))}
	}
	var ours, gzipped int64
	for _, path := range paths {
		packedSize, gzipSize := comparePacked(b, path)
		ours += packedSize
		gzipped += gzipSize
	}
	fmt.Printf("in all: %d bytes, %.3f of gzip -6\n", ours, float64(ours)/float64(gzipped))
}

func comparePacked(b *testing.B, path string) (packedSize, gzipSize int64) {
	content := tk.Must(os.ReadFile(path))
	want := verify.Bytes(content)
	copied := tk.WriteFile(b, b.TempDir()+"/file", content)
	run(b, nil, "gzip", "-6", "--keep", copied)
	gunzip := median(3, func() time.Duration {
		took, _, _ := run(b, nil, "gzip", "--test", copied+".gz")
		return took
	})

	file := tk.Must(os.Open(copied))
	defer file.Close()
	var ours, framed bytes.Buffer
	encoding := cpuTime(func() { tk.OK(b, packed.Encode(b.Context(), &ours, file)) })
	tk.OK(b, frames.Encode(b.Context(), &framed, bytes.NewReader(content)))

	decode := func(w io.Writer) { tk.OK(b, packed.Decode(w, bytes.NewReader(ours.Bytes()), want.Size)) }
	alone := medianCPU(func() { decode(io.Discard) })
	// Frames are always hashed, so the two are compared with the hash.
	hashed := medianCPU(func() { decode(sha256.New()) })
	peer := medianCPU(func() { tk.OK(b, frames.Decode(io.Discard, bytes.NewReader(framed.Bytes()), want)) })

	packedSize, gzipSize = int64(ours.Len()), size(copied+".gz")
	fmt.Printf("%s: gzip -6 %d, frames %d, packed %d (%.3f of gzip), encoded at %.1f MB/s\n", filepath.Base(path),
		gzipSize, framed.Len(), packedSize, float64(packedSize)/float64(gzipSize),
		float64(want.Size)/1e6/encoding.Seconds())
	fmt.Printf("  CPU to decode: %s (%.2f of gzip -t); with SHA-256 %s (%.2f of frames)\n",
		alone, alone.Seconds()/gunzip.Seconds(), hashed, hashed.Seconds()/peer.Seconds())
	return packedSize, gzipSize
}

func medianCPU(work func()) time.Duration {
	return median(9, func() time.Duration { return cpuTime(work) })
}

// cpuTime is what this process spends, on all cores, while work runs.
func cpuTime(work func()) time.Duration {
	spent := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			panic(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := spent()
	work()
	return spent() - before
}
