package blobs_test

import (
	"context"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var toolArchive = fakehub.ToolArchive(1)

func withFiles(t *testing.T) (r *storetest.Replica, tool blobs.Object) {
	r = storetest.New(t)
	r.CommitFiles(toolArchive)
	return r, r.Member(toolArchive.File("tool").Digest)
}

func TestMembersLieApartFromWhatTheFirstReleaseCollects(t *testing.T) {
	r, tool := withFiles(t)
	tk.OK(t, r.Blobs.Mark(t.Context(), tool, "gc"))
	tk.Equal(t, "keys below content/", len(r.Keys("content/")), 0)
	tk.Equal(t, "keys below tombstones/", len(r.Keys("tombstones/")), 0)
	tk.Equal(t, "keys below tombstones2/", len(r.Keys("tombstones2/")), 1)
}

func TestAMarkOnAMemberIsFoundAndLiftedByItsKey(t *testing.T) {
	r, tool := withFiles(t)
	tk.OK(t, r.Blobs.Mark(t.Context(), tool, "gc"))
	_, marked := tk.Must(r.Blobs.Tombstones(t.Context()))[tool.Key()]
	tk.Equal(t, "marked", marked, true)
	tk.OK(t, r.Blobs.Withdraw(t.Context(), []string{tool.Key()}, "gc"))
	tk.Equal(t, "marks left", len(tk.Must(r.Blobs.Tombstones(t.Context()))), 0)
}

func TestConfirmingAMarkedMemberStoresOneCopy(t *testing.T) {
	r, tool := withFiles(t)
	tk.OK(t, r.Blobs.Mark(t.Context(), tool, "gc"))
	tk.OK(t, r.Blobs.Confirm(t.Context(), tool, nil))
	tk.OK(t, r.Blobs.Confirm(t.Context(), tool, nil))
	tk.Equal(t, "objects", len(tk.Must(r.Blobs.Members(t.Context(), tool.Content))), 2)
	tk.OK(t, r.Blobs.Delete(t.Context(), tool))
	r.YieldsFiles(toolArchive)
}

func TestAMemberIsOpenedOnlyInTheKindThatWasAskedFor(t *testing.T) {
	r, tool := withFiles(t)
	_, err := r.Blobs.OpenEncoded(t.Context(), tool.Content, blobs.Packed, blobs.FullPatience)
	tk.Is(t, err, artifact.ErrAbsent)
	f := tk.Must(r.Blobs.OpenEncoded(t.Context(), tool.Content, blobs.Quick, blobs.FullPatience))
	defer f.Close()
	tk.Equal(t, "the object", f.Blob, tool.Blob)
}

func TestAnOutageDoesNotLeadToTheArchive(t *testing.T) {
	r, _ := withFiles(t)
	cold := r.Another()
	cold.Fail("list", "members/")
	_, err := cold.Blobs.OpenFile(t.Context(), toolArchive.File("tool").Blob(), func(context.Context) error {
		return fault.Absent("the archive was tried")
	})
	tk.Is(t, err, artifact.ErrUnavailable)
}
