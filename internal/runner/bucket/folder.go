package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Folder is a [Bucket] on this machine, by its path.
type Folder string

// Path returns where a key's file is.
func (f Folder) Path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// List implements [Bucket]. It follows links, as the engines do.
func (f Folder) List(ctx context.Context, filter Filter) ([]File, error) {
	files, err := f.walk(ctx, filter.Below, filter.Except, nil)
	return files, withKind(err)
}

// walk returns the files at or below a key. above are the folders that lead to it.
func (f Folder) walk(ctx context.Context, key string, except []string, above []fs.FileInfo) ([]File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	info, err := os.Stat(f.Path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && len(above) > 0 {
		return []File{{Key: key, Changed: info.ModTime()}}, nil
	}
	isLoop := slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) })
	if len(above) > 0 && (!info.IsDir() || isLoop || slices.Contains(except, path.Base(key))) {
		return nil, nil
	}
	entries, err := os.ReadDir(f.Path(key))
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		below, err := f.walk(ctx, path.Join(key, entry.Name()), except, append(above, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}

// Open implements [Bucket].
func (f Folder) Open(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.Open(f.Path(key))
	if err != nil {
		return nil, withKind(err)
	}
	return file, nil
}

func withKind(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(artifact.ErrAbsent, "%w", err)
	case errors.Is(err, fs.ErrPermission):
		return fault.Refused("%w", err)
	}
	return err
}
