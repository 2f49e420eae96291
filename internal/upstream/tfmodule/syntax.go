package tfmodule

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
)

// Syntax is one folder of a module as it is written, for a caller that evaluates it.
type Syntax struct {
	// Dir is one of [Module.Dirs].
	Dir string
	// Blocks are in the order of the files.
	Blocks    []Block
	Variables []Variable
	Locals    hcl.Attributes
	// Values are what terraform.tfvars and *.auto.tfvars set. Only the root has any.
	Values hcl.Attributes
}

// Block is a declaration, such as a resource.
type Block struct {
	Kind   string
	Labels []string
	// Bodies holds the block's content, and then that of each override.
	Bodies []hcl.Body
	// Child is what a module block calls.
	Child *Syntax
}

// Syntax returns that of the root, which leads to that of its children.
func (m *Module) Syntax() (*Syntax, error) {
	root, err := m.syntaxOf(m.Dirs[0], map[string]*Syntax{})
	if err != nil {
		return nil, err
	}
	root.Values = m.values
	return root, nil
}

func (m *Module) syntaxOf(dir string, done map[string]*Syntax) (*Syntax, error) {
	if syntax, ok := done[dir]; ok {
		return syntax, nil
	}
	f := m.folders[dir]
	locals, err := f.locals()
	if err != nil {
		return nil, err
	}
	syntax := &Syntax{Dir: dir, Variables: f.variables(nil), Locals: locals}
	for _, b := range f.blocks {
		declared := Block{Kind: b.kind, Labels: b.labels, Bodies: b.whole}
		if b.kind == "module" {
			child, err := childDir(dir, b)
			if err != nil {
				return nil, err
			}
			declared.Child, err = m.syntaxOf(child, done)
			if err != nil {
				return nil, err
			}
		}
		syntax.Blocks = append(syntax.Blocks, declared)
	}
	done[dir] = syntax
	return syntax, nil
}

// locals lets a later file replace a value, since overrides come last.
func (f *folder) locals() (hcl.Attributes, error) {
	locals := hcl.Attributes{}
	for _, body := range f.bodies {
		content, _, found := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "locals"}}})
		if err := firstError(f.dir, found); err != nil {
			return nil, err
		}
		for _, written := range content.Blocks {
			values, found := written.Body.JustAttributes()
			if err := firstError(f.dir, found); err != nil {
				return nil, err
			}
			maps.Copy(locals, values)
		}
	}
	return locals, nil
}
