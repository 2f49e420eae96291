package bundle

import (
	"archive/tar"
	"bytes"
	"io"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var errCut = fault.Corrupt("the bundle is cut short: copy it again")

// cutReader turns an early end into an error that names it. A bundle says where it ends.
type cutReader struct {
	r   io.Reader
	err error
}

func (c *cutReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if n > 0 {
		return n, nil
	}
	if fault.IsEnd(err) {
		err = errCut
	}
	c.err = err
	return 0, err
}

// causeOf returns the input's own error if it has had one, since err is then only a symptom.
func (c *cutReader) causeOf(err error) error {
	if c.err != nil {
		return c.err
	}
	return err
}

// member passes use the next member, which must have this name and at most this size.
func (c *cutReader) member(name string, limit int64, use func(io.Reader) error) error {
	// A reader for each member leaves the padding to be checked here, so no byte can change unnoticed.
	archive := tar.NewReader(c)
	header, err := archive.Next()
	if err != nil || header.Name != name || header.Typeflag != tar.TypeReg || header.Size > limit {
		return c.causeOf(fault.Corrupt("the bundle is damaged, or is not a bundle: %s should come next", name))
	}
	if err := use(archive); err != nil {
		return c.causeOf(err)
	}
	return c.zeros(padding(header.Size))
}

// whole returns the bytes of the next member.
func (c *cutReader) whole(name string, limit int64) (data []byte, err error) {
	err = c.member(name, limit, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

func (c *cutReader) zeros(n int64) error {
	data := make([]byte, n)
	if _, err := io.ReadFull(c, data); err != nil {
		return err
	}
	if len(bytes.Trim(data, "\x00")) > 0 {
		return fault.Corrupt("the bundle is damaged between its members")
	}
	return nil
}

// end reads the zeros after the last member, which nothing may follow.
func (c *cutReader) end() error {
	if err := c.zeros(tarEnd); err != nil {
		return err
	}
	_, err := c.Read(make([]byte, 1))
	if err == errCut { //nolint:errorlint // only this very error means a clean end
		return nil
	}
	if err != nil {
		return err
	}
	return fault.Corrupt("the bundle goes on past its end")
}
