package httpget

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// ErrChanged means that a download could not be resumed because the server now
// has other bytes. What was read so far is useless; start again.
var ErrChanged = fault.Unavailable("the file changed while it was being downloaded")

// Body is a response that survives broken connections.
type Body struct {
	Status int
	Header http.Header
	// Size is the whole length, or -1 if the server did not say.
	Size int64
	// Offset is the position of the next byte that Read returns.
	Offset int64

	ctx      context.Context
	client   *Client
	request  Request
	current  *attempt
	start    int64
	checksum uint32 // of the bytes from start to Offset
	failures int    // since the last progress
	head     []byte

	// through, if set, yields the bytes, which it gets from beneath.
	through io.Reader
	beneath *Body
}

// Open starts a download.
func (c *Client) Open(ctx context.Context, r Request) (*Body, error) { return c.Resume(ctx, r, 0, "") }

// Resume starts a download at offset if the server still has the bytes that
// etag named, and at zero if not. Body.Offset says which.
func (c *Client) Resume(ctx context.Context, r Request, offset int64, etag string) (*Body, error) {
	a, err := c.do(ctx, r, rangeHeader(offset, etag))
	if offset > 0 && hasStatus(err, http.StatusRequestedRangeNotSatisfiable) {
		return c.Open(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	start, size := span(a.response)
	asAsked := start == offset && a.etag() == etag
	if start != 0 && !asAsked {
		a.close()
		if offset > 0 {
			return c.Open(ctx, r)
		}
		return nil, fault.Unavailable("%s sent a part of the file that was not asked for", Redact(r.URL))
	}
	return &Body{
		Status: a.response.StatusCode, Header: a.response.Header, Size: size, Offset: start,
		ctx: ctx, client: c, request: r, current: a, start: start,
	}, nil
}

// rangeHeader asks for the rest only when a strong ETag can prove that it is the same file.
func rangeHeader(offset int64, etag string) http.Header {
	if offset == 0 || !strings.HasPrefix(etag, `"`) {
		return nil
	}
	return http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}, "If-Range": {etag}}
}

// span returns where a response starts in the file, and the file's length.
func span(resp *http.Response) (start, size int64) {
	if resp.StatusCode != http.StatusPartialContent {
		return 0, resp.ContentLength
	}
	var end int64
	_, err := fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &end, &size)
	if err != nil {
		return -1, -1
	}
	return start, size
}

func (b *Body) Read(p []byte) (n int, err error) {
	if b.through != nil {
		n, err = b.through.Read(p)
		b.Offset += int64(n)
	} else {
		n, err = b.readConnection(p)
	}
	b.keepHead(p[:n])
	return n, err
}

func (b *Body) readConnection(p []byte) (int, error) {
	for b.current != nil {
		n, err := b.readCurrent(p)
		b.Offset += int64(n)
		b.checksum = crc32.Update(b.checksum, crc32.IEEETable, p[:n])
		endsUnsized := b.Size < 0 && errors.Is(err, io.EOF)
		if b.Offset == b.Size || endsUnsized {
			return n, io.EOF
		}
		if n > 0 || err == nil {
			b.failures = 0
			return n, nil // an error comes again on the next read
		}
		if err := b.reconnect(err); err != nil {
			return 0, err
		}
	}
	return 0, fault.Unavailable("the download of %s was broken off", Redact(b.request.URL))
}

// readCurrent arms the watchdog only while it waits: a slow consumer is no stall.
func (b *Body) readCurrent(p []byte) (int, error) {
	b.current.watchdog.Reset(b.client.stall())
	defer b.current.watchdog.Stop()
	return b.current.response.Body.Read(p)
}

// reconnect replaces a connection that has failed with readErr by one that goes on at Offset.
func (b *Body) reconnect(readErr error) error {
	cause := b.current.causeOf(readErr)
	b.Close()
	b.failures++
	if b.failures >= maxAttempts || b.request.Once {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		// Not wrapped: the cause may be io.EOF, which must not pass for a clean end
		return fault.Unavailable("%s broke off after %d bytes: %v", Redact(b.request.URL), b.Offset, cause)
	}
	if err := b.client.backoff(b.ctx, b.failures); err != nil {
		return err
	}
	etag := b.Header.Get("ETag")
	a, err := b.client.do(b.ctx, b.request, rangeHeader(b.Offset, etag))
	if errors.Is(err, artifact.ErrAbsent) {
		return ErrChanged // a replaced asset is deleted first
	}
	if err != nil {
		return err
	}
	b.current = a
	start, size := span(a.response)
	if size == b.Size && start == b.Offset && a.etag() == etag {
		return nil
	}
	if size == b.Size && start == 0 && b.start == 0 {
		return b.skipSeen()
	}
	b.Close()
	return ErrChanged
}

// skipSeen resumes from a server that sends the whole file again, by checking
// that it begins with the bytes already delivered.
func (b *Body) skipSeen() error {
	buf := make([]byte, 64<<10)
	var checksum uint32
	for left := b.Offset; left > 0; {
		n, err := b.readCurrent(buf[:min(left, int64(len(buf)))])
		checksum = crc32.Update(checksum, crc32.IEEETable, buf[:n])
		left -= int64(n)
		if err != nil && left > 0 {
			return b.reconnect(err)
		}
	}
	if checksum != b.checksum {
		b.Close()
		return ErrChanged
	}
	return nil
}

// Close drops the connection.
func (b *Body) Close() error {
	if b.beneath != nil {
		return b.beneath.Close()
	}
	if b.current != nil {
		b.current.close()
		b.current = nil
	}
	return nil
}
