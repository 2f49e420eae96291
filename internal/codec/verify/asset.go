package verify

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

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
func Asset(name artifact.Name, r io.Reader, unpacked io.Writer, limits Limits) (artifact.Record, error) {
	source := &assetReader{r: r, seen: NewHasher(), limits: limits}
	inside := newSummer()
	gzipped := assetkind.Of(name).Gzipped()
	in := io.Reader(source)
	if !gzipped {
		in = io.TeeReader(source, inside.blake3)
	}
	err := drain(name, bufio.NewReaderSize(in, bufferSize), io.MultiWriter(unpacked, inside), limits)
	if source.err != nil {
		err = source.err // it is the cause of whatever else went wrong
	}

	content := inside.sums()
	if !gzipped {
		content.Blob = source.seen.Blob()
	}
	return artifact.Record{Name: name, Original: source.seen.Blob(), Content: content.Blob, Blake3: content.Blake3}, err
}

// drain reads an asset as its kind requires. What a compressed one holds goes to unpacked.
func drain(name artifact.Name, in *bufio.Reader, unpacked io.Writer, limits Limits) error {
	head, _ := in.Peek(sniffSize) // the assetReader keeps a read error
	if err := checkHead(name.Asset(), head); err != nil {
		return err
	}
	switch kind := assetkind.Of(name); {
	case kind.Gzipped():
		size, err := gunzipWithin(unpacked, in, limits.Content)
		if err == nil && size == 0 && strings.HasPrefix(name.Asset(), "pulumi-") {
			return errNothingInside
		}
		return err
	case kind == assetkind.Tarball:
		size, err := gunzipWithin(io.Discard, in, limits.Content)
		if err == nil && size == 0 { // even a tar with no files is not empty
			return errNothingInside
		}
		return err
	case kind == assetkind.Zip:
		return drainZip(in)
	}
	_, err := io.Copy(io.Discard, in)
	return err
}

var errNothingInside = fault.Corrupt("it decompresses to nothing")

// checkHead refuses a start that an asset of this name cannot have.
func checkHead(asset string, head []byte) error {
	switch {
	case len(head) == 0 && isPacked(asset):
		return fault.Corrupt("it is empty")
	case IsWebPage(head) && !isPage(asset), LooksLikeHTML(head) && isPacked(asset):
		return fault.Corrupt("it is an HTML page, perhaps from a proxy or a login screen")
	}
	return nil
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
	if tooLarge := a.limits.CheckSize(a.seen.size); tooLarge != nil {
		err = tooLarge
	}
	if !errors.Is(err, io.EOF) {
		a.err = err
	}
	return n, err
}

// drainZip looks for the end-of-directory record, which a cut zip lacks.
func drainZip(r io.Reader) error {
	const (
		endRecordMagic = "PK\x05\x06"
		window         = 22 + 64<<10 // the record and its longest comment
	)
	buf := make([]byte, 4*window)
	kept := 0
	for {
		n, err := io.ReadFull(r, buf[kept:])
		end := kept + n
		kept = copy(buf, buf[max(0, end-window):end])
		if err != nil {
			break // the caller holds any error that is not the end
		}
	}
	if !bytes.Contains(buf[:kept], []byte(endRecordMagic)) {
		return fault.Corrupt("it is not a whole zip file")
	}
	return nil
}
