package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// document is one of Pulumi's files, with each value exactly as it was written.
type document map[string]yaml.Node

// readDocument returns an empty document for a missing file.
func readDocument(path string) (document, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return document{}, nil
	}
	if err != nil {
		return nil, fault.Invalid("%s: %w", path, err)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, fault.Invalid("%s: %w", path, err)
	}
	doc := document{}
	if len(root.Content) == 0 {
		return doc, nil
	}
	if _, err := yamldoc.ReadFile(path); err != nil { // its limits make inlining safe
		return nil, err
	}
	inlineAliases(&root)
	return doc, root.Decode(&doc)
}

// inlineAliases is needed because keys are written in another order, so an alias could come before its anchor.
func inlineAliases(n *yaml.Node) {
	if n.Kind == yaml.AliasNode {
		*n = *n.Alias
	}
	n.Anchor = ""
	for _, child := range n.Content {
		inlineAliases(child)
	}
}

// writeDocument leaves alone a file that would not change, since a write waits for the disk.
func writeDocument(path string, doc document) error {
	text, err := yaml.Marshal(doc)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err == nil && bytes.Equal(old, text) {
		return nil
	}
	return atomicfile.WriteBytes(path, 0o600, text)
}

func setKey[T any](doc document, key string, value T) error {
	var node yaml.Node
	err := node.Encode(value)
	doc[key] = node
	return err
}
