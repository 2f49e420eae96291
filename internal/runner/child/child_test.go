package child

import (
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestNoSecretSettingReachesAChild(t *testing.T) {
	const secret = "hunter2"
	for _, s := range setting.Describe[clientconfig.Values]() {
		if s.Secret {
			t.Setenv(clientconfig.EnvName(s.Key), secret)
		}
	}
	for _, s := range serverconfig.Settings() {
		if s.Secret {
			t.Setenv(serverconfig.EnvName(s.Key), secret)
		}
	}
	t.Setenv(bundle.PasswordVariable, secret)
	t.Setenv("PLANTON_MIRROR", "https://ci:"+secret+"@mirror.example")
	t.Setenv(OverridesVariable, "^.*$=https://token:"+secret+"@mirror.example")
	t.Setenv("IAC_INPUT_YAML", secret)
	t.Setenv("TF_CLI_CONFIG_FILE", "/"+secret+".mirror-token.tfrc")
	leaked := slices.DeleteFunc(Env(), func(pair string) bool { return !strings.Contains(pair, secret) })
	tk.Equal(t, "leaked", strings.Join(leaked, " "), "")
}

func TestAChildGetsTheRestAndTheCallersOwnLast(t *testing.T) {
	t.Setenv("AWS_PROFILE", "prod")
	env := Env("AWS_PROFILE=dev")
	tk.Equal(t, "inherited", slices.Contains(env, "AWS_PROFILE=prod"), true)
	tk.Equal(t, "the last", env[len(env)-1], "AWS_PROFILE=dev")
}
