package cli

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	prefix       = "PLANTON_"
	serverPrefix = "PLANTON_MIRROR_"
)

// otherVariables are the product's own that stand for no key of a configuration file.
var otherVariables = []string{
	"PLANTON_MIRROR_CONFIG", "PLANTON_MIRROR_KEY_PASSWORD", "PLANTON_MIRROR_KEY_PASSWORD_FILE", "PLANTON_TRUST_KEY",
}

// foreignVariables belong to what runs beside the two programs.
var foreignVariables = []string{
	// Between a component and its kubeconfig.
	"PLANTON_IAC_OPERATION", "PLANTON_KUBE_CREDENTIAL_COMMAND", "PLANTON_KUBE_CREDENTIAL_PROVIDER",
	"PLANTON_EKS_CLUSTER_NAME", "PLANTON_EKS_REGION", "PLANTON_GKE_SERVICE_ACCOUNT_KEY",
	"PLANTON_AKS_ACCESS_TOKEN", "PLANTON_AKS_TENANT_ID", "PLANTON_AKS_CLIENT_ID", "PLANTON_AKS_CLIENT_SECRET",
	// Upstream's CLI and tools.
	"PLANTON_GIT_REPO", "PLANTON_API_KEY", "PLANTON_ORG_ID",
	"PLANTON_BACKEND_TYPE", "PLANTON_BACKEND_BUCKET", "PLANTON_BACKEND_REGION", "PLANTON_BACKEND_ENDPOINT",
	// The CI snippets in deploy.
	"PLANTON_URL", "PLANTON_SHA256",
}

// foreignPrefixes start the variables of upstream's hosted service, and of test suites.
var foreignPrefixes = []string{"PLANTON_CLOUD_", "PLANTON_TEST_", "PLANTON_E2E_"}

// serviceLink is the pattern of what Kubernetes sets, as NAME=VALUE, for each Service in a pod's namespace.
const serviceLink = `^\w+_(SERVICE_(HOST|PORT\w*)=|PORT=(tcp|udp|sctp)://|` +
	`PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)`

// meant has the likely guesses whose spelling is no guide.
var meant = map[string]string{"PLANTON_MIRROR_URL": "PLANTON_MIRROR", "PLANTON_MIRROR_PORT": "PLANTON_MIRROR_LISTEN"}

// UnknownVariables returns a warning for each PLANTON_* variable that nothing reads. Each program
// knows the other's, since one shell may run both. sources are the server's, which may name their own.
func UnknownVariables(sources []source.Source, flags map[string]string) []string {
	known := settingVariables()
	unknown := unknownNames(known)
	if len(unknown) == 0 {
		return nil
	}
	if s, err := clientconfig.Load(flags); err == nil { // a command that needs them reports the error
		sources = slices.Concat(sources, Readers(s.Sources, s.Registries))
	}
	var warnings []string
	for _, name := range unknown {
		if !slices.ContainsFunc(sources, func(s source.Source) bool { return s.ReadsVariable(name) }) {
			const format = "%s is not a setting, and is ignored; the nearest is %s"
			warnings = append(warnings, fmt.Sprintf(format, name, nearest(name, known)))
		}
	}
	return warnings
}

// Readers returns the sources, and for [UnknownVariables] one that reads each registry's token.
func Readers(sources []source.Source, registries []source.Registry) []source.Source {
	readers := slices.Clone(sources)
	for _, r := range registries {
		readers = append(readers, source.Source{TokenEnv: r.TokenEnv})
	}
	return readers
}

func settingVariables() []string {
	names := slices.Clone(otherVariables)
	for _, s := range setting.Describe[clientconfig.Values]() {
		names = append(names, clientconfig.EnvName(s.Key))
	}
	for _, s := range serverconfig.Settings() {
		names = append(names, serverconfig.EnvName(s.Key))
	}
	return names
}

func unknownNames(known []string) []string {
	var names []string
	for _, pair := range os.Environ() { //nolint:forbidigo // no child gets these
		name, value, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		if strings.HasPrefix(name, prefix) && value != "" && !slices.Contains(known, name) && !isForeign(name, value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isForeign(name, value string) bool {
	if slices.Contains(foreignVariables, name) {
		return true
	}
	if slices.ContainsFunc(foreignPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
		return true
	}
	return regexp.MustCompile(serviceLink).MatchString(name + "=" + value) // compiled here, to cost nothing at start-up
}

// nearest goes by the key first, so that the other program's prefix is a small mistake.
func nearest(name string, known []string) string {
	if setting, ok := meant[name]; ok {
		return setting
	}
	return slices.MinFunc(known, func(a, b string) int {
		return cmp.Or(
			cmp.Compare(spelling.Distance(keyOf(name), keyOf(a)), spelling.Distance(keyOf(name), keyOf(b))),
			cmp.Compare(spelling.Distance(name, a), spelling.Distance(name, b)),
		)
	})
}

func keyOf(name string) string {
	if key, ok := strings.CutPrefix(name, serverPrefix); ok {
		return key
	}
	return strings.TrimPrefix(name, prefix)
}
