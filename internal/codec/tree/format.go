package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const formatVersion = 2

// MaxText is the most that a valid tree takes, encoded.
const MaxText = 4 << 20

// header is the first line.
type header struct {
	Format  int             `json:"format"`
	Archive artifact.Digest `json:"archive"`
}

// Encode returns the tree as lines of JSON: the header, then each member.
func (t Tree) Encode() []byte {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	lines.SetEscapeHTML(false)
	_ = lines.Encode(header{Format: formatVersion, Archive: t.Archive}) // neither type nor buffer can fail
	for _, m := range t.Members {
		_ = lines.Encode(m)
	}
	return text.Bytes()
}

// Blob describes the encoded tree.
func (t Tree) Blob() artifact.Blob { return verify.Bytes(t.Encode()) }

// Read reads the tree of an archive, which is not trusted. What it returns is valid.
func Read(r io.Reader, archive artifact.Digest) (Tree, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxText+1))
	if err != nil {
		return Tree{}, err
	}
	t, err := parse(text)
	if err != nil {
		return Tree{}, fault.Corrupt("the list of files is wrong: %s", err.Error())
	}
	if t.Archive != archive {
		return Tree{}, fault.Corrupt("the list of files is that of %s, and not of %s", t.Archive, archive)
	}
	return t, nil
}

func parse(text []byte) (Tree, error) {
	if len(text) > MaxText {
		return Tree{}, fmt.Errorf("it is over the limit of %d MiB", MaxText>>20)
	}
	lines := json.NewDecoder(bytes.NewReader(text))
	var h header
	if err := lines.Decode(&h); err != nil {
		return Tree{}, err
	}
	if h.Format != formatVersion {
		return Tree{}, fmt.Errorf("it has format %d and this program knows format %d", h.Format, formatVersion)
	}
	t := Tree{Archive: h.Archive}
	for lines.More() && len(t.Members) <= MaxMembers {
		var m Member
		if err := lines.Decode(&m); err != nil {
			return Tree{}, err
		}
		t.Members = append(t.Members, m)
	}
	if err := t.Valid(); err != nil {
		return Tree{}, err
	}
	// One spelling means one digest, and leaves no key that only another reader would heed.
	if !bytes.Equal(t.Encode(), text) {
		return Tree{}, errors.New("it is not written as a tree is")
	}
	return t, nil
}
