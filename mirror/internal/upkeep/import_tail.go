package upkeep

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// maxTail bounds how much of a bundle is read ahead.
const maxTail = 512 << 20

// tailReader reads the end of an upload all at once, into a file. A few megabytes of deltas can take
// hours to store, and a proxy that has sent them gives the answer only a minute.
type tailReader struct {
	body io.Reader
	// left is how much the sender says is to come, and the tail begins when that is down to size.
	left, size int64
	newFile    func(size int64) (*filecache.Temp, error)
	received   func()

	file *filecache.Temp
}

func (u *Upkeep) readingAhead(ctx context.Context, d Delivery) *tailReader {
	return &tailReader{
		body: d.Body,
		left: d.Size,
		size: min(maxTail, int64(u.Config.Now().CacheSize)/4),
		newFile: func(size int64) (*filecache.Temp, error) {
			return u.Blobs.Cache.NewTemp(ctx, filecache.Need{Size: size})
		},
		received: d.Received,
	}
}

func (t *tailReader) Read(p []byte) (int, error) {
	if t.left > 0 && t.left <= t.size {
		if err := t.readTail(); err != nil {
			return 0, err
		}
	}
	n, err := t.body.Read(p)
	t.left -= int64(n)
	return n, err
}

func (t *tailReader) readTail() error {
	size := t.left + 1 // one more shows a body that is longer than was said
	t.left = 0
	file, err := t.newFile(size)
	if err != nil {
		return nil //nolint:nilerr // with no room for it, the rest is read as it is stored
	}
	t.file = file
	n, err := io.Copy(file, io.LimitReader(t.body, size))
	if err != nil {
		return err
	}
	file.Park() // storing needs room too
	spooled := io.NewSectionReader(file, 0, n)
	if n == size {
		t.body = io.MultiReader(spooled, t.body)
		return nil
	}
	t.body = spooled
	t.received()
	return nil
}

// Close removes the file.
func (t *tailReader) Close() { t.file.Discard() }
