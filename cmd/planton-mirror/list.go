package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// listed is a line of ls.
type listed struct {
	artifact.Record
	ModuleVersion string `json:"moduleVersion,omitempty"`
	// State is set by --changed, unless the server is too old to say.
	State wire.RecordState `json:"state,omitempty"`
}

// listing is all the pages of an answer to ls.
type listing struct {
	lines       []listed
	unread      []artifact.Name
	nearModules []string
	parent      wire.ParentState
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the names that the mirror knows",
		Example: "planton-mirror ls --tag v0.6.30\n" +
			"planton-mirror ls --module 'golang.org/x/net@<v0.50.0'\n" +
			"planton-mirror ls --module 'stdlib@>=1.26.0,<1.26.3'",
	}
	given := queryFlags(cmd.Flags(), map[string]string{
		"source": "Only this OWNER/REPO, or a defined source's second word.",
		"tag":    "Only this release.",
		"module": "Only components that link this Go module: PATH, PATH@VERSION or PATH@RANGE. stdlib is Go itself.",
	})
	changed := cmd.Flags().Bool("changed", false,
		"Only names whose origin now has other bytes: those served, those held aside, and how to choose.")
	return connected(cmd, func(ctx context.Context, s session) error {
		filters := given()
		if word := filters.Get("source"); word != "" {
			name, err := s.sourceName(ctx, word)
			if err != nil {
				return err
			}
			filters.Set("source", name)
		}
		found, err := s.list(ctx, filters, *changed)
		if err != nil {
			return err
		}
		if err := printListed(s, found.lines, filters.Has("module"), *changed); err != nil {
			return err
		}
		if *changed && !s.json {
			s.offerChoices(found.lines)
		}
		for _, name := range found.unread {
			s.status.Notice("Not searched, because the mirror no longer holds its content: " + name.String())
		}
		if len(found.lines) == 0 && len(filters) > 0 && !*changed {
			hint := s.releaseHint(ctx, filters, found.nearModules)
			s.status.Notice("The filter matches nothing that the mirror holds" + hint)
		}
		return s.checkParent(found.parent)
	})
}

// checkParent keeps a list that may lack the parent's changes from passing for a whole one.
func (s session) checkParent(state wire.ParentState) error {
	switch state {
	case wire.ParentTooOld:
		s.status.Notice("The parent is too old to say what it has approved, so that is not listed: upgrade it")
	case wire.ParentFailed:
		return fault.Unavailable("the mirror cannot learn what its parent has approved, so the list may be short: " +
			"see its log, and try again")
	}
	return nil
}

// sourceName returns the OWNER/REPO that a user means, who may have given only its second word.
func (s session) sourceName(ctx context.Context, given string) (string, error) {
	defined, err := remote.Get[wire.Sources](ctx, s.mirror, "/v1/sources")
	if err != nil {
		return "", err
	}
	src, err := defined.Sources.Choose(given, "")
	return src.Name, err
}

func (s session) list(ctx context.Context, filters url.Values, changed bool) (found listing, err error) {
	query := url.Values{"changed": {strconv.FormatBool(changed)}, "refused": {"true"}}
	maps.Copy(query, filters)
	plain := true
	if filters.Has("module") {
		module, err := sbom.ParseQuery(filters.Get("module"))
		if err != nil {
			return listing{}, err
		}
		plain = module.Plain()
	}
	for page, err := range s.mirror.Pages(ctx, query) {
		if err != nil {
			return listing{}, err
		}
		if !plain && page.Versions == nil {
			return listing{}, fault.Refused("the server knows only PATH and PATH@VERSION: upgrade it for the rest")
		}
		for i, r := range page.Records {
			line := listed{Record: r, ModuleVersion: page.Versions[r.Name]}
			if i < len(page.States) {
				line.State = page.States[i]
			}
			found.lines = append(found.lines, line)
		}
		found.unread = append(found.unread, page.Unread...)
		found.nearModules = append(found.nearModules, page.NearModules...)
		found.parent = cmp.Or(found.parent, page.Parent)
	}
	slices.SortStableFunc(found.lines, func(a, b listed) int { return tagorder.CompareNames(a.Name, b.Name) })
	return found, nil
}

func printListed(s session, lines []listed, byModule, changed bool) error {
	header := "NAME\tSIZE\tFIRST SEEN\tDIGEST\tVERIFIED"
	if byModule {
		header += "\tMODULE VERSION"
	}
	if changed {
		header += "\tSTATE\tPUBLISHED DIGEST"
	}
	return cli.Table(s.json, header, lines, func(l listed) []string {
		cells := []string{l.Name.String(), units.Bytes(l.Original.Size), l.FirstSeen.Format(time.DateTime),
			l.Content.Digest.String(), strconv.FormatBool(l.Verified)}
		if byModule {
			cells = append(cells, l.ModuleVersion)
		}
		if changed {
			cells = append(cells, cmp.Or(string(l.State), "-"), l.Original.Digest.String())
		}
		return cells
	})
}

// offerChoices gives the commands that settle each changed name. The lines of one name are together.
func (s session) offerChoices(lines []listed) {
	verbs := map[wire.RecordState]string{wire.Served: "keep the served bytes", wire.HeldAside: "accept the new bytes"}
	offered := map[string]bool{}
	var last artifact.Name
	for _, l := range lines {
		command := s.command("approve", l.Name.String(), l.Content.Digest.String())
		if verbs[l.State] == "" || offered[command] {
			continue
		}
		if l.Name != last {
			s.status.Notice(fmt.Sprintf("\n%s has other bytes at its origin.", l.Name))
		}
		offered[command] = true
		last = l.Name
		s.status.Notice(fmt.Sprintf("To %s, of %s:\n  %s", verbs[l.State], l.FirstSeen.Format(time.DateTime), command))
	}
}

// someNames returns the first page of the names that a query selects. They serve as hints, so a failure gives none.
func (s session) someNames(ctx context.Context, query url.Values) (names []artifact.Name) {
	page, _ := remote.Peek[wire.Records](ctx, s.mirror, "/v1/records?"+query.Encode())
	for _, r := range page.Records {
		names = append(names, r.Name)
	}
	return names
}

// releaseHint offers the modules, the tags or else the sources that are near to those of a filter that matched nothing.
func (s session) releaseHint(ctx context.Context, filters url.Values, nearModules []string) string {
	if len(nearModules) > 0 {
		distinct := slices.Compact(slices.Sorted(slices.Values(nearModules)))
		return "; the nearest modules: " + strings.Join(distinct, ", ")
	}
	if filters.Has("module") {
		return "; only components are searched, and not archives such as plugins"
	}
	var sources, tags []string
	if filters.Has("tag") {
		for _, name := range s.someNames(ctx, url.Values{"source": filters["source"]}) {
			tags = append(tags, name.Tag())
		}
	}
	if len(tags) > 0 || !filters.Has("source") {
		return spelling.Hint(filters.Get("tag"), tags)
	}
	for _, name := range s.someNames(ctx, nil) {
		sources = append(sources, name.Source())
	}
	return spelling.Hint(filters.Get("source"), sources)
}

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
