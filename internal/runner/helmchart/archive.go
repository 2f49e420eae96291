package helmchart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// The limits hold for a chart and all its subcharts together.
const (
	maxBytes   = 100 << 20
	maxFiles   = 20_000
	maxNesting = 16
)

// unpacker counts what it has read from the archives of one chart.
type unpacker struct {
	bytes int64
	files int
}

// unpack returns the files of a .tgz, by their paths below its top folder.
func (u *unpacker) unpack(archive []byte) (files, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, fault.Corrupt("the chart is not a .tgz archive: %w", err)
	}
	entries := tar.NewReader(unzipped)
	found := files{}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return found, u.checkEnd(unzipped)
		}
		if err != nil {
			return nil, damaged(err)
		}
		if err := u.count(header.Size); err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		_, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
		name = path.Clean(name)
		if name == "." || !fs.ValidPath(name) {
			return nil, fault.Corrupt("the chart's archive has %q, which is outside the chart's folder", header.Name)
		}
		content, err := io.ReadAll(entries)
		if err != nil {
			return nil, damaged(err)
		}
		found[name] = bytes.TrimPrefix(content, []byte("\uFEFF"))
	}
}

func (u *unpacker) count(size int64) error {
	if size > maxBytes-u.bytes {
		return fault.Refused("the chart unpacks to more than %d MiB", maxBytes>>20)
	}
	if u.files == maxFiles {
		return fault.Refused("the chart has more than %d files", maxFiles)
	}
	u.bytes += max(size, 0)
	u.files++
	return nil
}

// checkEnd reads what follows the last file, since gzip compares its checksum only at the end.
func (u *unpacker) checkEnd(unzipped io.Reader) error {
	size, err := io.Copy(io.Discard, io.LimitReader(unzipped, maxBytes))
	if err != nil {
		return damaged(err)
	}
	return u.count(size)
}

func damaged(err error) error { return fault.Corrupt("the chart's archive is damaged: %w", err) }
