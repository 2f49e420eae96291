package upkeep

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

// Three versions of one executable.
var (
	toolV1 = storetest.Tool("v1.0.0", 1)
	toolV2 = toolV1.Next("v2.0.0")
	toolV3 = toolV2.Next("v3.0.0")
)

// collector runs the jobs that need no origin.
type collector struct {
	*storetest.Replica
	t      *testing.T
	upkeep *Upkeep
}

// newCollector returns one for an empty store. Unless settings say otherwise, it keeps nothing and gives no grace.
func newCollector(t *testing.T, settings ...string) *collector {
	values := map[string]string{"keep-last": "0", "keep-used": "0s", "grace": "0s"}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		values[key] = value
	}
	config := setting.Defaults[serverconfig.Config]()
	tk.OK(t, setting.Apply(config, values))
	return collectorOn(t, storetest.New(t), config)
}

func collectorOn(t *testing.T, r *storetest.Replica, config *serverconfig.Config) *collector {
	jobs := &Upkeep{
		Config:   serverconfig.NewLive(config),
		Catalog:  r.Catalog,
		Blobs:    r.Blobs,
		Trees:    trees.New(r.Blobs),
		Derive:   derive.New(derive.Options{Blobs: r.Blobs, Group: r.Group}),
		Group:    r.Group,
		Activity: r.Activity,
		Clock:    r.Clock,
		Metrics:  metrics.New(),
		Log:      slog.New(slog.DiscardHandler),
	}
	return &collector{Replica: r, t: t, upkeep: jobs}
}

// withNoIndex returns a collector on a new replica of the same store.
func (c *collector) withNoIndex() *collector {
	return collectorOn(c.t, c.Another(), c.upkeep.Config.Now())
}

// try runs a job, and returns the error that stopped it, or else its problems.
func (c *collector) try(job string, request wire.Job) (wire.Report, error) {
	report, err := c.upkeep.Run(c.t.Context(), wire.JobStatus{Kind: job, Request: request, Actor: "test"}, nil)
	if err != nil {
		return report, err
	}
	return report, report.Err()
}

// runWith runs a job that must have no problem.
func (c *collector) runWith(job string, request wire.Job) wire.Report {
	c.t.Helper()
	report, err := c.try(job, request)
	tk.OK(c.t, err)
	return report
}

func (c *collector) run(job string) wire.Report {
	c.t.Helper()
	return c.runWith(job, wire.Job{})
}

// fails runs a job that must stop with, or report, an error of a kind.
func (c *collector) fails(job string, kind error, words ...string) {
	c.t.Helper()
	_, err := c.try(job, wire.Job{})
	tk.Is(c.t, err, kind, words...)
}

// objectOf returns the asset's object that is quickest to decode.
func (c *collector) objectOf(a storetest.Asset) blobs.Object {
	return tk.Must(c.Blobs.Objects(c.t.Context(), a.Digest()))[0]
}
