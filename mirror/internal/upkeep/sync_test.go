package upkeep_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
)

func syncUpkeep(r *testrig.Rig) *upkeep.Upkeep {
	return &upkeep.Upkeep{
		Config: r.Live, Trees: r.Trees,
		Catalog: r.Catalog, Blobs: r.Blobs, Policy: r.Policy, Ingest: r.Ingest, Derive: r.Derive,
		Group: r.Group, Metrics: r.Metrics, Activity: r.Activity, Log: r.Log,
	}
}

func syncTags(r *testrig.Rig, dryRun bool, tags ...string) wire.Report {
	job := wire.Job{DryRun: dryRun, Select: []wire.Selection{{Source: "acme/tools", Tags: tags}}}
	return tk.Must(syncUpkeep(r).Run(r.T.Context(), wire.JobStatus{Kind: "sync", Request: job, Actor: "test"}, nil))
}

var syncAsset = tk.Name("acme/tools/v1.0.0/a")

func TestSyncFetchesWhatIsMissingOrReplaced(t *testing.T) {
	r := testrig.New(t, "allow: [acme/*]")
	r.Hub.Put(syncAsset, []byte("first"))
	tk.Equal(t, "fetched in a dry run", syncTags(r, true).Totals["fetched"].Count, 1)
	tk.Equal(t, "downloads in a dry run", r.Hub.Downloads(syncAsset), 0)
	tk.Equal(t, "fetched", syncTags(r, false).Totals["fetched"].Count, 1)
	tk.Equal(t, "held", syncTags(r, false).Totals["held"].Count, 1)
	r.Hub.Put(syncAsset, []byte("second"))
	tk.Equal(t, "changed", syncTags(r, false).Totals["changed"].Count, 1)
}

func TestSyncGoesOnPastATagThatIsNone(t *testing.T) {
	r := testrig.New(t, "allow: [acme/*]")
	r.Hub.Put(syncAsset, []byte("a"))
	report := syncTags(r, false, "two words", "v1.0.0")
	tk.Is(t, report.Err(), fault.ErrInvalid, "is not a tag")
	tk.Equal(t, "fetched", report.Totals["fetched"].Count, 1)
}

// syncParent is a parent that lists syncAsset with a digest, and has no other route.
func syncParent(t *testing.T, digest artifact.Digest) string {
	parent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/assets/") {
			listed := wire.Assets{Assets: []string{"a"}, Digests: map[string]artifact.Digest{"a": digest}}
			_, _ = w.Write(tk.Must(json.Marshal(listed)))
			return
		}
		status, body := wire.NewError(fault.Absent("there is no such route"))
		w.WriteHeader(status)
		_, _ = w.Write(tk.Must(json.Marshal(body)))
	}))
	t.Cleanup(parent.Close)
	return "parent: ['" + parent.URL + "']\n"
}

func TestSyncTakesOnlyAPublishedDigestAsProof(t *testing.T) {
	data := []byte("a")
	parent := syncParent(t, verify.Bytes(data).Digest)
	for config, want := range map[string]bool{
		"":     true,
		parent: false,
		parent + "sources: [{name: acme/tools, origins: [hosted, github]}]": true,
	} {
		r := testrig.New(t, "allow: [acme/*]\n"+config)
		r.Hold(syncAsset.String(), data)
		r.Hub.Put(syncAsset, data)
		tk.OK(t, syncTags(r, false, "v1.0.0").Err())
		tk.Equal(t, "verified with "+config, tk.Must(r.Catalog.Lookup(t.Context(), syncAsset)).Verified, want)
	}
}

func TestAParentTooOldToFollowIsToldToTheCallerAndNotLogged(t *testing.T) {
	r := testrig.New(t, syncParent(t, artifact.Digest{}))
	tk.Equal(t, "the state", syncUpkeep(r).FollowParent(t.Context()), wire.ParentTooOld)
	tk.Equal(t, "lines logged", strings.Count(r.Logged.String(), "cannot learn what the parent has approved"), 0)
}
