package verify

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Limits bound what one asset may cost.
type Limits struct {
	Asset   int64 // bytes as published
	Content int64 // bytes after decompression
}

// DefaultLimits are GitHub's own cap on an asset, and twice that decompressed.
var DefaultLimits = Limits{Asset: 2 << 30, Content: 4 << 30}

// CheckSize refuses an asset that is declared to be over the limit.
func (l Limits) CheckSize(size int64) error {
	if size > l.Asset {
		return fault.Refused("it is larger than the limit of %s for an asset", humanize.IBytes(uint64(l.Asset)))
	}
	return nil
}

// Asset reads a published asset to its end, checks that it is what its name
// says, and describes it. For a compressed asset it writes the content to
// unpacked; for any other it writes nothing. Errors of r and unpacked come back
// as they are.
func Asset(name artifact.Name, r io.Reader, unpacked io.Writer, limits Limits) (original, content artifact.Blob, err error) {
	source := &assetReader{r: r, seen: NewHasher(), limits: limits}
	in := bufio.NewReaderSize(source, 256<<10)
	head, _ := in.Peek(512) // a read error is kept in source.err
	asset, kind := name.Asset(), assetkind.Of(name)
	switch {
	case len(head) == 0 && isPacked(asset):
		err = fault.Corrupt("it is empty")
	case IsWebPage(head) && !isPage(asset), LooksLikeHTML(head) && isPacked(asset):
		err = fault.Corrupt("it is an HTML page, perhaps from a proxy or a login screen")
	case kind.Gzipped():
		inner := NewHasher()
		err = gunzip(io.MultiWriter(unpacked, inner), in, limits.Content)
		content = inner.Blob()
		if err == nil && content.Size == 0 && strings.HasPrefix(asset, "pulumi-") {
			err = fault.Corrupt("it decompresses to nothing")
		}
	case kind == assetkind.Tarball:
		err = drainTar(in, limits.Content)
	case kind == assetkind.Zip:
		err = drainZip(in)
	default:
		_, err = io.Copy(io.Discard, in)
	}
	if original = source.seen.Blob(); !kind.Gzipped() {
		content = original
	}
	return original, content, cmp.Or(source.err, err)
}

// assetReader hashes, enforces the size limit, and remembers the transport's
// error so that an outage is not mistaken for a damaged file.
type assetReader struct {
	r      io.Reader
	seen   *Hasher
	limits Limits
	err    error
}

func (a *assetReader) Read(p []byte) (int, error) {
	if a.err != nil {
		return 0, a.err
	}
	n, err := a.r.Read(p)
	_, _ = a.seen.Write(p[:n]) // a hash cannot fail
	if err = cmp.Or(a.limits.CheckSize(a.seen.size), err); !errors.Is(err, io.EOF) {
		a.err = err
	}
	return n, err
}

// gunzip decompresses all of r into w. It refuses more than limit bytes, and
// reports a cut or damaged stream as corrupt.
func gunzip(w io.Writer, r io.Reader, limit int64) error {
	z := Gunzip(r)
	var err error
	var total int64
	// Inflating takes a whole core, so one buffer is written while the other is filled.
	var writing errgroup.Group
	for buf, spare := make([]byte, 512<<10), make([]byte, 512<<10); err == nil; buf, spare = spare, buf {
		full := buf[:0]
		for n := 0; err == nil && len(full) < len(buf); full = buf[:len(full)+n] {
			n, err = z.Read(buf[len(full):])
		}
		if total += int64(len(full)); writing.Wait() != nil || total > limit {
			break
		}
		writing.Go(func() error {
			_, err := w.Write(full)
			return err
		})
	}
	switch writeErr := writing.Wait(); {
	case writeErr != nil:
		return writeErr
	case total > limit:
		return fault.Refused("it decompresses to more than the limit of %s", humanize.IBytes(uint64(limit)))
	case fault.Known(err):
		return err
	case !errors.Is(err, io.EOF):
		return fault.Corrupt("it is not a whole gzip file: %w", err)
	}
	return nil
}

// drainTar checks a gzipped archive. Even one with no files is not empty.
func drainTar(r *bufio.Reader, limit int64) error {
	var seen counter
	if err := gunzip(&seen, r, limit); err != nil {
		return err
	}
	if seen == 0 {
		return fault.Corrupt("it decompresses to nothing")
	}
	return nil
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// drainZip looks for the end-of-directory record, which a cut zip lacks.
func drainZip(r io.Reader) error {
	const window = 64<<10 + 22 // the record and its longest comment
	buf, kept := make([]byte, 4*window), 0
	for {
		n, err := io.ReadFull(r, buf[kept:])
		kept = copy(buf, buf[max(0, kept+n-window):kept+n])
		if err != nil {
			break // the caller holds any error that is not the end
		}
	}
	if !bytes.Contains(buf[:kept], []byte("PK\x05\x06")) {
		return fault.Corrupt("it is not a whole zip file")
	}
	return nil
}

// GunzipContent decompresses all of r into w, and fails unless the result is want.
func GunzipContent(w io.Writer, r io.Reader, want artifact.Blob) error {
	seen := NewHasher()
	err := gunzip(io.MultiWriter(w, seen), bufio.NewReaderSize(r, 256<<10), want.Size)
	if errors.Is(err, artifact.ErrRefused) {
		return fault.Corrupt("it decompresses to more than the expected %d bytes", want.Size)
	}
	return cmp.Or(err, Match(seen.Blob(), want))
}
