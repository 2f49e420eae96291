package ingest_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

var (
	asset = tk.Name("acme/tools/v1.0.0/a")
	tools = source.Source{Name: "acme/tools"}
)

func digestOf(text string) artifact.Digest { return verify.Bytes([]byte(text)).Digest }

func TestAMissIsFetchedOnce(t *testing.T) {
	r := testrig.New(t, "")
	r.Hub.Put(asset, []byte("bytes"))
	for range 2 {
		tk.Equal(t, "the content", tk.Must(r.Ingest.Resolve(t.Context(), asset)).Content.Digest, digestOf("bytes"))
	}
	tk.Equal(t, "downloads", r.Hub.Downloads(asset), 1)
}

func TestAnAbsenceIsBelievedForSeconds(t *testing.T) {
	r := testrig.New(t, "")
	_, err := r.Ingest.Resolve(t.Context(), asset)
	tk.Is(t, err, artifact.ErrAbsent)
	r.Hub.Put(asset, []byte("late"))
	_, err = r.Ingest.Resolve(t.Context(), asset)
	tk.Is(t, err, artifact.ErrAbsent)

	r.Clock.Advance(6 * time.Second)
	_, err = r.Ingest.Resolve(t.Context(), asset)
	tk.OK(t, err)
}

func TestAListedNameIsAskedForDespiteARecentAbsence(t *testing.T) {
	r := testrig.New(t, "")
	_, err := r.Ingest.Resolve(t.Context(), asset)
	tk.Is(t, err, artifact.ErrAbsent)
	r.Hub.Put(asset, []byte("late"))
	record, err := r.Ingest.Expect(t.Context(), asset, digestOf("late"), ingest.Content)
	tk.OK(t, err)
	tk.Equal(t, "verified", record.Verified, true)
}

func TestOtherBytesThanAreListedAreNotKept(t *testing.T) {
	r := testrig.New(t, "")
	r.Hub.Put(asset, []byte("wrong"))
	_, err := r.Ingest.Expect(t.Context(), asset, digestOf("right"), ingest.Content)
	tk.Is(t, err, artifact.ErrCorrupt, "the origin lists")
	_, problems := r.Ingest.Origins().State()
	tk.Contains(t, problems[0].Detail, "GitHub", "the origin lists")
	_, err = r.Catalog.Lookup(t.Context(), asset)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestListedBytesThatAnotherReleaseHasAreNotDownloaded(t *testing.T) {
	r := testrig.New(t, "")
	r.Hold("acme/tools/v0.9.0/a", []byte("same"))
	record, err := r.Ingest.Expect(t.Context(), asset, digestOf("same"), ingest.Content)
	tk.OK(t, err)
	tk.Equal(t, "the content", record.Content.Digest, digestOf("same"))
}

func TestAListCannotClaimAnotherSourcesBytes(t *testing.T) {
	r := testrig.New(t, "")
	r.Hold("acme/secret/v1.0.0/a", []byte("theirs"))
	_, err := r.Ingest.Expect(t.Context(), asset, digestOf("theirs"), ingest.Content)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestReplacedBytesAreHeldAside(t *testing.T) {
	r := testrig.New(t, "")
	r.Hold(asset.String(), []byte("first"))
	r.Hub.Put(asset, []byte("second"))
	fetched := tk.Must(r.Ingest.Refetch(t.Context(), asset, artifact.Digest{}))
	tk.Equal(t, "fetched", fetched.Content.Digest, digestOf("second"))
	tk.Equal(t, "served", tk.Must(r.Ingest.Resolve(t.Context(), asset)).Content.Digest, digestOf("first"))
	tk.Equal(t, "audited", r.Audited(), "changed store")
}

func TestAFailedRestoreIsBelievedForAMinute(t *testing.T) {
	r := testrig.New(t, "")
	record := r.Hold(asset.String(), []byte("first"))
	r.Hub.Put(asset, []byte("second"))
	tk.Is(t, r.Ingest.Restore(t.Context(), record), artifact.ErrCorrupt, "other bytes")
	r.Hub.Put(asset, []byte("first"))
	tk.Is(t, r.Ingest.Restore(t.Context(), record), artifact.ErrCorrupt)

	r.Clock.Advance(61 * time.Second)
	tk.OK(t, r.Ingest.Restore(t.Context(), record))
}

func TestAnAssetPastTheLimitIsRefused(t *testing.T) {
	r := testrig.New(t, "max-asset-size: 1KiB")
	r.Hub.Put(asset, tk.Data(1, 2000))
	_, err := r.Ingest.Resolve(t.Context(), asset)
	tk.Is(t, err, artifact.ErrRefused, "larger than the limit")
}

func TestAStreamThatIsNotAcceptedLacksItsLastBytes(t *testing.T) {
	r := testrig.New(t, "")
	data := tk.Data(1, 200_000)
	r.Hub.Put(asset, data)
	release := make(chan struct{})
	r.Hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, data []byte) bool {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data[:100_000])
		w.(http.Flusher).Flush()
		<-release
		_, _ = w.Write(data[100_000:])
		return true
	})
	_, fill, err := r.Ingest.Find(t.Context(), asset, ingest.Original)
	tk.OK(t, err)
	stream := fill.Stream(t.Context())
	close(release)
	defer stream.Close()

	var sent bytes.Buffer
	refuse := func(artifact.Record) error { return fault.ErrBlocked }
	err = stream.Send(t.Context(), &sent, func() error { return nil }, refuse)
	tk.Is(t, err, fault.ErrBlocked)
	if sent.Len() >= len(data) {
		t.Errorf("got %d bytes, want fewer than %d", sent.Len(), len(data))
	}
}

func TestAnOfflineMissBecomesAWantUntilItIsHeld(t *testing.T) {
	r := testrig.New(t, "offline: true")
	_, err := r.Ingest.Resolve(t.Context(), asset)
	tk.Is(t, err, fault.ErrOffline, "import a bundle")
	tk.Equal(t, "wants", len(tk.Must(r.Ingest.Wanted(t.Context()))), 1)
	r.Hold(asset.String(), []byte("bytes"))
	tk.Equal(t, "wants once it is held", len(tk.Must(r.Ingest.Wanted(t.Context()))), 0)
}

func TestANameIsPublishedOnceAndOnlyToAHostedSource(t *testing.T) {
	r := testrig.New(t, "hosted: [acme/tools]")
	publish := func(name artifact.Name, text string) error {
		_, err := r.Ingest.Publish(t.Context(), name, strings.NewReader(text), "someone")
		return err
	}
	tk.OK(t, publish(asset, "first"))
	tk.OK(t, publish(asset, "first"))
	tk.Is(t, publish(asset, "second"), fault.ErrConflict, "immutable")
	tk.Equal(t, "records", len(tk.Must(r.Catalog.Records(t.Context(), asset))), 1)
	tk.Is(t, publish(tk.Name("acme/other/v1/a"), "first"), artifact.ErrRefused, "--hosted acme/other")
}

func latest(r *testrig.Rig) string {
	return tk.Must(r.Ingest.Latest(r.T.Context(), tools, contract.Pulumi))
}

func TestTheLatestStandsForFiveMinutes(t *testing.T) {
	r := testrig.New(t, "")
	r.Hub.Put(asset, []byte("a"))
	tk.Equal(t, "at first", latest(r), "v1.0.0")
	r.Hub.Put(tk.Name("acme/tools/v1.1.0/a"), []byte("a"))
	r.Clock.Advance(4 * time.Minute)
	tk.Equal(t, "after four minutes", latest(r), "v1.0.0")
	r.Clock.Advance(2 * time.Minute)
	tk.Equal(t, "after six", latest(r), "v1.1.0")
}

func TestOfflineTheLatestIsTheNewestThatIsKnownOrHeld(t *testing.T) {
	r := testrig.New(t, "offline: true")
	_, err := r.Ingest.Latest(t.Context(), tools, contract.Pulumi)
	tk.Is(t, err, fault.ErrOffline, "knows no release")

	r.Hold("acme/tools/v1.0.0/a", []byte("a"))
	r.Decide(wire.Event{Kind: wire.Newest, Subject: tools.Name, Value: "v1.1.0"})
	tk.Equal(t, "with an older one held", latest(r), "v1.1.0")
	r.Hold("acme/tools/v1.2.0/a", []byte("a"))
	r.Hold("acme/tools/v1.3.0-rc1/a", []byte("a"))
	tk.Equal(t, "with a newer one held", latest(r), "v1.2.0")
}

func TestWithNobodyToAskTheReleasesAreThoseHeld(t *testing.T) {
	for config, src := range map[string]source.Source{
		"offline: true": tools,
		"":              {Name: tools.Name, Origins: []string{source.Hosted}},
	} {
		r := testrig.New(t, config)
		for _, tag := range []string{"v1.9.0", "v1.10.0", "v1.8.0"} {
			r.Hold("acme/tools/"+tag+"/a", []byte("a"))
		}
		got := tk.Must(r.Ingest.Releases(t.Context(), src, contract.Pulumi, 2))
		tk.Equal(t, "releases with "+config, fmt.Sprint(got), "[v1.10.0 v1.9.0]")
	}
}

func TestADefinitionIsFreshForSecondsAndStandsInForAWeek(t *testing.T) {
	r := testrig.New(t, "")
	read := func() (string, error) {
		data, err := r.Ingest.Definition(t.Context(), source.NewSet().Get(contract.CurrentSource), "a.txt")
		return string(data), err
	}
	r.Hosts.Put("/definitions/a.txt", []byte("one"))
	tk.Equal(t, "at first", tk.Must(read()), "one")
	r.Hosts.Put("/definitions/a.txt", []byte("two"))
	tk.Equal(t, "at once", tk.Must(read()), "one")
	r.Clock.Advance(6 * time.Second)
	tk.Equal(t, "after six seconds", tk.Must(read()), "two")

	r.Hosts.Fail(http.StatusUnauthorized) // an outage that is not tried again
	r.Clock.Advance(6 * 24 * time.Hour)
	tk.Equal(t, "after six days away", tk.Must(read()), "two")
	r.Clock.Advance(2 * 24 * time.Hour)
	_, err := read()
	tk.Is(t, err, fault.ErrOrigin)
}

func TestAnOutageKeepsAnArchiveFromBeingRestoredOnlyBriefly(t *testing.T) {
	r := testrig.New(t, "")
	name, archive := tk.Name("acme/tools/v1.0.0/a.tar.gz"), fakehub.TarGz(map[string][]byte{"a": nil})
	record := r.Hold(name.String(), archive)
	r.Hub.Put(name, archive)
	r.Hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	tk.Is(t, r.Ingest.Restore(t.Context(), record), artifact.ErrUnavailable)
	r.Hub.Intercept(nil)
	r.Clock.Advance(6 * time.Second)
	tk.OK(t, r.Ingest.Restore(t.Context(), record))
}
