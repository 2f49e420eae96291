package tree_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var archive = verify.Bytes([]byte("archive")).Digest

func file(path, text string) tree.Member {
	sums := tk.Must(verify.Copy(io.Discard, strings.NewReader(text)))
	return tree.Member{Path: path, Type: tree.File, Size: sums.Blob.Size, Digest: sums.Blob.Digest, Blake3: sums.Blake3}
}

func link(path, target string) tree.Member {
	return tree.Member{Path: path, Type: tree.Link, Target: target}
}

func of(members ...tree.Member) tree.Tree { return tree.Tree{Archive: archive, Members: members} }

func read(text []byte) (tree.Tree, error) { return tree.Read(bytes.NewReader(text), archive) }

func sample() tree.Tree {
	program := file("bin/tool", "program")
	program.Type = tree.Program
	return of(file("<é>", ""), tree.Member{Path: "bin", Type: tree.Folder}, program, link("latest", "bin/tool"))
}

// Locks pin a tree by the digest of this text, so not a byte of it may change.
func TestATreeIsWrittenAsItAlwaysWas(t *testing.T) {
	frozen := tk.Must(os.ReadFile("../../../testdata/v2/tree.jsonl"))
	tk.Equal(t, "the text", string(sample().Encode()), string(frozen))
	tk.Equal(t, "what is read back", fmt.Sprint(tk.Must(read(frozen))), fmt.Sprint(sample()))
}

func TestAWrongListIsRefused(t *testing.T) {
	otherBytes, huge, noSum := file("b", "x"), file("a", "x"), file("a", "x")
	otherBytes.Size++
	huge.Size = tree.MaxBytes + 1
	noSum.Blake3 = artifact.Blake3{}
	var many []tree.Member
	for i := range tree.MaxMembers + 1 {
		many = append(many, file(fmt.Sprintf("%05d", i), ""))
	}
	for _, c := range []struct {
		tree tree.Tree
		want string
	}{
		{of(), "from 1 to 1000"},
		{of(many...), "from 1 to 1000"},
		{of(file("../a", "")), "leads outside"},
		{of(file("/a", "")), "leads outside"},
		{of(file(`a\b`, "")), "leads outside"},
		{of(file("a/../b", "")), "leads outside"},
		{of(file(".", "")), "leads outside"},
		{of(link("a", "..")), "leads outside"},
		{of(link("a", "/etc")), "leads outside"},
		{of(link("a", "b"), file("a/c", "")), "which is no folder"},
		{of(file("a", ""), file("a/b/c", "")), "which is no folder"},
		{of(file("a", ""), file("a", "x")), "repeated, or out of order"},
		{of(file("b", ""), file("a", "")), "repeated, or out of order"},
		{of(file(strings.Repeat("a", 301), "")), "at most 300 bytes"},
		{of(file("a", "x"), otherBytes), "another file's digest"},
		{of(huge), "not a whole file"},
		{of(noSum), "not a whole file"},
		{of(link("a", "")), "not a whole file"},
		{of(tree.Member{Path: "a", Type: "device"}), "not a whole file"},
		{tree.Tree{Archive: verify.Bytes(nil).Digest, Members: sample().Members}, "and not of"},
	} {
		_, err := read(c.tree.Encode())
		tk.Is(t, err, artifact.ErrCorrupt, c.want)
	}
}

func TestOnlyOneSpellingIsRead(t *testing.T) {
	text := string(sample().Encode())
	for _, c := range []struct{ text, want string }{
		{strings.Replace(text, `"type"`, `"mode":511,"type"`, 1), "not written as a tree is"},
		{strings.Replace(text, `"path"`, `"PATH"`, 1), "not written as a tree is"},
		{strings.TrimSpace(text), "not written as a tree is"},
		{strings.Replace(text, `"format":2`, `"format":3`, 1), "has format 3"},
		{text + strings.Repeat(" ", tree.MaxText), "over the limit of 4 MiB"},
		{"<html>", "the list of files is wrong"},
	} {
		_, err := read([]byte(c.text))
		tk.Is(t, err, artifact.ErrCorrupt, c.want)
	}
}

func TestANameThatJSONWouldChangeIsNotValid(t *testing.T) {
	tk.Contains(t, fmt.Sprint(of(file("\xff", "")).Valid()), "not UTF-8")
}

func TestFilesHasEachContentOnceAndTheLargestFirst(t *testing.T) {
	var paths []string
	for _, m := range of(file("a", "x"), file("b", "xyz"), file("c", "x"), file("d", ""), link("e", "a")).Files() {
		paths = append(paths, m.Path)
	}
	tk.Equal(t, "the files", fmt.Sprint(paths), "[b a]")
}

func FuzzTree(f *testing.F) {
	f.Add(sample().Encode())
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := read(text)
		if err != nil {
			tk.Is(t, err, artifact.ErrCorrupt)
			return
		}
		tk.Equal(t, "the digest", got.Blob(), verify.Bytes(text))
		for _, m := range got.Members {
			tk.Equal(t, m.Path+" is local", filepath.IsLocal(m.Path), true)
		}
	})
}
