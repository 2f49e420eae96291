package decide_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

const name = "acme/tools/v1/a"

var operator = decide.Actor{Name: "sam", Address: "192.0.2.1"}

type rig struct {
	*testrig.Rig
	decider *decide.Decider
}

func newRig(t *testing.T) rig {
	r := testrig.New(t, "allow: [acme/*]")
	return rig{r, &decide.Decider{Catalog: r.Catalog, Policy: r.Policy, Ingest: r.Ingest, Activity: r.Activity}}
}

func (r rig) ask(e wire.Event) (wire.Decided, error) {
	return r.decider.Decide(r.T.Context(), operator, e)
}

func (r rig) issue(tokenName string) wire.NewToken {
	grant := wire.Grant{Caller: wire.Caller{Name: tokenName, Scope: wire.Read, Sources: []string{"ACME/*"}}}
	return tk.Must(r.decider.IssueToken(r.T.Context(), operator, grant))
}

func (r rig) served() artifact.Blob {
	return tk.Must(r.Catalog.Lookup(r.T.Context(), tk.Name(name))).Content
}

func TestASubjectHasOneSpelling(t *testing.T) {
	digest := verify.Bytes(nil).Digest.String()
	for text, want := range map[string]string{
		digest:                digest,
		"ACME/Tools/V1":       "acme/tools/V1",
		"ACME/Tools/V1/A":     "acme/tools/V1/A",
		"acme/tools/sdk/v1/a": "acme/tools/sdk/v1/a",
		"acme/tools":          "",
		"acme/tools/-v1":      "",
		"acme/-tools/v1":      "",
	} {
		got, _ := decide.ParseSubject(text)
		tk.Equal(t, text, got, want)
	}
}

func TestWhatIsNoDecisionIsRefusedAndNotRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for words, e := range map[string]wire.Event{
		"needs a reason":        {Kind: wire.Block, Subject: name, Reason: " "},
		"is not a digest":       {Kind: wire.Block, Subject: "acme/tools", Reason: "a whole source"},
		"a decision is a block": {Kind: wire.Approve, Subject: name, Lifted: true},
		"or a token":            {Kind: wire.Token, Subject: "own", Grant: &wire.Grant{}},
	} {
		_, err := r.ask(e)
		tk.Is(t, err, fault.ErrInvalid, words)
	}
	tk.Equal(t, "audited", r.Audited(), "")
}

func TestABlockIsRecordedInItsActorsName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Hold(name, []byte("a"))
	decided := tk.Must(r.ask(wire.Event{Kind: wire.Block, Subject: name, Reason: "it bites", Actor: "somebody else"}))
	tk.Equal(t, "the actor", decided.Actor, operator.Name)
	tk.Equal(t, "the warning", decided.Warning, "")
	tk.Is(t, r.Policy.CheckName(policy.Operator, tk.Name(name)), fault.ErrBlocked)
}

func TestABlockOfNothingStandsWithAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	decided := tk.Must(r.ask(wire.Event{Kind: wire.Block, Subject: name, Reason: "early"}))
	tk.Contains(t, decided.Warning, "matches nothing", "'unblock' lifts it")
	tk.Is(t, r.Policy.CheckName(policy.Operator, tk.Name(name)), fault.ErrBlocked)
}

func TestOnlyWhatIsInForceIsLifted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Decide(wire.Event{Kind: wire.Block, Subject: name, Reason: "it bites"})
	lift := wire.Event{Kind: wire.Block, Subject: name, Lifted: true}
	tk.Must(r.ask(lift))
	tk.Equal(t, "audited", r.Audited(), decide.AuditAction("unblock"))
	_, err := r.ask(lift)
	tk.Is(t, err, artifact.ErrAbsent, "no block is in force")
}

func TestAnApprovalMeansTheOneCandidateOrNamesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Hold(name, []byte("first"))
	second := r.Hold(name, []byte("second")).Content
	tk.Must(r.ask(wire.Event{Kind: wire.Approve, Subject: name}))
	tk.Equal(t, "served", r.served(), second)

	third := r.Hold(name, []byte("third")).Content
	r.Hold(name, []byte("fourth"))
	_, err := r.ask(wire.Event{Kind: wire.Approve, Subject: name})
	tk.Is(t, err, fault.ErrInvalid, "several candidates", third.Digest.String())
	tk.Must(r.ask(wire.Event{Kind: wire.Approve, Subject: name, Value: third.Digest.String()}))
	tk.Equal(t, "served once named", r.served(), third)
}

func TestAnApprovalOfUnseenBytesAsksTheOrigin(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	approve := wire.Event{Kind: wire.Approve, Subject: name}
	_, err := r.ask(approve)
	tk.Is(t, err, artifact.ErrAbsent, "matches nothing")

	r.Hold(name, []byte("first"))
	_, err = r.ask(approve)
	tk.Is(t, err, artifact.ErrAbsent, "no such bytes")

	r.Hub.Put(tk.Name(name), []byte("mended"))
	tk.Must(r.ask(approve))
	tk.Equal(t, "served", r.served(), verify.Bytes([]byte("mended")))
}

func TestAChildLearnsOnlyOfApprovalsThatItMayRead(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, held := range []string{name, "other/tools/v1/a"} {
		digest := r.Hold(held, []byte("a")).Content.Digest
		r.Decide(wire.Event{Kind: wire.Approve, Subject: held, Value: digest.String()})
	}
	r.Decide(wire.Event{Kind: wire.Approve, Subject: "acme/tools/v1/not-held"})
	var names []string
	for _, record := range tk.Must(r.decider.Approved(t.Context(), auth.Anonymous)) {
		names = append(names, record.Name.String())
	}
	tk.Equal(t, "approved", strings.Join(names, " "), name)
}

func TestABadGrantGetsNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for words, caller := range map[string]wire.Caller{
		"needs a name":      {Name: "two words", Scope: wire.Read},
		"the scope":         {Name: "ci", Scope: "root"},
		"cannot be limited": {Name: "ci", Scope: wire.Admin, Sources: []string{"acme/*"}},
		"acme/[":            {Name: "ci", Scope: wire.Read, Sources: []string{"acme/["}},
	} {
		_, err := r.decider.IssueToken(t.Context(), operator, wire.Grant{Caller: caller})
		tk.Is(t, err, fault.ErrInvalid, words)
	}
}

func TestAListOfTokensHasNoHashes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Decide(wire.Event{Kind: wire.Pin, Subject: name})
	r.issue("ci")
	events := tk.Must(r.decider.List(t.Context(), wire.Token))
	tk.Equal(t, "events", len(events), 1)
	tk.Equal(t, "the hash", events[0].Grant.Hash, artifact.Digest{})
	tk.Equal(t, "the sources", fmt.Sprint(events[0].Grant.Sources), "[acme/*]")
}

func TestATokenIsRevokedByNameUnlessTwoShareIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	revoke := func(text string) (wire.Decided, error) {
		return r.ask(wire.Event{Kind: wire.Token, Subject: text, Lifted: true})
	}
	first := r.issue("ci")
	second := r.issue("ci")
	_, err := revoke("ci")
	tk.Is(t, err, fault.ErrInvalid, first.ID+", "+second.ID)
	tk.Equal(t, "by id", tk.Must(revoke(first.ID)).Subject, first.ID)
	tk.Equal(t, "by the audit log's name", tk.Must(revoke("token:ci")).Subject, second.ID)
}
