package pulumi

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func parseResources(t *testing.T, text string) (all savedResources) {
	tk.OK(t, json.Unmarshal([]byte(text), &all))
	return all
}

func TestADestroyFromStateNeverGuessesItsCluster(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBECONFIG", tk.WriteFile(t, filepath.Join(dir, "ambient"), "current-context: staging"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	recorded := fmt.Sprintf(`{"kubeconfig": %q}`, tk.WriteFile(t, filepath.Join(dir, "old"), "current-context: prod"))
	const secret = `{"kubeconfig": {"ciphertext": "x"}}`
	for _, c := range []struct {
		inputs, named string
		kind          error
		words         string
	}{
		{`{}`, "", artifact.ErrRefused, "pass --kube-context staging"},
		{`{}`, "staging", nil, ""},
		{`{}`, "prod", artifact.ErrRefused, "use-context prod"},
		{recorded, "staging", artifact.ErrRefused, `which is "prod"`},
		{recorded, "prod", nil, ""},
		{`{"kubeconfig": "/no/such/file"}`, "staging", fault.ErrInvalid, "/no/such/file"},
		{`{"context": "prod"}`, "", nil, ""},
		{`{"context": "prod"}`, "staging", artifact.ErrRefused, "will use no other"},
		{secret, "", nil, ""},
		{secret, "staging", artifact.ErrRefused, "a kubeconfig of its own"},
	} {
		t.Run(c.named, func(t *testing.T) {
			provider := parseResources(t, `[{"inputs": `+c.inputs+`}]`)[0]
			err := checkCluster(provider, c.named, report.Reporter{})
			if c.kind == nil {
				tk.OK(t, err)
				return
			}
			tk.Is(t, err, c.kind, c.words)
		})
	}
}

func TestWhatAStateNeedsToBeDestroyed(t *testing.T) {
	all := parseResources(t, `[
		{"urn": "k", "type": "pulumi:providers:kubernetes", "inputs": {"version": "4.1.0"}},
		{"urn": "k2", "type": "pulumi:providers:kubernetes", "inputs": {"version": "4.1.0"}},
		{"urn": "r", "type": "pulumi:providers:random", "inputs": {"version": "3.0.0",
			"__internal": {"name": "terraform-provider", "version": "1.0.0", "pluginDownloadURL": "github://x"}}},
		{"urn": "u", "type": "pulumi:providers:unversioned"},
		{"urn": "ns", "provider": "k2::id", "resourceHooks": {"AfterCreate": ["a"]}}]`)
	const want = "[resource-kubernetes-v4.1.0 resource-terraform-provider-v1.0.0]"
	tk.Equal(t, "the plugins", fmt.Sprint(all.plugins()), want)
	tk.Equal(t, "the server", all.plugins()[1].Server, "github://x")
	tk.Equal(t, "providers in use", len(all.providersInUse("kubernetes")), 1)
	hook, _ := all.firstDeleteHook()
	tk.Equal(t, "a delete hook", hook, "")
}

func TestOnlyTheHooksAreTakenOutOfAState(t *testing.T) {
	const format = `{"deployment":{"resources":[{"n":12345678901234567890%s}],"z":{"b":1,"a":2}},"version":3}`
	export := fmt.Appendf(nil, format, `,"resourceHooks":{"BeforeDelete":["drain"]}`)
	tk.Equal(t, "the state", string(tk.Must(withoutHooks(export))), fmt.Sprintf(format, ""))
}
