package pulumi

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"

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

func TestADestroyWithNoManifestPrintsNoValue(t *testing.T) {
	tk.Equal(t, "hidden", fmt.Sprint(destroyArgs([]string{"--diff"}, true)), "[--diff --suppress-outputs --diff=false]")
	tk.Equal(t, "shown", fmt.Sprint(destroyArgs([]string{"--diff", "--show-secrets"}, false)), "[--diff]")
	task := engine.Task{Operation: engine.Destroy, Options: engine.Options{Args: []string{"--json"}}}
	_, err := (&Engine{}).BeginFromState(t.Context(), task)
	tk.Is(t, err, fault.ErrInvalid, "--show-secrets")
}

func TestAHookThatLacksAValueNamesTheWaysOn(t *testing.T) {
	x := &execution{task: engine.Task{Missing: fault.Invalid("PW is not set")}}
	x.to.backend.URL = "s3://b"
	x.to.stack = workspace.Stack{Project: "site", Name: "dev.a"}
	tk.Is(t, x.hookNeedsValue("drain"), fault.ErrInvalid, "PW is not set", "drain",
		"planton destroy --stack organization/site/dev.a --force --backend-url s3://b")
}

func TestALockNamesItsHolder(t *testing.T) {
	lock := (&execution{}).lockIn([]byte("  s3://b/1.json: created by me@ci (pid 17) at 2020-01-02T03:22:16Z\n"))
	tk.Equal(t, "the holder", lock.Holder, "me@ci (pid 17)")
	tk.Equal(t, "the year", lock.Since.Year(), 2020)
}
