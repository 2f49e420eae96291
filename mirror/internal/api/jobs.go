package api

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// longestPoll is well below the minute after which proxies give up on an answer.
const longestPoll = 20 * time.Second

// forever is how long a caller waits who is to get the report.
const forever = time.Duration(math.MaxInt64)

func (a *API) jobRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []route{
		{get, wire.JobsPath, wire.Admin, a.listJobs},
		{post, wire.JobsPath, wire.Admin, a.startJob},
		{get, wire.JobsPath + "/:id", wire.Admin, a.jobStatus},
		{post, wire.JobsPath + "/:id/cancel", wire.Admin, a.cancelJob},
		{post, "/v1/admin/import", wire.Admin, a.importBundle},
	}
	for _, kind := range []string{"sync", "compact", "gc", "verify"} {
		routes = append(routes, route{post, "/v1/admin/" + kind, wire.Admin, a.runJob(kind)})
	}
	return routes
}

func (a *API) listJobs(r *request) error {
	all, err := a.Jobs.List(r.Context())
	if all == nil {
		all = []wire.JobStatus{}
	}
	return answer(r, all, err)
}

func (a *API) startJob(r *request) error {
	order, err := decode[wire.JobOrder](r)
	if err != nil {
		return err
	}
	status, err := a.start(r, order)
	if err != nil {
		return err
	}
	return reply(r, http.StatusAccepted, status)
}

func (a *API) start(r *request, order wire.JobOrder) (wire.JobStatus, error) {
	request, err := a.Upkeep.Complete(order)
	if err != nil {
		return wire.JobStatus{}, err
	}
	return a.Jobs.Start(r.Context(), jobs.Order{Kind: order.Kind, Request: request, Actor: r.caller.Name})
}

func (a *API) jobStatus(r *request) error {
	wait, err := r.duration("wait", 0)
	if err != nil {
		return err
	}
	status, err := a.Jobs.Await(r.Context(), r.param("id"), min(wait, longestPoll))
	return answer(r, status, err)
}

func (a *API) cancelJob(r *request) error {
	status, err := a.Jobs.Cancel(r.Context(), r.param("id"))
	if err != nil {
		return err
	}
	a.Activity.Add(wire.Entry{Actor: r.caller.Name, Address: r.address, Action: "cancel", Subject: status.ID})
	return reply(r, http.StatusAccepted, status)
}

// runJob starts a job, and answers with its report. The job goes on if the caller does not stay for that.
func (a *API) runJob(kind string) func(*request) error {
	return func(r *request) error {
		request, err := decode[wire.Job](r)
		if err != nil {
			return err
		}
		status, err := a.start(r, wire.JobOrder{Kind: kind, Request: request})
		if err != nil {
			return err
		}
		return a.replyReport(r, status.ID)
	}
}

func (a *API) replyReport(r *request, id string) error {
	status, err := a.Jobs.Await(r.Context(), id, forever)
	if err != nil {
		return err
	}
	if !status.Over() {
		return fault.Unavailable("the job goes on without this connection: 'planton-mirror jobs follow %s'", id)
	}
	return answer(r, status.Report, status.Stopped())
}

// importBundle needs its caller only until the bundle has been read. With detach, it answers then.
func (a *API) importBundle(r *request) error {
	size, _ := strconv.ParseInt(r.query("size"), 10, 64) // without it, nothing is read ahead
	reading := make(chan struct{})
	doneReading := sync.OnceFunc(func() { close(reading) })
	var wasReceived atomic.Bool
	perform := func(ctx context.Context, job wire.JobStatus, progress *work.Progress) (wire.Report, error) {
		defer doneReading()
		return a.Upkeep.Import(ctx, upkeep.Delivery{
			Body:     upload{r},
			Size:     size,
			Keys:     a.Auth.TrustedKeys(),
			Actor:    job.Actor,
			Progress: progress,
			Received: func() {
				wasReceived.Store(true)
				doneReading()
			},
		})
	}
	status, err := a.Jobs.Start(r.Context(), jobs.Order{Kind: "import", Actor: r.caller.Name, Upload: perform})
	if err != nil {
		return err
	}
	<-reading // a request's body may not be read once its handler has returned
	if r.flag("detach") && wasReceived.Load() {
		return reply(r, http.StatusAccepted, status)
	}
	return a.replyReport(r, status.ID)
}
