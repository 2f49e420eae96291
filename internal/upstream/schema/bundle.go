package schema

import (
	"archive/zip"
	"bytes"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Bundle is a release's catalog bundle: a zip with the descriptors of every kind, comments included.
type Bundle struct {
	// Path is the file, and Tag the release that it should be from.
	Path, Tag string
}

const (
	bundleManifest    = "manifest.yaml"
	bundleDescriptors = "descriptors.binpb"
)

// bundleFormats are those known to hold their descriptors in the same way.
var bundleFormats = []string{"1", "2"}

// Load returns the schema of a kind. It is absent if the release has no such
// kind. cache, unless empty, is a file in which to keep that kind's part.
func (b Bundle) Load(cache, kind string) (*Schema, error) {
	e, err := cached(cache, func() (extract, error) {
		all, err := b.descriptors()
		if err != nil {
			return extract{}, err
		}
		roots := all.roots()
		if len(roots) == 0 {
			return extract{}, errNoRoot
		}
		r, err := all.pick(roots, kind)
		if err != nil {
			return extract{}, err
		}
		return extract{Files: all.only(r), Planton: true}, nil
	})
	if err != nil {
		return nil, err
	}
	return e.link(kind)
}

// Kinds returns every kind in its own spelling, sorted, but for upstream's test kinds.
func (b Bundle) Kinds() ([]string, error) {
	all, err := b.descriptors()
	if err != nil {
		return nil, err
	}
	isTest := func(r root) bool { return strings.Contains(r.file, "/_test/") }
	return kindsOf(slices.DeleteFunc(all.roots(), isTest)), nil
}

func (b Bundle) descriptors() (descriptors, error) {
	archive, err := zip.OpenReader(b.Path)
	if err != nil {
		return nil, notAZip(err)
	}
	defer archive.Close()
	return b.descriptorsIn(&archive.Reader)
}

func notAZip(err error) error { return fault.Corrupt("the catalog bundle is not a zip file: %w", err) }

func (b Bundle) descriptorsIn(archive *zip.Reader) (descriptors, error) {
	checksum, err := b.listedChecksum(archive)
	if err != nil {
		return nil, err
	}
	data, err := readEntry(archive, bundleDescriptors)
	if err != nil {
		return nil, err
	}
	if got := verify.Bytes(data).Digest.Hex(); got != checksum {
		const format = "the catalog bundle's %s has the digest %s, but its %s says %.64q"
		return nil, fault.Corrupt(format, bundleDescriptors, got, bundleManifest, checksum)
	}
	files, ok := splitSet(data)
	if !ok {
		return nil, fault.Corrupt("the catalog bundle's %s is not a set of descriptors", bundleDescriptors)
	}
	return files, nil
}

// listedChecksum returns what the bundle's own manifest says of the descriptors.
func (b Bundle) listedChecksum(archive *zip.Reader) (string, error) {
	entry, err := archive.Open(bundleManifest)
	if err != nil {
		return "", fault.Refused("the catalog bundle has no %s", bundleManifest)
	}
	defer entry.Close()
	manifest, err := yamldoc.Read(bundleManifest, entry)
	if err != nil {
		return "", fault.Corrupt("the catalog bundle: %w", err)
	}
	if format := manifest.Get("formatVersion").Text; !slices.Contains(bundleFormats, format) {
		return "", fault.Refused("the catalog bundle has format %.20q, which this planton does not know", format)
	}
	if tag := manifest.Get("releaseTag").Text; tag != "" && tag != b.Tag {
		return "", fault.Corrupt("the catalog bundle is that of %.80q, and not of %s", tag, b.Tag)
	}
	return manifest.Get("checksums").Get(bundleDescriptors).Text, nil
}

func readEntry(archive *zip.Reader, name string) ([]byte, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return nil, fault.Corrupt("the catalog bundle has no %s", name)
	}
	defer entry.Close()
	// The reader fails on an entry that is longer than it claims.
	info, err := entry.Stat()
	if err != nil || info.Size() < 0 || info.Size() > maxDescriptors {
		return nil, fault.Refused("the catalog bundle's %s is over the limit of %d MiB", name, maxDescriptors>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead)) // so that it never grows
	if _, err := data.ReadFrom(entry); err != nil {
		return nil, fault.Corrupt("the catalog bundle's %s: %w", name, err)
	}
	return data.Bytes(), nil
}

// splitSet cuts a FileDescriptorSet into its files, without parsing them.
// In both messages the field that matters is 1.
func splitSet(set []byte) (descriptors, bool) {
	files := descriptors{}
	for len(set) > 0 {
		_, _, size := protowire.ConsumeField(set)
		if size < 0 {
			return nil, false
		}
		if raw, ok := bytesField(set[:size], 1); ok {
			path, _ := bytesField(raw, 1)
			files[string(path)] = raw
		}
		set = set[size:]
	}
	return files, true
}
