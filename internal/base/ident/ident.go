// Package ident holds the parts of a name as values that were validated once,
// where they came in. It imports only the standard library.
package ident

import (
	"fmt"
	"strings"
)

const (
	maxSourcePart = 100
	maxTag        = 128
	maxTagSlashes = 8
	maxAsset      = 180
)

// Source is OWNER/REPO in lower case. Both words are safe as path elements.
type Source struct{ name string }

// ParseSource reads OWNER/REPO in any case.
func ParseSource(s string) (Source, error) {
	owner, repo, _ := strings.Cut(s, "/")
	if !isElement(owner, maxSourcePart, "") || !isElement(repo, maxSourcePart, "") {
		return Source{}, fmt.Errorf("%.80q is not a source: write OWNER/REPO with letters, digits and . _ -", s)
	}
	return Source{strings.ToLower(s)}, nil
}

func (s Source) String() string { return s.name }

// Tag is a release's tag. It is safe as a path element once its slashes are escaped.
type Tag struct{ text string }

// ParseTag reads a tag, whose case counts.
func ParseTag(s string) (Tag, error) {
	if !isTag(s) {
		const format = "%.80q is not a tag: use up to %d letters, digits and . _ - + @ /, as in v0.6.30"
		return Tag{}, fmt.Errorf(format, s, maxTag)
	}
	return Tag{s}, nil
}

func (t Tag) String() string { return t.text }

// IsZero reports whether the tag is unset.
func (t Tag) IsZero() bool { return t == Tag{} }

func isTag(s string) bool {
	if len(s) > maxTag || strings.Count(s, "/") > maxTagSlashes {
		return false
	}
	for part := range strings.SplitSeq(s, "/") {
		if !isElement(part, maxTag, "+@") {
			return false
		}
	}
	return true
}

// CheckAsset fails unless s can be an asset's file name.
func CheckAsset(s string) error {
	if !isElement(s, maxAsset, "+@~") {
		return fmt.Errorf("%.80q is not an asset name: use up to %d letters, digits and . _ - + @ ~", s, maxAsset)
	}
	return nil
}

// isElement refuses what could climb out of a folder, hide in one, pass for a
// command's option, or lose its last character on Windows.
func isElement(s string, limit int, extra string) bool {
	if s == "" || len(s) > limit || s[0] == '.' || s[0] == '-' || s[len(s)-1] == '.' || strings.Contains(s, "..") {
		return false
	}
	for _, c := range []byte(s) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		punctuation := c == '.' || c == '_' || c == '-' || strings.IndexByte(extra, c) >= 0
		if !alphanumeric && !punctuation {
			return false
		}
	}
	return true
}
