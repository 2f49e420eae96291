package origin

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// rename notes that GitHub answered for a repository with another. For a plugin
// that is harmless, and is followed as Pulumi follows it. For components it is
// not: under a new name upstream began its tags again, with other contents.
type rename struct {
	from source.Source
	seen bool
	to   string // empty if the redirect gave only an id
}

var (
	repositoryByName = regexp.MustCompile(`/([^/]+/[^/]+)/releases(/|$)`)
	repositoryByID   = regexp.MustCompile(`/repositories/\d+/releases(/|$)`)
)

// note is for [httpget.Request.Redirected].
func (r *rename) note(to *url.URL) {
	if repositoryByID.MatchString(to.Path) {
		r.seen = true
		return
	}
	m := repositoryByName.FindStringSubmatch(to.Path)
	if m != nil && !strings.EqualFold(m[1], r.from.Name) {
		r.seen = true
		r.to = m[1]
	}
}

// sharesTags reports whether the answer mixes releases of one of upstream's former names with later ones.
func (r rename) sharesTags() bool {
	g, _ := contract.GenerationOf(r.from.Name)
	return r.seen && !g.Renamed.IsZero()
}

// disowns reports whether a release may have been made under a later name.
func (r rename) disowns(rel release) bool {
	g, _ := contract.GenerationOf(r.from.Name)
	return r.sharesTags() && (rel.Published.IsZero() || rel.Published.After(g.Renamed))
}

// hidesNewest reports whether a source of components was renamed at a time that
// is not known, so that nothing says which of the listed releases are its own.
func (r rename) hidesNewest() bool {
	return r.seen && r.from.Domain != "" && !r.sharesTags()
}

func (r rename) explain(consequence string) error {
	successor := cmp.Or(r.to, "OWNER/REPO")
	if r.sharesTags() {
		successor = contract.CurrentSource
	}
	return finalError{fault.Absent("%s has been renamed, and %s: for the new name's releases pass --source %s",
		r.from.Name, consequence, successor)}
}
