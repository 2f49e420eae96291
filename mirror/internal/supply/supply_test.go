package supply_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

var (
	tools  = source.Source{Name: "acme/tools"}
	hosted = source.Source{Name: "acme/tools", Origins: []string{source.Hosted, source.GitHub}}
	asset  = tk.Name("acme/tools/v1.0.0/a")
	tag    = tk.Must(ident.ParseTag("v1.0.0"))
	blob   = verify.Bytes([]byte("bytes"))
)

// network is GitHub, the download host and a parent, which all know one release. It notes who was asked.
type network struct {
	asked []string
	// parentLacks is a path that the parent does not have.
	parentLacks  string
	recompressed bool
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	who := "origin"
	if r.URL.Host == "parent.invalid" {
		who = "parent"
	}
	n.asked = append(n.asked, who)
	w := httptest.NewRecorder()
	switch route := r.URL.Path; {
	case route == n.parentLacks:
		status, body := wire.NewError(fault.Absent("there is no such route"))
		w.WriteHeader(status)
		_, _ = w.Write(tk.Must(json.Marshal(body)))
	case strings.HasPrefix(route, "/v1/resolve/"):
		record := artifact.Record{Name: asset, Original: blob, Content: blob, Irreplaceable: true}
		_, _ = w.Write(tk.Must(json.Marshal(record)))
	case strings.HasPrefix(route, "/v1/"):
		_, _ = w.WriteString(`{"tag":"v1.0.0","confirmed":true,"tags":["v1.0.0"],"assets":["a"]}`)
	case strings.HasSuffix(route, "/releases"):
		_, _ = w.WriteString(`[{"tag_name":"v1.0.0"}]`)
	case strings.HasPrefix(route, "/api/"):
		_, _ = w.WriteString(`{"tag_name":"v1.0.0","assets":[{"name":"a"}]}`)
	default:
		if n.recompressed {
			w.Header().Set(wire.HeaderRecompressed, "true")
		}
		_, _ = w.WriteString("bytes")
	}
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (n *network) supply(hasParent, offline bool) *supply.Supply {
	client := &httpget.Client{Transport: n}
	opts := supply.Options{Offline: offline, Origins: origin.New(origin.Options{
		HTTP: client, GitHubURL: "https://hub.invalid", DownloadsURLs: []string{"https://downloads.invalid"},
	})}
	if hasParent {
		noToken := func(context.Context) string { return "" }
		opts.Parent = tk.Must(remote.New([]string{"https://parent.invalid"}, client, noToken))
		opts.ParentHasToken = true
	}
	return supply.New(opts)
}

// askEverything returns the error of each question.
func askEverything(ctx context.Context, s supply.Supplier) map[string]error {
	errs := map[string]error{}
	_, errs["Open"] = s.Open(ctx, origin.Want{Name: asset})
	_, errs["List"] = s.List(ctx, tag)
	_, errs["Latest"] = s.Latest(ctx, contract.Pulumi)
	_, errs["Releases"] = s.Releases(ctx, contract.Pulumi, 2)
	_, errs["Definition"] = s.Definition(ctx, contract.StableFile)
	return errs
}

func TestEveryQuestionGoesToTheSameSupplier(t *testing.T) {
	for _, c := range []struct {
		what               string
		hasParent, offline bool
		src                source.Source
		asked              string
		err                error
	}{
		{"no parent", false, false, tools, "origin", nil},
		{"a parent", true, false, tools, "parent", nil},
		{"a parent, and a hosted source", true, false, hosted, "origin", nil},
		{"offline", false, true, tools, "", supply.ErrOffline},
		{"offline, with a parent", true, true, tools, "", supply.ErrOffline},
	} {
		n := &network{}
		for question, err := range askEverything(t.Context(), n.supply(c.hasParent, c.offline).For(c.src)) {
			if !errors.Is(err, c.err) {
				t.Errorf("%s: %s: got %v, want %v", c.what, question, err, c.err)
			}
		}
		tk.Equal(t, c.what, strings.Join(slices.Compact(n.asked), " "), c.asked)
	}
}

func TestAParentHasTheDefinitionsOfAHostedSourceToo(t *testing.T) {
	n := &network{}
	tk.Must(n.supply(true, false).ForDefinitions(hosted).Definition(t.Context(), "releases/index.json"))
	tk.Equal(t, "who was asked", strings.Join(n.asked, " "), "parent")
}

func TestAParentsTokenMakesItsListsPossiblyPrivate(t *testing.T) {
	n := &network{}
	tk.Equal(t, "online", tk.Must(n.supply(true, false).For(tools).NeedsCredential(t.Context())), true)
	tk.Equal(t, "offline", tk.Must(n.supply(true, true).For(tools).NeedsCredential(t.Context())), false)
}

func TestAParentsListIsSecondhand(t *testing.T) {
	listing := tk.Must(new(network).supply(true, false).For(tools).List(t.Context(), tag))
	tk.Equal(t, "secondhand", listing.Secondhand, true)
	tk.Equal(t, "may be short, having no digests", listing.MayBeShort, true)
}

func TestAParentsRecordIsReplaceableHere(t *testing.T) {
	parent := new(network).supply(true, false).For(tools).(supply.Mirror)
	record := tk.Must(parent.Record(t.Context(), asset))
	tk.Equal(t, "irreplaceable", record.Irreplaceable, false)
	tk.Equal(t, "from", record.From, "https://parent.invalid")
}

func TestAParentsBytesAreHeldToItsRecord(t *testing.T) {
	d := tk.Must(new(network).supply(true, false).For(tools).Open(t.Context(), origin.Want{Name: asset}))
	defer d.Close()
	tk.Equal(t, "the bytes", string(tk.Must(io.ReadAll(d))), "bytes")
	_, err := d.Check(verify.Bytes([]byte("others")).Digest, artifact.Digest{})
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestAFreshGzipIsNoOriginal(t *testing.T) {
	parent := (&network{recompressed: true}).supply(true, false).For(tools)
	_, err := parent.Open(t.Context(), origin.Want{Name: asset})
	tk.Is(t, err, supply.ErrNoOriginal)
	use := func(*origin.Download) error { return nil }
	err = parent.(supply.Mirror).Original(t.Context(), artifact.Record{Name: asset}, use)
	tk.Is(t, err, supply.ErrNoOriginal)
}

func TestAnOldParentIsNamedAsTheCause(t *testing.T) {
	_, err := (&network{parentLacks: "/v1/approved"}).supply(true, false).Approved(t.Context())
	tk.Is(t, err, supply.ErrOldParent)
	parent := (&network{parentLacks: "/v1/releases/acme/tools"}).supply(true, false).For(tools)
	_, err = parent.Releases(t.Context(), contract.Pulumi, 2)
	tk.Is(t, err, artifact.ErrAbsent, "too old")
}

func TestAnOfflineMirrorAsksNoParentForApprovals(t *testing.T) {
	n := &network{}
	_, err := n.supply(true, true).Approved(t.Context())
	tk.OK(t, err)
	tk.Equal(t, "requests", len(n.asked), 0)
}
