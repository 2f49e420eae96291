package backend

import (
	"bytes"
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
)

// Where a self-managed backend keeps things.
const (
	stacksDir = ".pulumi/stacks"
	locksDir  = ".pulumi/locks"
)

// Stack is one in a self-managed backend.
type Stack struct {
	// Name is organization/PROJECT/STACK, or only the last of those in a backend that has no projects.
	Name    string
	Changed time.Time
	Locked  bool
	key     string
}

var stackFile = regexp.MustCompile(`^` + stacksDir + `/((?:[\w.-]+/)?[\w.-]+)\.json(?:\.gz|\.zst)?$`)

// Stacks lists a backend by the names of its files.
func Stacks(ctx context.Context, from bucket.Bucket) ([]Stack, error) {
	files, err := from.List(ctx, bucket.Filter{Below: stacksDir})
	if err != nil {
		return nil, err
	}
	locks, err := from.List(ctx, bucket.Filter{Below: locksDir})
	if err != nil {
		return nil, err
	}
	isLocked := map[string]bool{}
	for _, lock := range locks {
		name := path.Dir(strings.TrimPrefix(lock.Key, locksDir+"/"))
		isLocked[name] = isLocked[name] || strings.HasSuffix(lock.Key, ".json")
	}
	newest := map[string]Stack{}
	for _, file := range files {
		match := stackFile.FindStringSubmatch(file.Key)
		if match == nil {
			continue
		}
		name := match[1]
		if strings.Contains(name, "/") {
			name = "organization/" + name
		}
		// A change of compression can leave two files.
		if !file.Changed.Before(newest[name].Changed) {
			newest[name] = Stack{Name: name, Changed: file.Changed, Locked: isLocked[name], key: file.Key}
		}
	}
	return slices.Collect(maps.Values(newest)), nil
}

// Checkpoint returns a stack's file as JSON. If that cannot be decompressed, it is returned as it is.
func (s Stack) Checkpoint(ctx context.Context, from bucket.Bucket) ([]byte, error) {
	stored, err := bucket.Read(ctx, from, s.key)
	if err != nil {
		return nil, err
	}
	if plain, err := decompress(stored, path.Ext(s.key)); err == nil {
		return plain, nil
	}
	return stored, nil
}

func decompress(stored []byte, extension string) ([]byte, error) {
	switch extension {
	case ".gz":
		reader, err := gzip.NewReader(bytes.NewReader(stored))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	case ".zst":
		reader, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return io.ReadAll(reader)
	}
	return stored, nil
}
