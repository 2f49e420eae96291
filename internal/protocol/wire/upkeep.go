package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Job asks for upkeep. Each job reads the fields that concern it; those left out come from the configuration.
type Job struct {
	DryRun bool `json:"dryRun,omitempty"`
	// Settings override keep-last, keep-used, grace, drop-originals, compact-min-age and max-zstd-size for this run.
	Settings map[string]string `json:"settings,omitempty"`
	// Irreplaceable lets gc collect what was published or imported.
	Irreplaceable bool        `json:"irreplaceable,omitempty"`
	Fraction      float64     `json:"fraction,omitempty"`
	Repair        bool        `json:"repair,omitempty"`
	Select        []Selection `json:"select,omitempty"`
	// Pins are what a lock names, for sync.
	Pins []Pinned `json:"pins,omitempty"`
	// Prepare is [Selection.Prepare] for every selection, and for the pins.
	Prepare bool `json:"prepare,omitempty"`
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
	// Items are, in a dry run, each thing that would be fetched or removed.
	Items []ReportItem `json:"items,omitempty"`
	// Bundle is the id of an imported bundle.
	Bundle string `json:"bundle,omitempty"`
}

// ReportItem is one thing that a job acts on.
type ReportItem struct {
	Verb string `json:"verb"`
	// Name is the archive's for one of its files, and zero for what has no record.
	Name   artifact.Name   `json:"name,omitzero"`
	Digest artifact.Digest `json:"digest,omitzero"`
	// Form is the encoding, such as original or zstd.
	Form string `json:"form,omitempty"`
	Size int64  `json:"size,omitempty"`
}

// maxListed bounds a report's notes, and its problems.
const maxListed = 1000

// Add counts one thing.
func (r *Report) Add(verb string, size int64) {
	if r.Totals == nil {
		r.Totals = map[string]Tally{}
	}
	tally := r.Totals[verb]
	tally.Count++
	tally.Bytes += size
	r.Totals[verb] = tally
}

// Note adds a note, unless it is there already or there are a thousand.
func (r *Report) Note(text string) {
	if len(r.Notes) < maxListed && !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// Fail notes a problem. Past the first thousand they are only counted.
func (r *Report) Fail(err error) {
	r.Add("failed", 0)
	if len(r.Problems) < maxListed {
		_, problem := NewError(err)
		r.Problems = append(r.Problems, problem)
	}
}

// Summary returns the counts on one line, such as "fetched 2; held 5".
func (r Report) Summary() string {
	var counts []string
	for _, verb := range slices.Sorted(maps.Keys(r.Totals)) {
		counts = append(counts, fmt.Sprintf("%s %d", verb, r.Totals[verb].Count))
	}
	return cmp.Or(strings.Join(counts, "; "), "nothing to do")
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

// Pinned is a name, and the digest that its content must have.
type Pinned struct {
	Name   artifact.Name   `json:"name"`
	Digest artifact.Digest `json:"digest"`
	// URL and Index are a download's.
	URL   download.Address `json:"url,omitzero"`
	Index download.Address `json:"index,omitzero"`
}
