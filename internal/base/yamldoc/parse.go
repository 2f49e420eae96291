// Package yamldoc reads YAML and JSON documents as people save them, into
// trees that remember lines and keep each scalar as it was typed.
package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// The limits on a file, and on each document in it.
const (
	MaxSize  = 4 << 20
	maxDepth = 64
	maxNodes = 200_000 // with aliases expanded
	// maxText bounds what aliases of long strings can expand to.
	maxText = 4 * MaxSize
	// maxMarks bounds the parser, which builds every value before they can be counted. A mark brings at most two.
	maxMarks = 2 * maxNodes
	// maxFileNodes bounds all of a file's documents together, as maxText does.
	maxFileNodes = 4 * maxNodes
)

// ReadFile reads the document at path.
func ReadFile(path string) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	defer f.Close()
	return Read(path, f)
}

// Read reads a document. name is what errors call it. An empty one is a null node.
func Read(name string, r io.Reader) (*Node, error) {
	data, err := readText(name, r)
	if err != nil {
		return nil, err
	}
	root := &Node{Position: Position{name, 1}}
	err = parse(name, data, func(doc *Node, start Position) error {
		if root.Kind != Null {
			return fault.Invalid("%s: a second document starts here; put each document in a file of its own", start)
		}
		root = doc
		return nil
	})
	if err != nil {
		return nil, err
	}
	return root, nil
}

// ReadAll reads the documents that are not empty.
func ReadAll(name string, r io.Reader) (docs []*Node, _ error) {
	data, err := readText(name, r)
	if err != nil {
		return nil, err
	}
	err = parse(name, data, func(doc *Node, _ Position) error {
		docs = append(docs, doc)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return docs, nil
}

func readText(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if fault.Known(err) {
		return nil, err
	}
	if err != nil {
		return nil, fault.Invalid("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return nil, fault.Invalid("%s: the file is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	data, err = normalize(name, data)
	if err != nil {
		return nil, err
	}
	if countMarks(data) > maxMarks {
		const format = "%s: the file is over the limit of %d commas, colons, brackets and list dashes"
		return nil, fault.Invalid(format, name, maxMarks)
	}
	return dropLaterMarks(data), nil
}

// parse hands over each document in data that is not empty.
func parse(name string, data []byte, each func(doc *Node, start Position) error) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	b := builder{file: name}
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return syntaxError(name, data, err)
		}
		n, err := b.document(doc.Content[0])
		if err != nil {
			return err
		}
		if n.Kind == Null {
			continue
		}
		if err := each(n, Position{name, doc.Line}); err != nil {
			return err
		}
	}
}

// countMarks counts the characters that can start a value, in strings too.
func countMarks(data []byte) (n int) {
	for i, c := range data {
		switch c {
		case ',', ':', '[', '{', '?':
			n++
		case '-':
			// Some of YAML's line breaks are outside ASCII.
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				n++
			}
		}
	}
	return n
}
