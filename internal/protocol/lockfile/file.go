package lockfile

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Read loads the lock at path.
func Read(path string) (*Lock, error) {
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(path, doc)
}

func decode(path string, doc *yamldoc.Node) (*Lock, error) {
	format, _ := strconv.Atoi(doc.Get("format").Text) // check reports one that is no number
	if format > NewestFormat {
		const text = "%s has format %d and this program knows format %d: upgrade it"
		return nil, fault.Invalid(text, path, format, NewestFormat)
	}
	l, err := decodeAs(format, path, doc)
	if err != nil {
		return nil, damaged(err)
	}
	if err := l.check(); err != nil {
		return nil, damaged(fmt.Errorf("%s: %w", path, err))
	}
	return l, nil
}

func decodeAs(format int, path string, doc *yamldoc.Node) (*Lock, error) {
	if format != NewestFormat {
		l := &Lock{}
		return l, yamldoc.Decode(doc, l)
	}
	var d document
	if err := yamldoc.Decode(doc, &d); err != nil {
		return nil, err
	}
	l, err := d.lock()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

func damaged(cause error) error {
	return fault.Invalid("%w\nRestore the lock from version control, or delete it and run 'planton lock'", cause)
}

// Write saves the lock, sorted, so that the same content always gives the same file.
func (l *Lock) Write(path string) error {
	if l.Format == FirstFormat && l.HasTofu() {
		return fault.Invalid("a lock of format %d cannot pin a Terraform module: leave out --format", FirstFormat)
	}
	if l.Format == FirstFormat && l.PinsDownloads {
		return fault.Invalid("a lock of format %d cannot pin downloads: leave out --format", FirstFormat)
	}
	if l.Format == FirstFormat {
		return writeYAML(path, l.inFirstFormat())
	}
	return writeYAML(path, l.document())
}

func writeYAML[T Lock | document](path string, written T) error {
	out := bytes.NewBufferString("# Written by 'planton lock'. Commit it, and change it by running that again.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(written); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o644, out.Bytes())
}

func sorted(entries []Entry) []Entry {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int {
		byVersion := tagorder.Compare(a.Tag, b.Tag)
		byURL := strings.Compare(a.URL.String()+a.Index.String(), b.URL.String()+b.Index.String())
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source), byVersion, byURL)
	})
	byPlatform := func(a, b File) int { return strings.Compare(a.Platform, b.Platform) }
	for i, e := range entries {
		entries[i].Files = slices.SortedFunc(slices.Values(e.Files), byPlatform)
	}
	return entries
}

// Find returns the nearest lock at or above dir, looking no higher than the root of a git checkout.
func Find(dir string) (string, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	for {
		path := filepath.Join(dir, FileName)
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}
