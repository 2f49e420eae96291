package ruling_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/ruling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
)

var record = artifact.Record{
	Name:     tk.Name("acme/tools/v1/a.gz"),
	Content:  verify.Bytes([]byte("content")),
	Original: verify.Bytes([]byte("original")),
}

func blocked(events ...wire.Event) bool {
	_, ok := ruling.Of(events).Block(record)
	return ok
}

func TestABlockNamesARecordInFourWays(t *testing.T) {
	for subject, want := range map[string]bool{
		"acme/tools/v1/a.gz":            true,
		record.Content.Digest.String():  true,
		record.Original.Digest.String(): true,
		"acme/tools/v1":                 true,
		"acme/tools/v1.1":               false,
		"acme/tools":                    false,
	} {
		tk.Equal(t, subject, blocked(wire.Event{ID: "1", Kind: wire.Block, Subject: subject}), want)
	}
}

func TestTheLastWordCountsInAnyOrder(t *testing.T) {
	block := wire.Event{ID: "1", Kind: wire.Block, Subject: record.Name.String()}
	lift := wire.Event{ID: "2", Kind: wire.Block, Subject: record.Name.String(), Lifted: true}
	tk.Equal(t, "lifted afterwards", blocked(block, lift), false)
	tk.Equal(t, "the block replayed", blocked(lift, block), false)
}

func TestAnApprovalChoosesOneContent(t *testing.T) {
	other := record
	other.Content = verify.Bytes([]byte("other"))
	approval := wire.Event{Kind: wire.Approve, Subject: record.Name.String(), Value: record.Content.Digest.String()}
	s := ruling.Of([]wire.Event{approval})
	tk.Equal(t, "approves its content", s.Approves(record), true)
	tk.Equal(t, "supersedes its content", s.Supersedes(record), false)
	tk.Equal(t, "approves another", s.Approves(other), false)
	tk.Equal(t, "supersedes another", s.Supersedes(other), true)
	tk.Equal(t, "supersedes with no approval", ruling.Of(nil).Supersedes(other), false)
}

func TestABlockOnAReleaseReachesItsNamesAndWhatIsDerivedFromThem(t *testing.T) {
	decisions := ruling.Of([]wire.Event{
		{ID: "1", Kind: wire.Block, Subject: "acme/tools/v1"},
		{ID: "2", Kind: wire.Block, Subject: "acme/tools/sdk/v2"},
	})
	for name, want := range map[string]bool{
		"acme/tools/v1/a": true, "acme/tools/sdk/v2/a": true, "acme/tools/v1.1/a": false, "acme/other/v1/a": false,
	} {
		input := artifact.Record{Name: tk.Name(name), Content: verify.Bytes(nil), Original: verify.Bytes(nil)}
		tk.Equal(t, name, decisions.Blocks(input), want)
		derived := artifact.Record{Name: tk.Name("acme/tools/v3/descriptors-a.binpb"), From: derivation.From(input)}
		tk.Equal(t, "derived from "+name, decisions.Blocks(derived), want)
	}
}
