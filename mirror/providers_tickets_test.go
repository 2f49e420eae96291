package mirror

import (
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var reader = wire.Caller{Name: "ci", Scope: wire.Read}

// signedLink returns the path and query of a zip, as a token's holder is given them.
func (r *rig) signedLink(token string) (link, query string) {
	link = randomAt + r.archives("3.9.0", bearer(token)...)["linux_amd64"].URL
	return link, link[strings.Index(link, "?"):]
}

func TestATicketOpensOneZipAndNothingElse(t *testing.T) {
	r := start(t, nil, "require-token", "true")
	zip := r.registry.Publish("random", "3.9.0", onLinux)
	other := r.registry.Publish("random", "3.10.0", onLinux)
	link, query := r.signedLink(r.token(reader, time.Time{}).Token)
	r.serves(link, zip.Data)
	for _, path := range []string{
		randomAt + zip.Name.Asset(),
		randomAt + other.Name.Asset() + query,
		randomIndex + query,
		source.DownloadPath(zip.Name) + query,
		"/v1/whoami" + query,
	} {
		r.want(401, path)
	}
	tk.Contains(t, r.log.String(), zip.Name.Asset()+" status=200", "caller=token:ci")
	tk.Lacks(t, r.log.String(), strings.Split(query, ".")[1])
}

func TestATicketObeysWhatIsDecidedLater(t *testing.T) {
	r := start(t, nil, "require-token", "true")
	zip := r.registry.Publish("random", "3.9.0", onLinux)
	token := r.token(reader, time.Time{})
	link, _ := r.signedLink(token.Token)
	r.decide(wire.Event{Kind: wire.Block, Subject: zip.Name.String(), Reason: "a flaw"})
	r.says(403, link, "a flaw")
	r.decide(wire.Event{Kind: wire.Token, Subject: token.ID, Lifted: true})
	r.says(401, link, "revoked")
}

func TestATicketHoldsOnAnotherReplicaAndAfterARestart(t *testing.T) {
	settings := append(onS3(t), "require-token", "true")
	first := start(t, nil, settings...)
	second := start(t, nil, append(settings, "registry-url", first.registry.URL)...)
	zip := first.registry.Publish("random", "3.9.0", onLinux)
	link, _ := first.signedLink(adminToken)
	second.serves(link, zip.Data)
	first.restart()
	first.serves(link, zip.Data)
	first.restart("admin-token", "another admin secret")
	first.want(401, link)
}

func TestAPrivateRegistrysProvidersNeedACredential(t *testing.T) {
	private := fakehub.NewRegistry()
	t.Cleanup(private.Close)
	private.RequireToken("secret")
	t.Setenv("REGISTRY_TOKEN", "secret")
	r := start(t, nil, "registry-url", private.URL,
		"file", "registries: [{host: registry.opentofu.org, token-env: REGISTRY_TOKEN}]")
	zip := private.Publish("random", "3.9.0", onLinux)
	child := start(t, nil, "parent", r.front.URL, "parent-token", adminToken)
	child.says(401, randomIndex, "is private")
	child.says(401, randomAt+"3.9.0.json", "is private")
	for range 2 { // before it is held, and after
		r.says(401, randomIndex, "is private")
		r.want(401, randomAt+"3.9.0.json")
		link, _ := r.signedLink(adminToken)
		r.serves(link, zip.Data)
		r.want(401, randomAt+zip.Name.Asset())
	}
}
