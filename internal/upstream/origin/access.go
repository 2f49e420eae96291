package origin

import "github.com/planton-mirror/planton-mirror/internal/upstream/source"

// Access is the part of [Options] that can change while the origins are in use.
type Access struct {
	GitHubToken   string
	Registries    source.Registries
	RedirectHosts []string
}

// SetAccess applies to the requests that start from now on.
func (o *Origins) SetAccess(access Access) { o.access.Store(&access) }
