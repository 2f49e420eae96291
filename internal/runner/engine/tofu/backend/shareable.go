package backend

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// Shareable returns the --backend-url below which Key names a remote state, with nothing secret.
// It reports false if there is none, or if the user's own settings may say where the state is.
func (b Backend) Shareable() (string, bool) {
	isPlainKey := filepath.IsLocal(b.Key) && path.Clean(b.Key) == b.Key
	if b.Bucket == "" || !isPlainKey || len(b.placing()) > 0 {
		return "", false
	}
	query := url.Values{}
	if b.Type == s3 && b.Region != "" {
		query.Set("region", b.Region)
	}
	if b.Type == s3 && b.Endpoint != "" {
		query.Set("endpoint", httpget.Redact(b.Endpoint))
	}
	for _, setting := range b.more {
		name, value, _ := strings.Cut(setting, "=")
		query.Set(strings.TrimSuffix(name, "_name"), value) // storage_account_name alone differs from its parameter
	}
	for scheme, backendType := range typesByScheme {
		if backendType == b.Type {
			readable := strings.NewReplacer("%3A", ":", "%2F", "/").Replace(query.Encode())
			return (&url.URL{Scheme: scheme, Host: b.Bucket, RawQuery: readable}).String(), true
		}
	}
	return "", false
}

// IsMadeByInit reports whether tofu writes an empty state as soon as it opens a backend that has none.
func (b Backend) IsMadeByInit() bool { return b.Type == gcs || b.Type == azure }
