package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// usualEntries is how many the server gives unless it is told otherwise.
const usualEntries = 1000

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who fetched, changed or was refused what, newest first",
		Example: "planton-mirror audit --action block --since 30d\n" +
			"planton-mirror audit --action refused --subject plantonhq/planton/v0.6.30",
	}
	given := queryFlags(cmd.Flags(), map[string]string{
		"digest":  "Only this file, by the digest of its content or of its published bytes.",
		"subject": "Only this name, or this release or source with its names.",
		"actor":   "Only this caller.",
		"action":  "Only this action, such as fetch, refused, changed or block.",
		"since":   "How far back to look. The default is 7d.",
		"limit":   "The most entries. The default is 1000.",
	})
	return connected(cmd, func(ctx context.Context, s session) error {
		filters := given()
		entries, err := remote.Get[[]wire.Entry](ctx, s.mirror, "/v1/admin/audit?"+filters.Encode())
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			s.explainNoEntry(ctx, filters)
		}
		if !filters.Has("limit") && len(entries) == usualEntries {
			s.status.Notice("These are only the newest entries: narrow them with a filter, or raise --limit.")
		}
		return cli.Table(s.json, "TIME\tACTOR\tADDRESS\tACTION\tCOUNT\tSUBJECT\tDETAIL", entries, auditRow)
	})
}

func auditRow(e wire.Entry) []string {
	when := e.Time.Format(time.DateTime)
	return []string{when, e.Actor, e.Address, e.Action, strconv.Itoa(e.Count), e.Subject, e.Detail}
}

// explainNoEntry says that a search of the audit log found nothing, and which filter has a value that no entry has.
func (s session) explainNoEntry(ctx context.Context, filters url.Values) {
	since := cmp.Or(filters.Get("since"), "7d")
	s.status.Notice("No entry of the last " + since + " matches; --since looks further back.")
	const limit = 10_000
	query := url.Values{"since": {since}, "limit": {strconv.Itoa(limit)}}
	recent, _ := remote.Peek[[]wire.Entry](ctx, s.mirror, "/v1/admin/audit?"+query.Encode()) // they serve as hints
	seen := map[string][]string{}
	for _, e := range recent {
		seen["subject"] = append(seen["subject"], e.Subject)
		seen["actor"] = append(seen["actor"], e.Actor)
		seen["action"] = append(seen["action"], e.Action)
	}
	for _, flag := range slices.Sorted(maps.Keys(seen)) {
		value := filters.Get(flag)
		isAbout := func(e wire.Entry) bool { return flag == "subject" && e.IsAbout(value) }
		if value != "" && !slices.Contains(seen[flag], value) && !slices.ContainsFunc(recent, isAbout) {
			hint := spelling.Hint(value, seen[flag])
			s.status.Notice(fmt.Sprintf("No recent entry has the %s %q%s", flag, value, hint))
		}
	}
}
