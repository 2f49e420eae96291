package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// queryFlags adds a flag for each parameter of a route. The function that it returns gives those that were passed.
func queryFlags(flags *pflag.FlagSet, usages map[string]string) func() url.Values {
	for name, usage := range usages {
		flags.String(name, "", usage)
	}
	return func() url.Values {
		query := url.Values{}
		for name := range usages {
			if flags.Changed(name) {
				query.Set(name, flags.Lookup(name).Value.String())
			}
		}
		return query
	}
}

func sbomCommand() *cobra.Command {
	return connected(&cobra.Command{Use: "sbom DIGEST|NAME", Short: "Print a binary's Go modules as CycloneDX", Args: cobra.ExactArgs(1),
		Example: "planton-mirror sbom plantonhq/planton/v0.6.30/pulumi-kubernetesjob_linux_amd64.gz"}, func(s session) error {
		r, err := s.find(s.args[0])
		if err != nil {
			return err
		}
		document, err := remote.Get[json.RawMessage](s, s.mirror, remote.ContentPath(r, "/sbom"))
		if err != nil {
			return err
		}
		info, err := remote.Get[gobin.Info](s, s.mirror, remote.ContentPath(r, "/modules"))
		if err != nil {
			return err
		}
		if info.Go == "" {
			s.status.Notice("The document lists no modules: only Go components are read, and not archives.")
		}
		return cli.PrintJSON(document)
	})
}

// find returns the record of a name, or for a digest one that has only that.
func (s session) find(subject string) (artifact.Record, error) {
	digest, err := artifact.ParseDigest(subject)
	if err == nil {
		return artifact.Record{Content: artifact.Blob{Digest: digest}}, nil
	}
	name, err := artifact.ParseName(subject)
	if err != nil {
		return artifact.Record{}, fault.Invalid("%w, or give a digest", err)
	}
	r, err := s.mirror.Resolve(s, name, false)
	if !errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, fault.ErrOffline) {
		return r, err
	}
	held := s.someNames(url.Values{"source": {name.Source()}, "tag": {name.Tag()}})
	if len(held) == 0 {
		held = s.someNames(nil)
	}
	var candidates []string
	for _, other := range held {
		candidates = append(candidates, other.String())
	}
	return r, fmt.Errorf("%w%s", err, spelling.Hint(subject, candidates))
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Show who fetched and who changed what, newest first", Example: "planton-mirror audit --action block --since 30d"}
	given := queryFlags(cmd.Flags(), map[string]string{"digest": "Only this content.", "subject": "Only this name.", "actor": "Only this caller.",
		"action": "Only this action, such as fetch, changed or block.", "since": "How far back to look. The default is 7d.", "limit": "The most entries. The default is 1000."})
	return connected(cmd, func(s session) error {
		entries, err := remote.Get[[]wire.Entry](s, s.mirror, "/v1/admin/audit?"+given().Encode())
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			s.explainNoEntry(given())
		}
		return cli.Table(s.json, "TIME\tACTOR\tADDRESS\tACTION\tCOUNT\tSUBJECT\tDETAIL", entries, func(e wire.Entry) []string {
			return []string{e.Time.Format(time.DateTime), e.Actor, e.Address, e.Action, strconv.Itoa(e.Count), e.Subject, e.Detail}
		})
	})
}

// explainNoEntry says that a search of the audit log found nothing, and which filter has a value that no entry has.
func (s session) explainNoEntry(filters url.Values) {
	since := cmp.Or(filters.Get("since"), "7d")
	s.status.Notice("No entry of the last " + since + " matches; --since looks further back.")
	const limit = 10_000
	query := url.Values{"since": {since}, "limit": {strconv.Itoa(limit)}}
	recent, _ := remote.Peek[[]wire.Entry](s, s.mirror, "/v1/admin/audit?"+query.Encode()) // they serve as hints
	seen := map[string][]string{}
	for _, e := range recent {
		seen["subject"] = append(seen["subject"], e.Subject)
		seen["actor"] = append(seen["actor"], e.Actor)
		seen["action"] = append(seen["action"], e.Action)
	}
	for _, flag := range slices.Sorted(maps.Keys(seen)) {
		value := filters.Get(flag)
		if value != "" && !slices.Contains(seen[flag], value) {
			s.status.Notice(fmt.Sprintf("No recent entry has the %s %q%s", flag, value, spelling.Hint(value, seen[flag])))
		}
	}
}
