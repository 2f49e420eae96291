package backend

import (
	"net/url"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// plainParameters are those of a backend's URL that are known to hold no secret.
var plainParameters = []string{
	"endpoint", "region", "profile", "awssdk", "s3ForcePathStyle", "use_path_style", "disableSSL", "disable_https",
	"ssetype", "kmskeyid", "request_checksum_calculation", "response_checksum_validation", "hostname_immutable",
	"dualstack", "fips", "accelerate", "storage_account", "domain", "protocol", "cdn", "localemu",
	"no_tmp_dir", "metadata", "create_dir", "sslmode", "table",
}

// Shareable returns the URL for a command in a log, and names what it had to leave out as possibly secret.
// It is empty for a backend that only Pulumi's login can name.
func (b Backend) Shareable() (text string, lacking []string) {
	if b.From == fromEncryptedLogin && !b.IsSelfManaged() {
		return "", nil
	}
	text, query, _ := strings.Cut(b.URL, "?")
	if !strings.HasPrefix(text, "file://") && strings.Contains(text, "@") {
		text = httpget.Redact(text)
		lacking = append(lacking, "credentials")
	}
	separator := "?"
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(value)
		if err != nil || !slices.Contains(plainParameters, name) || strings.Contains(value, "@") {
			lacking = append(lacking, name)
			continue
		}
		text += separator + pair
		separator = "&"
	}
	return text, lacking
}
