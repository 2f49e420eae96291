package source_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func TestTheSettingsForRegistriesAreJoined(t *testing.T) {
	defined := []source.Registry{{Host: "Acme.invalid:443", TokenEnv: "TOKEN"}}
	all := tk.Must(source.NewRegistries("https://tofu.invalid", []string{"acme.invalid=http://near.invalid"}, defined))
	tk.Equal(t, "registries", len(all), 2)
	tk.Equal(t, "OpenTofu's URL", all[tofudist.TofuRegistry].URL, "https://tofu.invalid")
	tk.Equal(t, "the other's URL", all["acme.invalid"].URL, "http://near.invalid")
	tk.Equal(t, "its token-env", all["acme.invalid"].TokenEnv, "TOKEN")
}

func TestWhatIsNoRegistry(t *testing.T) {
	for text, words := range map[string]string{
		"https://acme.invalid": "needs a host",
		"*.invalid":            "needs a host",
		"acme.invalid=near":    "must start with https://",
		"acme.invalid=https://me:hunter2@near.invalid":        "hold no password",
		"registry.opentofu.org=https://Registry.Terraform.io": "cannot stand in for registry.opentofu.org",
	} {
		_, err := source.NewRegistries("", []string{text}, nil)
		tk.Is(t, err, fault.ErrInvalid, words)
		tk.Lacks(t, err.Error(), "hunter2")
	}
}

func TestAProviderComesFromItsRegistryUnlessItIsGivenOrigins(t *testing.T) {
	provider := tk.Must(source.NewSet().Choose("registry.opentofu.org/HashiCorp/aws", ""))
	tk.Equal(t, "its name", provider.Name, "registry.opentofu.org/hashicorp.aws")
	tk.Equal(t, "by default", provider.Uses(source.FromRegistry), true)
	provider.Origins = []string{source.Hosted}
	tk.Equal(t, "when hosted", provider.Uses(source.FromRegistry), false)
	tk.Equal(t, "a repository", source.Source{Name: "acme/tools.js"}.Uses(source.FromRegistry), false)
}
