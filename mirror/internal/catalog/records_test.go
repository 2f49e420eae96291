package catalog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	tool = storetest.Tool("v1", 1)
	// replacement has the name of tool, and other bytes.
	replacement = storetest.Tool("v1", 2)
	newer       = storetest.Tool("v2", 3)
	name        = tool.Record.Name
)

func lookup(t *testing.T, r *storetest.Replica) artifact.Record {
	t.Helper()
	record, err := r.Catalog.Lookup(t.Context(), name)
	tk.OK(t, err)
	return record
}

func approve(r *storetest.Replica, a storetest.Asset) {
	r.Decide(wire.Event{Kind: wire.Approve, Subject: a.Record.Name.String(), Value: a.Digest().String()})
}

func TestANameThatWasNeverSeenIsAbsent(t *testing.T) {
	t.Parallel()
	_, err := storetest.New(t).Catalog.Lookup(t.Context(), name)
	tk.Is(t, err, artifact.ErrAbsent, name.String())
}

func TestAnOutageIsNoAbsence(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Fail("list", "records/")
	_, err := r.Catalog.Lookup(t.Context(), name)
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestARecordThatVanishesAfterItsListingIsAnOutage(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Another().Append(tool)
	r.Before("get", "records/", func() { r.Remove(r.Keys("records/")[0]) })
	_, err := r.Catalog.Lookup(t.Context(), name)
	tk.Is(t, err, artifact.ErrUnavailable, "cannot produce")
}

func TestARecordIsWrittenBeforeItsNote(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	tk.Equal(t, "writes", r.Calls(func() { r.Append(tool) }, "put"), "put records, put journal")
}

func TestNothingIsIndexedThatTheStoreDidNotTake(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Fail("put", "records/")
	_, err := r.Catalog.Append(t.Context(), tool.Record)
	tk.Is(t, err, artifact.ErrUnavailable)
	tk.Equal(t, "indexed", r.Catalog.Indexed(name), false)
}

func TestAnIndexedNameCostsNoCallToTheStore(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	tk.Equal(t, "calls", r.Calls(func() { lookup(t, r) }), "")
}

func TestTheSameBytesGetNoSecondRecord(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(tool)
	tk.Equal(t, "records", len(r.Keys("records/")), 1)
}

func TestALaterRecordAddsThatBytesWereVerified(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	want := lookup(t, r)
	want.Verified = true
	verified := tool
	verified.Record.Verified = true
	r.Append(verified)
	tk.Equal(t, "the record", lookup(t, r), want)
}

func TestANameKeepsItsFirstBytesUntilOthersAreApproved(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(replacement)
	tk.Equal(t, "content before", lookup(t, r).Content, tool.Record.Content)
	approve(r, replacement)
	tk.Equal(t, "content after", lookup(t, r).Content, replacement.Record.Content)
	tk.Equal(t, "content on another replica", lookup(t, r.Another()).Content, replacement.Record.Content)
}

func TestASlowClockCannotTakeAName(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Clock.Advance(-time.Hour)
	r.Append(replacement)
	tk.Equal(t, "content", lookup(t, r.Another()).Content, tool.Record.Content)
}

func TestBytesHeldAsideAreUndecidedUntilAnApproval(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(replacement)
	records := tk.Must(r.Catalog.Records(t.Context(), name))
	tk.Equal(t, "undecided before", r.Catalog.Undecided(records), true)
	approve(r, tool)
	tk.Equal(t, "undecided after", r.Catalog.Undecided(records), false)
}

func TestNoNameStandsForBytesHeldAside(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(replacement)
	tk.Equal(t, "names of the first bytes", len(tk.Must(r.Catalog.Holding(tool.Digest()))), 1)
	tk.Equal(t, "names of the others", len(tk.Must(r.Catalog.Holding(replacement.Digest()))), 0)
}

func TestADamagedRecordDoesNotHandItsNameToTheNext(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(replacement)
	r.Damage(r.Keys("records/")[0])
	_, err := r.Another().Catalog.Lookup(t.Context(), name)
	tk.Is(t, err, artifact.ErrCorrupt, "verify --repair")
}

func TestARecordUnderAnotherKeyIsDamaged(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Append(newer)
	keys := r.Keys("records/")
	r.Write(keys[0], r.Read(keys[1]))
	_, err := r.Another().Catalog.Lookup(t.Context(), name)
	tk.Is(t, err, artifact.ErrCorrupt, "does not match its key")
}

func TestOnlyItsOwnBytesMendARecord(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	key := r.Keys("records/")[0]
	want := r.Read(key)
	r.Damage(key)
	other := r.Another()
	_, err := other.Catalog.Append(t.Context(), replacement.Record)
	tk.Is(t, err, artifact.ErrCorrupt, "other bytes")
	other.Append(tool)
	tk.Equal(t, "the file", r.Read(key), want)
}

func TestARecordOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	key := r.Keys("records/")[0]
	r.Write(key, `{"format":2}`)
	_, err := r.Catalog.Append(t.Context(), tool.Record)
	tk.Is(t, err, artifact.ErrRefused, "upgrade")
	tk.Equal(t, "the file", r.Read(key), `{"format":2}`)
}

func TestNoRecordIsRewrittenInAStoreOfANewerFormat(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Write("format.json", `{"format":2}`)
	tk.Is(t, r.Catalog.Rewrite(t.Context(), lookup(t, r)), artifact.ErrRefused, "upgrade")
}

func TestFieldsThatAreNotKnownAreNoDamage(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	key := r.Keys("records/")[0]
	r.Write(key, strings.Replace(r.Read(key), "{", `{"later":[1],`, 1))
	tk.Equal(t, "content", lookup(t, r.Another()).Content, tool.Record.Content)
}

func TestScanPassesTheEndOfAPage(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	records := make([]artifact.Record, 1001)
	for i := range records {
		records[i] = tool.Record
		records[i].Name = tk.Name(fmt.Sprintf("acme/tools/v1/%d.gz", i))
	}
	tk.OK(t, r.Index.Add(records...))
	names := 0
	for _, err := range r.Catalog.Scan(index.Page{}) {
		tk.OK(t, err)
		names++
	}
	tk.Equal(t, "names", names, len(records))
}

func TestTagsComeOldestFirst(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(storetest.Tool("v1.10.0", 1))
	r.Append(storetest.Tool("v1.9.0", 1))
	tk.Equal(t, "tags", fmt.Sprint(tk.Must(r.Catalog.Tags("acme/tools", "tool.gz"))), "[v1.9.0 v1.10.0]")
}

func TestASubjectMatchesByNameReleaseOrEitherDigest(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	for subject, want := range map[string]bool{
		name.String():                        true,
		"acme/tools/v1":                      true,
		tool.Digest().String():               true,
		tool.Record.Original.Digest.String(): true,
		newer.Record.Name.String():           false,
		"acme/tools/v2":                      false,
		newer.Digest().String():              false,
	} {
		tk.Equal(t, subject, tk.Must(r.Catalog.Matches(subject)), want)
	}
}

func TestAMistypedNameGetsAHint(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	tk.Contains(t, r.Catalog.Hint("acme/tools/v1/tol.gz"), name.String())
}

// restart opens the replica's catalog again, on the index that it has.
func restart(t *testing.T, r *storetest.Replica) *catalog.Catalog {
	return tk.Must(catalog.Open(t.Context(), r.CatalogOptions()))
}
