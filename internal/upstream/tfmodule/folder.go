package tfmodule

import (
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// folder is the files of one module, with its overrides applied.
type folder struct {
	dir    string
	names  []string
	bodies []hcl.Body
	// blocks are in the order of the files, and byAddress finds the one that an override changes.
	blocks    []*block
	byAddress map[string]*block
	// declared holds the entries of required_providers, by local name.
	declared             map[string]hcl.Expression
	backend, backendFile string
}

func readFolder(files *boundedFiles, dir, defaultHost string) (*folder, error) {
	names, err := files.list(dir)
	if err != nil {
		return nil, err
	}
	primary, overrides := configFiles(names, defaultHost == tofudist.TofuRegistry)
	if len(primary)+len(overrides) == 0 {
		return nil, noConfiguration(dir)
	}
	f := &folder{dir: dir, names: names, byAddress: map[string]*block{}, declared: map[string]hcl.Expression{}}
	for i, name := range slices.Concat(primary, overrides) {
		name = path.Join(dir, name)
		body, err := files.parse(name)
		if err != nil {
			return nil, err
		}
		f.bodies = append(f.bodies, body)
		if err := f.addFile(name, body, i >= len(primary)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func noConfiguration(dir string) error {
	if dir == "." {
		return fault.Invalid("the module has no .tf file at its top")
	}
	return fault.Invalid("the module's folder %s has no .tf file", dir)
}

func (f *folder) addFile(name string, body hcl.Body, isOverride bool) error {
	one, two := []string{"name"}, []string{"type", "name"}
	content, _, found := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"},
		{Type: "provider", LabelNames: one},
		{Type: "variable", LabelNames: one},
		{Type: "output", LabelNames: one},
		{Type: "module", LabelNames: one},
		{Type: "check", LabelNames: one},
		{Type: "resource", LabelNames: two},
		{Type: "data", LabelNames: two},
		{Type: "ephemeral", LabelNames: two},
	}})
	if err := firstError(name, found); err != nil {
		return err
	}
	for _, written := range content.Blocks {
		var err error
		switch written.Type {
		case "terraform":
			err = f.addSettings(name, written.Body)
		case "check":
			err = f.addCheck(name, written.Body)
		default:
			err = f.addBlock(written, isOverride)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addCheck adds the data sources that a check block has to itself.
func (f *folder) addCheck(file string, body hcl.Body) error {
	content, _, found := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "data", LabelNames: []string{"type", "name"}},
	}})
	if err := firstError(file, found); err != nil {
		return err
	}
	for _, written := range content.Blocks {
		if err := f.addBlock(written, false); err != nil {
			return err
		}
	}
	return nil
}

// addSettings reads a terraform block. What comes later replaces what came before, as an override does.
func (f *folder) addSettings(file string, body hcl.Body) error {
	content, _, found := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "required_providers"},
		{Type: "backend", LabelNames: []string{"type"}},
		{Type: "cloud"},
	}})
	if err := firstError(file, found); err != nil {
		return err
	}
	for _, written := range content.Blocks {
		switch written.Type {
		case "backend":
			f.backend, f.backendFile = written.Labels[0], file
		case "cloud":
			f.backend, f.backendFile = "cloud", file
		default:
			entries, found := written.Body.JustAttributes()
			if err := firstError(file, found); err != nil {
				return err
			}
			for name, entry := range entries {
				f.declared[name] = entry.Expr
			}
		}
	}
	return nil
}

func (f *folder) addBlock(written *hcl.Block, isOverride bool) error {
	b, err := newBlock(written)
	if err != nil {
		return err
	}
	address, err := b.address()
	if err != nil {
		return err
	}
	earlier, exists := f.byAddress[address]
	switch {
	case !exists:
		f.byAddress[address] = b
		f.blocks = append(f.blocks, b)
	case isOverride:
		earlier.override(b)
	default:
		const format = "%s is already declared at %s:%d"
		return invalidAt(b.where, format, address, earlier.where.Filename, earlier.where.Start.Line)
	}
	return nil
}

func (f *folder) blocksOf(kinds ...string) []*block {
	return slices.DeleteFunc(slices.Clone(f.blocks), func(b *block) bool { return !slices.Contains(kinds, b.kind) })
}
