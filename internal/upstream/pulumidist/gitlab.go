package pulumidist

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// GitLabSource returns the defined source that has a plugin's gitlab:// server as an origin.
// There must be one, or the mirror would be an open proxy.
func GitLabSource(set source.Set, server string) (source.Source, error) {
	server = strings.TrimSuffix(server, "/")
	for _, s := range set {
		if slices.Contains(s.Origins, server) {
			return s, nil
		}
	}
	const format = "no source has the plugin server %s: define one with it as an origin"
	return source.Source{}, fault.Refused(format, httpget.Redact(server))
}
