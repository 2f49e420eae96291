package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// JobPath returns the route of one job.
func JobPath(id string) string { return wire.JobsPath + "/" + url.PathEscape(id) }

// outagePatience is how long a job is waited for while its mirror is away, as it is in a restart.
const outagePatience = 3 * time.Minute

// Follow calls seen with a job's status about once a second, and returns the last when the job is over.
// away hears of the first error of each outage.
func (m *Mirror) Follow(
	ctx context.Context, id string, seen func(wire.JobStatus), away func(error),
) (wire.JobStatus, error) {
	var awaySince time.Time
	for {
		next := time.Now().Add(time.Second)
		status, err := Peek[wire.JobStatus](ctx, m, JobPath(id)+"?wait=1s")
		switch {
		case err == nil && status.Over():
			return status, nil
		case err == nil:
			awaySince = time.Time{}
			seen(status)
		case ctx.Err() != nil:
			return status, ctx.Err()
		case !mayPass(err):
			return status, err
		case awaySince.IsZero():
			awaySince = time.Now()
			away(err)
		case time.Since(awaySince) > outagePatience:
			return status, err
		}
		if err := clock.Sleep(ctx, time.Until(next)); err != nil {
			return status, err
		}
	}
}

// mayPass takes a job that is unknown for one of which this replica has not heard, as an older one never does.
func mayPass(err error) bool {
	return errors.Is(err, artifact.ErrUnavailable) || errors.Is(err, artifact.ErrAbsent)
}

// Import sends a bundle, and returns the job that does the rest.
// A mirror from before jobs does all of it first, so its job is over, and has no id.
func (m *Mirror) Import(ctx context.Context, bundle io.Reader, size int64) (wire.JobStatus, error) {
	path := fmt.Sprintf("/v1/admin/import?detach=true&size=%d", size)
	answer, err := Send[json.RawMessage](ctx, m, http.MethodPost, path, bundle)
	if err != nil {
		return wire.JobStatus{}, err
	}
	var status wire.JobStatus
	err = json.Unmarshal(answer, &status)
	if err == nil && status.ID == "" {
		status.State = wire.JobSucceeded
		err = json.Unmarshal(answer, &status.Report)
	}
	if err != nil {
		return wire.JobStatus{}, fault.Unavailable("read the answer of %s: %w", m.URL(), err)
	}
	return status, nil
}
