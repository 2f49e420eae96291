package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func file(path, content string) *structpb.Struct {
	return tk.Must(structpb.NewStruct(map[string]any{"path": path, "content": content}))
}

func TestCreateWritesTheFileAndNamesItByItsPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a.txt")
	created, err := provider{}.Create(t.Context(), &pulumirpc.CreateRequest{Properties: file(path, "text")})
	tk.OK(t, err)
	tk.Equal(t, "the id", created.GetId(), path)
	tk.Equal(t, "the content", string(tk.Must(os.ReadFile(path))), "text")
}

func TestCreateFailsBelowAFile(t *testing.T) {
	path := filepath.Join(tk.WriteFile(t, filepath.Join(t.TempDir(), "file"), ""), "a.txt")
	_, err := provider{}.Create(t.Context(), &pulumirpc.CreateRequest{Properties: file(path, "")})
	if err == nil {
		t.Error("got no error, want one")
	}
}

func TestUpdateReplacesTheContent(t *testing.T) {
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "a.txt"), "a longer text")
	tk.Must(provider{}.Update(t.Context(), &pulumirpc.UpdateRequest{News: file(path, "new")}))
	tk.Equal(t, "the content", string(tk.Must(os.ReadFile(path))), "new")
}

func TestOnlyANewPathReplacesAFile(t *testing.T) {
	for _, c := range []struct {
		news            *structpb.Struct
		changes         pulumirpc.DiffResponse_DiffChanges
		diffs, replaces string
	}{
		{file("a", "old"), pulumirpc.DiffResponse_DIFF_NONE, "", ""},
		{file("a", "new"), pulumirpc.DiffResponse_DIFF_SOME, "content", ""},
		{file("b", "old"), pulumirpc.DiffResponse_DIFF_SOME, "path", "path"},
	} {
		diff := tk.Must(provider{}.Diff(t.Context(), &pulumirpc.DiffRequest{Olds: file("a", "old"), News: c.news}))
		tk.Equal(t, "the changes", diff.GetChanges(), c.changes)
		tk.Equal(t, "what differs", strings.Join(diff.GetDiffs(), " "), c.diffs)
		tk.Equal(t, "what replaces", strings.Join(diff.GetReplaces(), " "), c.replaces)
	}
}

func TestReadGivesWhatIsOnDisk(t *testing.T) {
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "a.txt"), "drifted")
	read := tk.Must(provider{}.Read(t.Context(), &pulumirpc.ReadRequest{Id: path}))
	tk.Equal(t, "the id", read.GetId(), path)
	tk.Equal(t, "the content", property(read.GetProperties(), "content"), "drifted")
}

func TestAFileThatIsGoneHasNoID(t *testing.T) {
	read, err := provider{}.Read(t.Context(), &pulumirpc.ReadRequest{Id: filepath.Join(t.TempDir(), "gone")})
	tk.OK(t, err)
	tk.Equal(t, "the id", read.GetId(), "")
}

func TestAFileThatCannotBeReadIsNotGone(t *testing.T) {
	_, err := provider{}.Read(t.Context(), &pulumirpc.ReadRequest{Id: t.TempDir()})
	if err == nil {
		t.Error("got no error for a folder, want one")
	}
}

func TestDeleteMayBeRepeated(t *testing.T) {
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "a.txt"), "")
	for range 2 {
		_, err := provider{}.Delete(t.Context(), &pulumirpc.DeleteRequest{Id: path})
		tk.OK(t, err)
	}
	_, err := os.Stat(path)
	tk.Is(t, err, fs.ErrNotExist)
}
