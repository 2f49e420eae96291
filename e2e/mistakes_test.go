//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// newOperator returns the administrator of a mirror that holds one component.
func newOperator(t *testing.T, content []byte) (*user, artifact.Name) {
	t.Parallel()
	u := newUser(t)
	name := u.small("v1.0.0", "a", content)
	u.serve()
	u.set("PLANTON_TOKEN=" + adminToken)
	u.ok("planton-mirror sync --tag v1.0.0 --no-plugins")
	return u, name
}

func TestADecisionThatMatchesNothingSaysWhatIsNear(t *testing.T) {
	u, name := newOperator(t, tk.Data(1, 1000))
	held := name.String()
	for _, typo := range []string{
		strings.TrimSuffix(held, ".gz"),
		strings.Replace(held, "/v1.0.0/", "/1.0.0/", 1),
		strings.Replace(held, "plantonhq/", "planton/", 1),
	} {
		u.ok("planton-mirror block --reason bites "+typo, "matches nothing", held)
		u.ok("planton-mirror pin "+typo, "matches nothing", held)
		u.exits(66, "planton-mirror approve "+typo, held)
	}
	u.ok("planton-mirror pin "+name.Source()+"/1.0.0", "matches nothing", name.Source()+"/v1.0.0")
	u.ok("planton-mirror block --reason bites "+verify.Bytes(nil).Digest.String(), "matches nothing")
}

func TestADecisionThatMatchesHasNoWarning(t *testing.T) {
	content := tk.Data(1, 1000)
	u, name := newOperator(t, content)
	for _, subject := range []string{
		name.String(),
		name.Source() + "/v1.0.0",
		verify.Bytes(content).Digest.String(),
		verify.Bytes(fakehub.Gzip(content)).Digest.String(),
	} {
		tk.Equal(t, "the output", u.ok("planton-mirror pin "+subject), "Done: pin "+subject+"\n")
	}
}

func TestLiftingWhatIsNotInForceSaysWhatIs(t *testing.T) {
	u, name := newOperator(t, tk.Data(1, 1000))
	for _, decision := range []string{"block", "pin"} {
		u.ok("planton-mirror " + decision + " --reason why " + name.String())
		u.exits(66, "planton-mirror un"+decision+" "+strings.TrimSuffix(name.String(), ".gz"), name.String())
	}
}

func TestAQueryThatMatchesNothingSaysSo(t *testing.T) {
	u, name := newOperator(t, tk.Data(1, 1000))
	typo := strings.TrimSuffix(name.String(), ".gz")
	u.exits(66, "planton-mirror sbom "+typo, name.String())
	u.ok("planton-mirror sbom "+name.String(), "lists no modules")
	u.ok("planton-mirror audit --subject "+typo, "No entry", name.String())
	u.ok("planton-mirror audit --action synk", "No entry", "sync")
	u.ok("planton-mirror ls --tag 1.0.0", "matches nothing", "v1.0.0")
	u.ok("planton-mirror ls --source project-planton", name.String())
	u.exits(2, "planton-mirror ls --source plantn", "no source")
}

func TestAuditKnowsADecisionByItsCommand(t *testing.T) {
	u, name := newOperator(t, tk.Data(1, 1000))
	u.ok("planton-mirror pin " + name.String())
	u.ok("planton-mirror unpin " + name.String())
	u.ok("planton-mirror audit --action unpin", "lift-pin", name.String())
}

func TestListingByModule(t *testing.T) {
	program := tk.Build(t, "cmd/planton-mirror", "")
	u, name := newOperator(t, tk.Must(os.ReadFile(program)))
	linked := tk.Must(gobin.ReadFile(program)).Modules[0]
	goVersion, _, _ := strings.Cut(runtime.Version(), " ")
	for query, version := range map[string]string{
		linked.Path:                           linked.Version,
		linked.Path + "@" + linked.Version:    linked.Version,
		linked.Path + "@<v999.0.0":            linked.Version,
		linked.Path + "@>=v0.0.0-0,<v999.0.0": linked.Version,
		"stdlib":                              goVersion,
		"stdlib@" + goVersion:                 goVersion,
		"stdlib@>1.20":                        goVersion,
	} {
		u.ok("planton-mirror ls --module "+query, name.String(), version)
	}
	u.ok("planton-mirror ls --module "+linked.Path+"@<"+linked.Version, "matches nothing")
	u.ok("planton-mirror ls --module "+linked.Path+"/package", "the nearest modules: "+linked.Path)
	u.exits(2, "planton-mirror ls --module "+linked.Path+"@^1.2", "PATH@")
	u.exits(2, "planton-mirror ls --module "+linked.Path+"<v1", "PATH@")
}

func (u *user) createToken(name string) (token wire.NewToken) {
	tk.OK(u, json.Unmarshal([]byte(u.ok("planton-mirror token create --json "+name)), &token))
	return token
}

func TestATokenIsRevokedByItsName(t *testing.T) {
	u, _ := newOperator(t, tk.Data(1, 1000))
	revoked, kept := u.createToken("ci"), u.createToken("other")
	u.ok("planton-mirror token revoke ci", revoked.ID)
	left := u.ok("planton-mirror token ls", kept.ID)
	tk.Equal(t, "the revoked token is listed", strings.Contains(left, revoked.ID), false)
	u.exits(66, "planton-mirror token revoke othr", "other", "token ls")
}

func TestATokenThatCouldReadNothingIsNotIssued(t *testing.T) {
	u, _ := newOperator(t, tk.Data(1, 1000))
	u.exits(2, "planton-mirror token create ci --source plantonhq", "OWNER/*")
	u.exits(2, "planton-mirror token create ci --source plantonhq/x/v1", "OWNER/*")
}

func TestANameOfSeveralTokensRevokesNone(t *testing.T) {
	u, _ := newOperator(t, tk.Data(1, 1000))
	first, second := u.createToken("ci"), u.createToken("ci")
	u.exits(2, "planton-mirror token revoke ci", first.ID, second.ID)
	u.ok("planton-mirror token ls", first.ID, second.ID)
}
