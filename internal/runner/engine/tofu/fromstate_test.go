package tofu

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/credentials"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const awsBlock = `provider["registry.opentofu.org/hashicorp/aws"]`

// orphanOf has one resource for each instance's attributes.
func orphanOf(t *testing.T, provider string, attributes ...string) *orphan {
	var resources []string
	for _, each := range attributes {
		const format = `{"mode": "managed", "type": "t", "provider": %q, "instances": [{"attributes": %s}]}`
		resources = append(resources, fmt.Sprintf(format, provider, each))
	}
	o := &orphan{execution: &execution{engine: &Engine{}}}
	tk.OK(t, json.Unmarshal([]byte(`{"resources": [`+strings.Join(resources, ",")+`]}`), &o.state))
	return o
}

func TestTheRegionComesFromTheState(t *testing.T) {
	const role, queue = `{"arn": "arn:aws:iam::1:role/a"}`, `{"arn": "arn:aws:sqs:eu-west-1:1:a"}`
	o := orphanOf(t, awsBlock, role, queue, `{"region": "eu-west-1"}`, `{"region": ["odd"]}`)
	tk.OK(t, o.takeRegion())
	given := credentials.Input{Input: o.task.Input, APIVersion: o.task.Ref.APIVersion, Module: &tfmodule.Module{}}
	tk.Equal(t, "the variables", fmt.Sprint(tk.Must(credentials.For(t.Context(), given)).Env), "[AWS_REGION=eu-west-1]")

	o = orphanOf(t, awsBlock, queue, `{"region": "us-east-1"}`)
	tk.Is(t, o.takeRegion(), artifact.ErrRefused, "eu-west-1 and us-east-1", "--force")
	o.task.Force = true
	tk.OK(t, o.takeRegion())
	tk.Equal(t, "the input", string(o.task.Input), "")
}

func TestAProviderBlockThatOnlyTheModuleHasIsRefused(t *testing.T) {
	tk.OK(t, orphanOf(t, awsBlock, "{}").checkPlainProviders())
	for _, block := range []string{awsBlock + ".west", awsBlock + `.by["a"]`, "module.a." + awsBlock} {
		tk.Is(t, orphanOf(t, block, "{}").checkPlainProviders(), artifact.ErrRefused, block)
	}
}

func TestOneResourceThatIsFoundVouchesForItsProvider(t *testing.T) {
	state := orphanOf(t, awsBlock, "{}", "{}").state
	_, hasNone := state.providerWithNone(map[string]int{"t": 1})
	tk.Equal(t, "none is found", hasNone, false)
	source, _ := state.providerWithNone(map[string]int{"t": 2})
	tk.Equal(t, "the provider", source, "registry.opentofu.org/hashicorp/aws")
}

func TestAnEmptyModuleRequiresEachProvider(t *testing.T) {
	var needed []tofudist.Provider
	for _, address := range []string{"alekc/kubectl", "gavinbunney/kubectl", "hashicorp/azurerm"} {
		needed = append(needed, tk.Must(tofudist.ParseProvider(address, tofudist.TofuRegistry)))
	}
	module := tk.Must(emptyModule(needed, tofudist.TofuRegistry))
	tk.Equal(t, "providers", len(module.Declared.Providers), len(needed))
	tk.Contains(t, string(module.Files["main.tf"].Data), "features {")
}
