package tree

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	// MaxMembers bounds a tree. Each file costs a request, so an archive with more is better taken whole.
	MaxMembers = 1000
	// MaxBytes bounds what any archive may unpack to.
	MaxBytes = 16 << 30
	// maxPath bounds a path, and a link's target. With every byte escaped, a tree still fits in MaxText.
	maxPath = 300
)

// Valid fails unless the tree can be built from its files alone, in any order, without leaving its folder.
func (t Tree) Valid() error {
	if len(t.Members) == 0 || len(t.Members) > MaxMembers {
		return fmt.Errorf("a tree has from 1 to %d members", MaxMembers)
	}
	for i, m := range t.Members {
		if i > 0 && t.Members[i-1].Path >= m.Path {
			return fmt.Errorf("its entry %.100q is repeated, or out of order", m.Path)
		}
	}
	contents := map[artifact.Digest]verify.Sums{}
	for _, m := range t.Members {
		if err := t.checkMember(m); err != nil {
			return fmt.Errorf("its entry %.100q %w", m.Path, err)
		}
		if other, seen := contents[m.Digest]; seen && other != m.Sums() {
			return fmt.Errorf("its entry %.100q has another file's digest, and other bytes", m.Path)
		}
		contents[m.Digest] = m.Sums()
	}
	if t.Size() > MaxBytes {
		return fmt.Errorf("it is over the limit of %d GiB", MaxBytes>>30)
	}
	return nil
}

func (t Tree) checkMember(m Member) error {
	if m.Path == "." || path.Clean(m.Path) != m.Path || !StaysInside(m.Path, m.Target) {
		return errors.New("leads outside the folder")
	}
	for _, text := range []string{m.Path, m.Target} {
		if len(text) > maxPath || !utf8.ValidString(text) {
			return fmt.Errorf("is not UTF-8 of at most %d bytes", maxPath)
		}
	}
	for dir := path.Dir(m.Path); dir != "."; dir = path.Dir(dir) {
		if above, listed := t.At(dir); listed && above.Type != Folder {
			return fmt.Errorf("lies below %.100q, which is no folder", dir)
		}
	}
	if !m.fitsItsType() {
		return errors.New("is not a whole file, folder or link")
	}
	return nil
}

func (m Member) fitsItsType() bool {
	switch m.Type {
	case File, Program:
		hasSums := !m.Digest.IsZero() && !m.Blake3.IsZero()
		return hasSums && m.Size >= 0 && m.Size <= MaxBytes && m.Target == ""
	case Folder:
		return m == Member{Path: m.Path, Type: Folder}
	case Link:
		return m.Target != "" && m.Sums() == verify.Sums{}
	}
	return false
}

// StaysInside reports whether a path is local on every system, and so is the target of a symbolic link at it, if any.
func StaysInside(name, target string) bool {
	if !filepath.IsLocal(name) || strings.Contains(name+target, `\`) {
		return false
	}
	return target == "" || !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target))
}
