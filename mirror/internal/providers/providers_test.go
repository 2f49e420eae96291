package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/providers"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

var random = fakehub.ProviderPackage("random", "1.0.0")

func listerOf(r *testrig.Rig) providers.Lister {
	return providers.Lister{Catalog: r.Catalog, Policy: r.Policy, Ingest: r.Ingest, Trees: r.Trees}
}

func TestARegistrysListStandsForAMinuteAndItsOutageForLess(t *testing.T) {
	r := testrig.New(t, "")
	count := func() (int, error) {
		list, err := listerOf(r).All(t.Context(), policy.Operator, random.Provider)
		return len(list.Zips), err
	}
	r.Registry.Publish("random", "1.0.0")
	tk.Equal(t, "at first", tk.Must(count()), 1)
	r.Registry.Publish("random", "2.0.0")
	r.Registry.Fail(http.StatusTeapot)
	tk.Equal(t, "at once", tk.Must(count()), 1)

	r.Clock.Advance(time.Minute)
	_, err := count()
	tk.Is(t, err, fault.ErrOrigin)
	r.Registry.Fail(0)
	r.Clock.Advance(5 * time.Second)
	tk.Equal(t, "after the outage", tk.Must(count()), 2)
}

func TestAProviderWhoseEveryZipIsBlockedIsRefusedAndNotAbsent(t *testing.T) {
	r := testrig.New(t, "")
	name := r.Registry.Publish("random", "1.0.0").Name
	r.Decide(wire.Event{Kind: wire.Block, Subject: name.String(), Reason: "a flaw"})
	_, err := listerOf(r).All(t.Context(), policy.Operator, random.Provider)
	tk.Is(t, err, artifact.ErrRefused, "a flaw")
}

func TestAZipWithNoTreeHasOnlyItsZh(t *testing.T) {
	r := testrig.New(t, "")
	name := r.Registry.PublishFiles("random", "1.0.0", map[string][]byte{strings.Repeat("long/", 70) + "path": nil})
	held := tk.Must(r.Ingest.Resolve(t.Context(), name))
	list := tk.Must(listerOf(r).Version(t.Context(), policy.Operator, random.Provider, "1.0.0"))
	hashes := listerOf(r).Hashes(t.Context(), list)[random]
	tk.Equal(t, "hashes", fmt.Sprint(hashes), "["+tofudist.ZipHash(held.Original.Digest)+"]")
}

func TestABrokenZipIsNotKeptAlthoughItIsSigned(t *testing.T) {
	r := testrig.New(t, "")
	name := r.Registry.PublishBroken("random", "1.0.0")
	_, err := r.Ingest.Resolve(t.Context(), name)
	tk.Is(t, err, artifact.ErrCorrupt, "not a whole zip")
	tk.Equal(t, "it is held", r.Catalog.Indexed(name), false)
}
