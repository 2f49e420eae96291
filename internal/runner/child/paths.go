package child

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// providerPaths are the variables that hold a path which a provider or a state backend reads.
var providerPaths = []string{
	"KUBECONFIG", "GOOGLE_APPLICATION_CREDENTIALS",
	"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_CA_BUNDLE", "AWS_WEB_IDENTITY_TOKEN_FILE",
	"AZURE_FEDERATED_TOKEN_FILE", "ARM_CLIENT_CERTIFICATE_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
}

// AnchoredPaths returns pairs that make the paths in providers' variables, and in the given ones, absolute.
// A tool runs in its workspace, where a relative path would mean something else.
func AnchoredPaths(more ...string) (pairs []string) {
	for _, name := range slices.Concat(providerPaths, more) {
		paths := filepath.SplitList(os.Getenv(name))
		for i, path := range paths {
			if machine.Exists(path) { // some may hold the credential itself
				paths[i] = Absolute(path)
			}
		}
		if len(paths) > 0 {
			pairs = append(pairs, name+"="+strings.Join(paths, string(os.PathListSeparator)))
		}
	}
	return pairs
}

// Absolute makes a path mean the current folder, wherever it is used. It leaves an empty one so.
func Absolute(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil || path == "" || filepath.IsAbs(path) {
		return path
	}
	return abs
}
