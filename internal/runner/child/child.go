// Package child builds the environment of every process that planton starts, and passes interrupts on to it.
// Those run other people's code: providers, compilers, install scripts.
package child

import (
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofurc"
)

// OverridesVariable redirects Pulumi's plugin downloads. After 'planton env --with-token' it holds the mirror's token.
const OverridesVariable = "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"

// Env returns this process's environment without what a child must not inherit, and then the given pairs.
func Env(pairs ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), isWithheld), pairs...)
}

// credentials are planton's own, and those of the planton-mirror commands that a job may run beside it.
var credentials = []string{
	"PLANTON_TOKEN", "PLANTON_ID_TOKEN", "PLANTON_GITHUB_TOKEN", OverridesVariable,
	"PLANTON_MIRROR_ADMIN_TOKEN", "PLANTON_MIRROR_GITHUB_TOKEN", "PLANTON_MIRROR_PARENT_TOKEN",
	"PLANTON_MIRROR_KEY_PASSWORD",
}

// Withholds reports whether a variable is one that no child gets.
func Withholds(name, value string) bool { return isWithheld(name + "=" + value) }

func isWithheld(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	name = strings.ToUpper(name) // as on Windows
	// A URL of the mirror or of an origin may have a password in it.
	hasPassword := strings.HasPrefix(name, "PLANTON_") && strings.Contains(value, "://") && strings.Contains(value, "@")
	// An inherited input would replace the manifest, and an inherited operation would skip its rules.
	steers := name == contract.OperationVariable ||
		slices.ContainsFunc(contract.Channels, func(c contract.Channel) bool { return c.Text == name })
	leadsToToken := name == tofurc.Variable && tofurc.HoldsToken(value)
	isCredential := slices.Contains(credentials, strings.TrimSuffix(name, "_FILE")) // or the way to one
	return isCredential || hasPassword || leadsToToken || steers
}
