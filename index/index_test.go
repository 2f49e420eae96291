package index

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// record returns one whose bytes are content, first seen in the given second.
func record(name, content string, second int64) artifact.Record {
	blob := verify.Bytes([]byte(content))
	seen := time.Unix(second, 0).UTC()
	return artifact.Record{Name: tk.Name(name), Content: blob, Original: blob, FirstSeen: seen, From: "somewhere"}
}

var (
	early = record("a/b/v1/x", "early", 1)
	late  = record("a/b/v1/x", "late", 2)
)

func openAt(t *testing.T, file string) *Index {
	x := tk.Must(Open(file))
	t.Cleanup(func() { x.Close() })
	return x
}

func holding(t *testing.T, records ...artifact.Record) *Index {
	x := openAt(t, filepath.Join(t.TempDir(), "index.db"))
	tk.OK(t, x.Add(records...))
	return x
}

func hasRecords(t *testing.T, x *Index, name artifact.Name, want ...artifact.Record) {
	t.Helper()
	tk.Equal(t, "the records of "+name.String(), fmt.Sprint(tk.Must(x.Records(name))), fmt.Sprint(want))
}

func listed(x *Index, page Page) string {
	var names []string
	for _, records := range tk.Must(x.List(page)) {
		names = append(names, records[0].Name.String())
	}
	return strings.Join(names, " ")
}

func TestRecordsComeEarliestFirstAndOnce(t *testing.T) {
	hasRecords(t, holding(t, late, early, late), early.Name, early, late)
}

func TestEveryFieldSurvivesARestart(t *testing.T) {
	private, irreplaceable, verified := early, late, record("a/b/v1/x", "third", 3)
	private.Private = true
	irreplaceable.Irreplaceable = true
	verified.Verified = true
	verified.Original = verify.Bytes([]byte("packed"))
	x := holding(t, private, irreplaceable, verified)
	tk.OK(t, x.SetCheckpoint("here"))
	tk.OK(t, x.Close())

	x = openAt(t, x.path)
	hasRecords(t, x, early.Name, private, irreplaceable, verified)
	tk.Equal(t, "the checkpoint", tk.Must(x.Checkpoint()), "here")
}

func TestTheBytesOfFormatOne(t *testing.T) {
	r := early
	r.Original = late.Original
	r.Private = true
	r.Verified = true
	want := r.Content.Digest.Hex() + "0000000000000005" + r.Original.Digest.Hex() + "0000000000000004" +
		"000000003b9aca00" + "05" + "0009" + hex.EncodeToString([]byte("somewhere")) + "333207d9"
	tk.Equal(t, "the value", hex.EncodeToString(encodeRecords(nameKey(r.Name), []artifact.Record{r})), want)
}

func TestABatchWithANamelessRecordAddsNothing(t *testing.T) {
	x := holding(t)
	tk.Contains(t, fmt.Sprint(x.Add(early, artifact.Record{})), "needs a name")
	hasRecords(t, x, early.Name)
}

func TestNamesAreFoundByContent(t *testing.T) {
	x := holding(t, early, late, record("c/d/nested/v2/y", "early", 3))
	tk.Equal(t, "names", fmt.Sprint(tk.Must(x.Names(early.Content.Digest))), "[a/b/v1/x c/d/nested/v2/y]")
}

func TestAPageSelectsNames(t *testing.T) {
	x := holding(t, early, late, record("a/b/v1/y", "", 1), record("a/b/v10/x", "", 1), record("a/bc/v1/x", "", 1))
	for page, want := range map[Page]string{
		{Limit: 9}:                                    "a/b/v1/x a/b/v1/y a/b/v10/x a/bc/v1/x",
		{Limit: 1}:                                    "a/b/v1/x",
		{Limit: 1, After: early.Name}:                 "a/b/v1/y",
		{Limit: 9, Source: "a/b"}:                     "a/b/v1/x a/b/v1/y a/b/v10/x",
		{Limit: 9, Source: "a/b", Tag: "v1"}:          "a/b/v1/x a/b/v1/y",
		{Limit: 9, Source: "a/bc", After: early.Name}: "a/bc/v1/x",
		{Limit: 9, Disputed: true}:                    "a/b/v1/x",
	} {
		tk.Equal(t, fmt.Sprintf("%+v", page), listed(x, page), want)
	}
}

func TestASecondRecordOfTheSameContentIsNoDispute(t *testing.T) {
	x := holding(t, early, record("a/b/v1/x", "early", 2))
	tk.Equal(t, "disputed", listed(x, Page{Limit: 9, Disputed: true}), "")
}

func TestAReleaseCountsEachNameOnce(t *testing.T) {
	x := holding(t, record("a/b/v1/y", "123", 5), early, late)
	want := []Release{{Source: "a/b", Tag: "v1", Assets: 2, Size: 8, FirstSeen: early.FirstSeen}}
	tk.Equal(t, "releases", fmt.Sprint(tk.Must(x.Releases())), fmt.Sprint(want))
}

func TestAssetsAndTagsAreDistinct(t *testing.T) {
	x := holding(t, early, record("a/b/v2/x", "", 1), record("a/b/v3/xy", "", 1), record("a/bc/v4/z", "", 1))
	tk.Equal(t, "assets", fmt.Sprint(tk.Must(x.Assets("a/b"))), "[x xy]")
	tk.Equal(t, "tags", fmt.Sprint(tk.Must(x.Tags("a/b", "x"))), "[v1 v2]")
}

func TestAnIndexThatIsOpenIsInUse(t *testing.T) {
	_, err := Open(holding(t).path)
	tk.Is(t, err, artifact.ErrUnavailable, "in use")
}

func TestAFileThatIsNoIndexIsReplaced(t *testing.T) {
	x := openAt(t, tk.WriteFile(t, filepath.Join(t.TempDir(), "index.db"), tk.Data(1, 32<<10)))
	tk.OK(t, x.Add(early))
}

func TestAnIndexOfAnotherFormatIsEmptied(t *testing.T) {
	x := holding(t, early)
	tk.OK(t, x.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMeta).Put(keyFormat, []byte("3")) }))
	tk.OK(t, x.Close())
	hasRecords(t, openAt(t, x.path), early.Name)
}

func TestAnIndexOfTheFirstFormatIsKeptAndTakesRecordsWithABlake3(t *testing.T) {
	x := holding(t, early)
	tk.OK(t, x.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMeta).Put(keyFormat, []byte("1")) }))
	tk.OK(t, x.Close())

	x = openAt(t, x.path)
	summed, later := early, early
	summed.FirstSeen = early.FirstSeen.Add(time.Second)
	summed.Blake3 = artifact.Blake3{1, 2, 3}
	later.FirstSeen = early.FirstSeen.Add(time.Minute)
	tk.OK(t, x.Add(summed, later))
	hasRecords(t, x, early.Name, early, summed, later)
}

func TestDamageNeverShowsAsAWrongRecord(t *testing.T) {
	x := holding(t, early)
	tk.OK(t, x.Close())
	tk.WriteFile(t, x.path, bytes.ReplaceAll(tk.Must(os.ReadFile(x.path)), []byte("somewhere"), []byte("elsewhere")))
	x = openAt(t, x.path)

	_, err := x.Records(early.Name)
	tk.Is(t, err, artifact.ErrCorrupt)
	_, err = x.List(Page{Limit: 1})
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Is(t, x.Add(late), artifact.ErrCorrupt)
	tk.OK(t, x.Reset())
	hasRecords(t, x, early.Name)
}

func TestDamageNeverShowsAsAPanic(t *testing.T) {
	x := holding(t, early)
	tk.OK(t, x.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketReleases).Put(join("a/b", "v1"), []byte{1}) }))
	_, err := x.Releases()
	tk.Is(t, err, artifact.ErrCorrupt)
}
