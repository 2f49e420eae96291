package tfmodule

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// LockFile is the name of the file in which tofu fixes a module's providers.
const LockFile = ".terraform.lock.hcl"

type lock map[tofudist.Provider]lockEntry

type lockEntry struct {
	version string
	hashes  []string
}

// entryFor also finds an entry that the other tool wrote. The hashes are then of another registry's bytes.
func (l lock) entryFor(provider tofudist.Provider, defaultHost string) lockEntry {
	entry, ok := l[provider]
	if ok || provider.Host != defaultHost {
		return entry
	}
	switch provider.Host {
	case tofudist.TofuRegistry:
		provider.Host = tofudist.TerraformRegistry
	case tofudist.TerraformRegistry:
		provider.Host = tofudist.TofuRegistry
	}
	return lockEntry{version: l[provider].version}
}

func readLock(files *boundedFiles, dir, defaultHost string) (lock, error) {
	name := path.Join(dir, LockFile)
	locked := lock{}
	body, err := files.parse(name)
	if errors.Is(err, fs.ErrNotExist) {
		return locked, nil
	}
	if err != nil {
		return nil, err
	}
	content, _, found := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "provider", LabelNames: []string{"address"}},
	}})
	if err := firstError(name, found); err != nil {
		return nil, err
	}
	for _, written := range content.Blocks {
		provider, err := parseProviderAt(written.DefRange, written.Labels[0], defaultHost)
		if err != nil {
			return nil, err
		}
		_, isRepeated := locked[provider]
		if isRepeated {
			return nil, invalidAt(written.DefRange, "%s is locked twice", provider)
		}
		locked[provider], err = readLockEntry(name, written.Body)
		if err != nil {
			return nil, err
		}
	}
	return locked, nil
}

func readLockEntry(file string, body hcl.Body) (lockEntry, error) {
	content, _, found := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "version", Required: true},
		{Name: "hashes"},
	}})
	if err := firstError(file, found); err != nil {
		return lockEntry{}, err
	}
	written := content.Attributes["version"]
	version, _ := literalText(written.Expr)
	if !tofudist.IsVersion(version) {
		return lockEntry{}, invalidAt(written.Range, `version must be an exact version, such as "2.38.0"`)
	}
	hashes, err := readHashes(content.Attributes["hashes"])
	if err != nil {
		return lockEntry{}, err
	}
	return lockEntry{version: version, hashes: hashes}, nil
}

// readHashes leaves out the schemes that it does not know, as tofu does.
func readHashes(list *hcl.Attribute) ([]string, error) {
	if list == nil {
		return nil, nil
	}
	elements, found := hcl.ExprList(list.Expr)
	if err := firstError(list.Range.Filename, found); err != nil {
		return nil, err
	}
	var hashes []string
	for _, element := range elements {
		hash, _ := literalText(element)
		scheme, _, hasScheme := strings.Cut(hash, ":")
		if !hasScheme {
			return nil, invalidAt(element.Range(), "a hash must start with its scheme, such as h1: or zh:")
		}
		if scheme == "h1" || scheme == "zh" {
			hashes = append(hashes, hash)
		}
	}
	return hashes, nil
}
