package jobs

import (
	"context"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	prefix = "jobs/"
	format = 1

	noteSuffix = ".json"
	// A report's items can take megabytes, so they lie apart, and are read only by whoever follows the job.
	itemsSuffix  = ".items"
	cancelSuffix = ".cancel"
)

var wellFormedID = regexp.MustCompile(`^[a-z]+-\d{8}-\d{6}-[a-z0-9]+$`)

// note is what the store has of a job.
type note struct {
	Format int            `json:"format"`
	Status wire.JobStatus `json:"status"`
	Upload bool           `json:"upload,omitempty"`
	// Crashes counts the replicas that fell silent while they had the job.
	Crashes  int  `json:"crashes,omitempty"`
	HasItems bool `json:"hasItems,omitempty"`
}

// notes reads and writes the keys below prefix.
type notes struct{ store store.Store }

func (n notes) write(ctx context.Context, of note) error {
	if items := of.Status.Report.Items; len(items) > 0 {
		if err := store.PutJSON(ctx, n.store, prefix+of.Status.ID+itemsSuffix, items); err != nil {
			return err
		}
	}
	return store.PutJSON(ctx, n.store, prefix+of.Status.ID+noteSuffix, of.withoutItems())
}

func (n note) withoutItems() note {
	n.HasItems = n.HasItems || len(n.Status.Report.Items) > 0
	n.Status.Report.Items = nil
	return n
}

func (n notes) read(ctx context.Context, id string) (note, error) {
	unknown := fault.Absent("there is no job %.80q: 'planton-mirror jobs' lists them", id)
	if !wellFormedID.MatchString(id) {
		return note{}, unknown
	}
	found, err := store.GetJSON[note](ctx, n.store, prefix+id+noteSuffix)
	switch {
	case errors.Is(err, artifact.ErrAbsent):
		return note{}, unknown
	case err != nil:
		return note{}, err
	case found.Format > format:
		return note{}, fault.Refused("the job %s is a newer replica's: upgrade planton-mirror", id)
	case found.Status.ID != id:
		return note{}, fault.Corrupt("the note of the job %s is damaged", id)
	}
	return found, nil
}

func (n notes) items(ctx context.Context, id string) ([]wire.ReportItem, error) {
	return store.GetJSON[[]wire.ReportItem](ctx, n.store, prefix+id+itemsSuffix)
}

// list returns the keys that each job has, by its id.
func (n notes) list(ctx context.Context) (map[string][]string, error) {
	all, err := store.Keys(ctx, n.store, prefix, "")
	if err != nil {
		return nil, err
	}
	keys := map[string][]string{}
	for _, key := range all {
		id, _, _ := strings.Cut(path.Base(key), ".")
		if wellFormedID.MatchString(id) {
			keys[id] = append(keys[id], key)
		}
	}
	return keys, nil
}

func (n notes) askToCancel(ctx context.Context, id string) error {
	return store.PutJSON(ctx, n.store, prefix+id+cancelSuffix, struct{}{})
}

// askedToCancel takes an outage for a no: the question is asked again in a moment.
func (n notes) askedToCancel(ctx context.Context, id string) bool {
	_, err := n.store.Stat(ctx, prefix+id+cancelSuffix)
	return err == nil
}

// turnKey names the replica that last wanted to begin something.
const turnKey = prefix + "turn"

func (n notes) askForTurn(ctx context.Context, replica string) error {
	return store.PutJSON(ctx, n.store, turnKey, replica)
}

// hasTurn takes a note that cannot be read for a yes.
func (n notes) hasTurn(ctx context.Context, replica string) bool {
	last, err := store.GetJSON[string](ctx, n.store, turnKey)
	return err != nil || last == replica
}
