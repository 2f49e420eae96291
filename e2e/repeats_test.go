//go:build unix

package e2e

import (
	"fmt"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestASecondInputIsRefusedInBothPrograms(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.set("PLANTON_MIRROR=http://" + tk.FreeAddress())
	for command, flags := range map[string][]string{
		"planton validate -f m.yaml": {
			"module-version", "source", "pulumi-version", "lock-file", "ca-file", "client-cert", "client-key", "id-token-file",
		},
		"planton pulumi up -f m.yaml": {"backend-url"},
		"planton-mirror config check": {"config", "store", "ca-file", "tls-cert", "tls-key", "tls-client-ca"},
		"planton-mirror publish file": {"source", "tag", "component", "platform", "ca-file", "client-cert", "client-key"},
		"planton-mirror export":       {"key"},
		"planton-mirror keygen":       {"output"},
		"planton-mirror inventory":    {"output"},
		"planton-mirror ls":           {"source", "tag", "module"},
		"planton-mirror audit":        {"digest", "subject", "actor", "action"},
	} {
		for _, flag := range flags {
			u.exits(2, fmt.Sprintf("%s --%s a --%[2]s b", command, flag), "--"+flag+" is given twice")
		}
	}
	u.write("empty.yaml", "")
	u.exits(2, "planton-mirror config check empty.yaml --config other.yaml", "pass one")
}

func TestASettingCanBeGivenAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("empty.yaml", "")
	const check = "planton-mirror config check "
	u.ok(check + "--log-level nonsense --log-level debug --listen :1 --listen :2 --data-dir a --data-dir b")
	u.ok(check + "--config empty.yaml --config empty.yaml empty.yaml")
}
