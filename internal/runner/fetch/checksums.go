package fetch

import (
	"context"
	"os"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

// Listed returns an archive with the digest that its release's checksums file gives it.
func (f *Fetcher) Listed(ctx context.Context, checksums, archive artifact.Name) (lockfile.Pin, error) {
	file, err := f.Named(ctx, checksums)
	if err != nil {
		return lockfile.Pin{}, err
	}
	text, err := os.ReadFile(file.Path)
	if err != nil {
		return lockfile.Pin{}, err
	}
	digest, ok := listedDigest(string(text), archive.Asset())
	if !ok {
		return lockfile.Pin{}, fault.Absent("%s lists no %s", checksums.Asset(), archive.Asset())
	}
	return lockfile.Pin{Name: archive, Digest: digest}, nil
}

// ResolveListed is Resolve for what Listed or a lock has given a digest.
func (f *Fetcher) ResolveListed(ctx context.Context, listed lockfile.Pin) (artifact.Record, error) {
	r, err := f.Resolve(ctx, listed.Name)
	if err != nil {
		return artifact.Record{}, err
	}
	if r.Content.Digest != listed.Digest {
		const format = "%s is %s, but the release's checksums file says %s"
		return artifact.Record{}, fault.Corrupt(format, listed.Name, r.Content.Digest, listed.Digest)
	}
	return r, nil
}

// listedDigest finds a file in what sha256sum prints.
func listedDigest(checksums, file string) (artifact.Digest, bool) {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) != 2 || strings.TrimPrefix(fields[1], "*") != file {
			continue
		}
		if digest, err := artifact.ParseDigest(fields[0]); err == nil {
			return digest, true
		}
	}
	return artifact.Digest{}, false
}
