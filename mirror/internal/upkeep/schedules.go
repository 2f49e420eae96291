package upkeep

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// Schedules returns the jobs that the configuration has the mirror run on its own account.
func (u *Upkeep) Schedules() []jobs.Schedule {
	config := u.Config.Now()
	all := []jobs.Schedule{
		{Kind: "compact", Interval: config.CompactInterval.Value()},
		{Kind: "gc", Interval: config.GCInterval.Value()},
		{Kind: "verify", Interval: config.VerifyInterval.Value(), Request: wire.Job{Fraction: 0.1, Repair: true}},
		{Kind: "trim", Interval: config.TrimInterval.Value()},
	}
	if len(config.Sync) > 0 && !config.Offline {
		all = append(all, jobs.Schedule{
			Kind:     "sync",
			Interval: config.SyncInterval.Value(),
			Request:  wire.Job{Select: config.Sync},
			AtOnce:   true, // a new mirror, or a new list, should not stay cold for an interval
		})
	}
	for i := range all {
		all[i].Actor = policy.Operator.Name
	}
	return slices.DeleteFunc(all, func(s jobs.Schedule) bool { return s.Interval <= 0 })
}
