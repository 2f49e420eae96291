package wire

import (
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Selection picks assets of one source, for sync.
type Selection struct {
	Source     string   `json:"source" yaml:"source" doc:"OWNER/REPO, or a defined source's second word. Today's releases are planton. The default is project-planton."`
	Tags       []string `json:"tags,omitempty" yaml:"tags" doc:"Releases to warm."`
	Last       int      `json:"last,omitempty" yaml:"last" doc:"How many of the newest full releases to warm. The default is 1 when there are no tags."`
	Components []string `json:"components,omitempty" yaml:"components" doc:"Component patterns, such as kubernetes*. None means every asset."`
	Platforms  []string `json:"platforms,omitempty" yaml:"platforms" doc:"OS/ARCH. None means all."`
	NoPlugins  bool     `json:"noPlugins,omitempty" yaml:"no-plugins" doc:"Leave out the plugins that the components link."`
}

// Validate reports what is wrong with a selection.
func (s Selection) Validate() error {
	for _, text := range s.Platforms {
		if _, err := platform.Parse(text); err != nil {
			return err
		}
	}
	return nil
}

// NamesInFull reports whether the selection says exactly which binaries it means, and so needs no list.
func (s Selection) NamesInFull() bool {
	isPattern := func(kind string) bool { return strings.ContainsAny(kind, "*?[") }
	return len(s.Components) > 0 && len(s.Platforms) > 0 && !slices.ContainsFunc(s.Components, isPattern)
}

// Matches reports whether an asset passes the component and platform filters.
func (s Selection) Matches(asset string) bool {
	component, on, ok := componentname.ParseAsset(asset)
	if _, platform, err := pulumidist.ParseArchive(asset); err == nil {
		on = platform
	}
	if len(s.Components) > 0 && (!ok || !slices.ContainsFunc(s.Components, func(p string) bool { return glob.Matches([]string{spelling.Fold(p)}, component) })) {
		return false
	}
	return len(s.Platforms) == 0 || on == platform.Platform{} || slices.ContainsFunc(s.Platforms, func(text string) bool {
		platform, _ := platform.Parse(text)
		return platform == on
	})
}

// Job asks for upkeep. Each job reads the fields that concern it; those left out come from the configuration.
type Job struct {
	DryRun bool `json:"dryRun,omitempty"`
	// Settings override keep-last, keep-used, grace, drop-originals and compact-min-age for this run.
	Settings map[string]string `json:"settings,omitempty"`
	// Irreplaceable lets gc collect what was published or imported.
	Irreplaceable bool        `json:"irreplaceable,omitempty"`
	Fraction      float64     `json:"fraction,omitempty"`
	Repair        bool        `json:"repair,omitempty"`
	Select        []Selection `json:"select,omitempty"`
}

// Tally is a number of things and their bytes.
type Tally struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Report says what a job did, or with DryRun would do.
type Report struct {
	DryRun bool `json:"dryRun,omitempty"`
	// Totals are by verb, such as "checked", "marked" and "removed".
	Totals map[string]Tally `json:"totals"`
	// Problems are what the job could not do or mend.
	Problems []Error `json:"problems,omitempty"`
	// Notes are what the operator should know of a job that did all that it could.
	Notes []string `json:"notes,omitempty"`
	// Bundle is the id of an imported bundle.
	Bundle string `json:"bundle,omitempty"`
}

// Add counts one thing.
func (r *Report) Add(verb string, size int64) {
	if r.Totals == nil {
		r.Totals = map[string]Tally{}
	}
	r.Totals[verb] = Tally{r.Totals[verb].Count + 1, r.Totals[verb].Bytes + size}
}

// Note adds a note, unless it is there already or there are a thousand.
func (r *Report) Note(text string) {
	if len(r.Notes) < 1000 && !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// Fail notes a problem. Past the first thousand they are only counted.
func (r *Report) Fail(err error) {
	if r.Add("failed", 0); len(r.Problems) < 1000 {
		_, problem := NewError(err)
		r.Problems = append(r.Problems, problem)
	}
}

// Err returns the problems as one error, or nil.
func (r Report) Err() (err error) {
	for _, problem := range r.Problems {
		err = errors.Join(err, problem.Err())
	}
	return err
}

// NewToken is a token, shown this once.
type NewToken struct {
	ID    string `json:"id"`
	Token string `json:"token"`
}
