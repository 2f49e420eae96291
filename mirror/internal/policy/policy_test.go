package policy_test

import (
	"errors"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

var (
	anonymous = wire.Caller{Name: wire.Anonymous, Scope: wire.Read}
	reader    = wire.Caller{Name: "token:ci", Scope: wire.Read}
	limited   = wire.Caller{Name: "token:team", Scope: wire.Read, Sources: []string{"acme/mine"}}
)

const config = `
allow: [acme/*]
sources:
  - {name: other/open, anonymous: true}
rules:
  - {name: keep-one, action: allow, tag: [v0.1.0]}
  - {name: no-old, action: deny, tag: ["v0.*"]}
`

func TestWhoMayReadWhat(t *testing.T) {
	r := testrig.New(t, config)
	for _, c := range []struct {
		what    string
		caller  wire.Caller
		name    string
		private bool
		want    error
	}{
		{"an allowed source", anonymous, "acme/tools/v1/a", false, nil},
		{"a configured source", anonymous, "other/open/v1/a", false, nil},
		{"a source off the list", reader, "other/tools/v1/a", false, artifact.ErrRefused},
		{"a denied tag", reader, "acme/tools/v0.2.0/a", false, fault.ErrDenied},
		{"a tag that an earlier rule allows", reader, "acme/tools/v0.1.0/a", false, nil},
		{"private, without a token", anonymous, "acme/tools/v1/a", true, fault.ErrUnauthenticated},
		{"private, with a token", reader, "acme/tools/v1/a", true, nil},
		{"private, but opened by the operator", anonymous, "other/open/v1/a", true, nil},
		{"public, beyond a token's sources", limited, "acme/tools/v1/a", false, nil},
		{"private, beyond a token's sources", limited, "acme/tools/v1/a", true, policy.ErrOutOfReach},
		{"private, within a token's sources", limited, "acme/mine/v1/a", true, nil},
	} {
		got := r.Policy.Check(c.caller, artifact.Record{Name: tk.Name(c.name), Private: c.private})
		if !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.what, got, c.want)
		}
	}
}

func TestRequireTokenKeepsALimitedTokenToItsSources(t *testing.T) {
	r := testrig.New(t, config+"require-token: true")
	tk.Is(t, r.Policy.CheckName(limited, tk.Name("acme/tools/v1/a")), policy.ErrOutOfReach, "limited to acme/mine")
}

func TestABlockHoldsByNameOrEitherDigestUntilLifted(t *testing.T) {
	r := testrig.New(t, config)
	record := r.Hold("acme/tools/v1/a.gz", fakehub.Gzip([]byte("program")))
	subjects := []string{"acme/tools/v1/a.gz", record.Content.Digest.String(), record.Original.Digest.String()}
	for _, subject := range subjects {
		r.Decide(wire.Event{Kind: wire.Block, Subject: subject, Reason: "it bites"})
		tk.Is(t, r.Policy.Check(reader, record), fault.ErrBlocked, subject, "it bites")
		r.Decide(wire.Event{Kind: wire.Block, Subject: subject, Lifted: true})
		tk.OK(t, r.Policy.Check(reader, record))
	}
}

func TestASourceFromABundleNeedsNoAllowList(t *testing.T) {
	r := testrig.New(t, config)
	r.Decide(wire.Event{Kind: wire.Define, Subject: "far/away", Source: &source.Source{Name: "far/away"}})
	tk.OK(t, r.Policy.CheckName(anonymous, tk.Name("far/away/v1/a")))
}

func TestADefinitionWithNoSourceInItIsPassedOver(t *testing.T) {
	rig := testrig.New(t, "")
	before := tk.Must(rig.Policy.Sources())
	rig.Decide(wire.Event{Kind: wire.Define, Subject: "acme/empty"})
	tk.Equal(t, "sources", len(tk.Must(rig.Policy.Sources())), len(before))
}

func TestContentIsFoundUnderANameThatIsAllowed(t *testing.T) {
	r := testrig.New(t, config)
	digest := r.Hold("acme/tools/v0.2.0/a", []byte("same")).Content.Digest
	_, err := r.Policy.ByDigest(reader, digest)
	tk.Is(t, err, fault.ErrDenied)

	r.Hold("acme/tools/v1/a", []byte("same"))
	tk.Equal(t, "the tag", tk.Must(r.Policy.ByDigest(reader, digest)).Name.Tag(), "v1")
}

func TestContentOutOfReachIsAbsent(t *testing.T) {
	r := testrig.New(t, config+"require-token: true")
	_, err := r.Policy.ByDigest(limited, r.Hold("acme/tools/v1/a", []byte("theirs")).Content.Digest)
	tk.Is(t, err, artifact.ErrAbsent)
}
