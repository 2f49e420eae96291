package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// area is one part of the mirror's health, as one visitor is told of it.
type area struct {
	Area    health.Area
	Heading string
	// Well is said when there are no problems.
	Well     string
	Problems []problem
	// Running are the jobs that are not over.
	Running []wire.JobStatus
}

type problem struct {
	Summary string
	Since   time.Time
	// The rest is for admins only.
	Detail, Next string
	Command      *paste.Command
}

func (s *Site) areas(ctx context.Context, v Visit) []area {
	report := s.opts.Health.Report(ctx)
	areas := []area{
		{Area: health.InStore, Heading: "Store", Well: "It answers."},
		{Area: health.InOrigins, Heading: "Origins", Well: s.originsWhenWell(report)},
		{Area: health.InJobs, Heading: "Jobs", Well: jobsWhenWell(report.Jobs), Running: running(v, report)},
		{Area: health.InContent, Heading: "Damage", Well: "None is known."},
	}
	for i, a := range areas {
		for _, p := range report.In(a.Area) {
			areas[i].Problems = append(areas[i].Problems, s.problemOf(v, p))
		}
	}
	return areas
}

func (s *Site) problemOf(v Visit, p health.Problem) problem {
	shown := problem{Summary: p.Summary, Since: p.Since}
	if !v.isAdmin() {
		return shown
	}
	shown.Detail = p.Detail
	shown.Next = p.Next
	if p.Command != "" {
		command := s.shell(v).AsAdmin().Program(strings.Fields(p.Command)...)
		shown.Command = &command
	}
	return shown
}

func (s *Site) originsWhenWell(report health.Report) string {
	switch {
	case s.opts.Offline:
		return "The mirror is offline, and asks none."
	case len(report.Origins) == 0:
		return "None has been asked yet."
	}
	var last time.Time
	for _, origin := range report.Origins {
		if origin.Answered.After(last) {
			last = origin.Answered
		}
	}
	if last.IsZero() {
		return "None is failing."
	}
	return "None is failing. The last answer came " + ago(last) + "."
}

func running(v Visit, report health.Report) []wire.JobStatus {
	jobs := slices.DeleteFunc(slices.Clone(report.Jobs), wire.JobStatus.Over)
	if !v.isAdmin() {
		for i := range jobs {
			jobs[i].Progress.Step = "" // it may name a private source
		}
	}
	return jobs
}

func jobsWhenWell(latest []wire.JobStatus) string {
	i := slices.IndexFunc(latest, func(job wire.JobStatus) bool { return job.State == wire.JobSucceeded })
	if i < 0 {
		return "None needs attention."
	}
	return "None needs attention. The last " + latest[i].Kind + " ended " + ago(latest[i].Updated) + "."
}
