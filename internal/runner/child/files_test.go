package child

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestNoSecretsFileIsNamedToAChild(t *testing.T) {
	const path = "/secrets/hunter2"
	for _, s := range setting.Describe[clientconfig.Values]() {
		if s.Holds != "" {
			t.Setenv(clientconfig.EnvName(s.Key), path)
		}
	}
	for _, s := range serverconfig.Settings() {
		if s.Holds != "" {
			t.Setenv(serverconfig.EnvName(s.Key), path)
		}
	}
	t.Setenv(bundle.PasswordVariable+"_FILE", path)
	tk.Lacks(t, strings.Join(Env(), "\n"), path)
}
