package source

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// plainSource is a Source without its JSON methods.
type plainSource Source

// sourceJSON is a Source as it crosses to clients and in bundles. A program of
// format 1 drops a whole definition for one origin that it does not know. So
// origins holds what that program can read, and allOrigins the truth, if they differ.
type sourceJSON struct {
	plainSource
	AllOrigins []string `json:"allOrigins,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (s Source) MarshalJSON() ([]byte, error) {
	out := sourceJSON{plainSource: plainSource(s)}
	out.Origins = nil
	for _, origin := range s.Origins {
		out.Origins = append(out.Origins, s.inFormat1(origin))
		out.AllOrigins = append(out.AllOrigins, withoutQuery(origin))
	}
	if slices.Equal(out.Origins, out.AllOrigins) {
		out.AllOrigins = nil
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Source) UnmarshalJSON(data []byte) error {
	var in sourceJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*s = Source(in.plainSource)
	if in.AllOrigins != nil {
		s.Origins = in.AllOrigins
		return nil
	}
	// A built-in source from an older mirror or bundle must not hold this program to that day's layout.
	for i, origin := range s.Origins {
		if origin != Hosted && origin == s.inFormat1(Downloads) {
			s.Origins[i] = Downloads
		}
	}
	return nil
}

// inFormat1 returns the nearest that format 1 has to an origin. Where it has
// nothing, that is hosted: only the mirror can supply the asset.
func (s Source) inFormat1(origin string) string {
	if _, byKind := contract.TemplateEngine(origin); byKind || strings.Contains(origin, "?") {
		return Hosted
	}
	if origin != Downloads {
		return origin
	}
	g, _ := contract.GenerationOf(s.Name)
	if len(g.Hosts) == 0 {
		return Hosted
	}
	return g.Hosts[len(g.Hosts)-1] + "/releases/{tag}/modules/{engine}/{file}"
}

// withoutQuery keeps a query, which may hold a key, from clients.
// If the rest is no origin, only the mirror can supply the asset.
func withoutQuery(origin string) string {
	rest, _, hasQuery := strings.Cut(origin, "?")
	if hasQuery && checkOrigin(rest) != nil {
		return Hosted
	}
	return rest
}
