package main

import (
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/remote"
	"github.com/planton-mirror/planton-mirror/internal/units"
	"github.com/planton-mirror/planton-mirror/internal/wire"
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

func listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the names that the mirror knows", Example: "planton-mirror ls --tag v0.6.30\nplanton-mirror ls --module golang.org/x/net@v0.47.0"}
	given := queryFlags(cmd.Flags(), map[string]string{"source": "Only this OWNER/REPO.", "tag": "Only this release.", "module": "Only binaries that link this Go module: PATH or PATH@VERSION."})
	changed := cmd.Flags().Bool("changed", false, "Only names whose origin now has other bytes, with every candidate.")
	return connected(cmd, func(s session) error {
		query := given()
		query.Set("changed", strconv.FormatBool(*changed))
		query.Set("refused", "true")
		var records []artifact.Record
		for r, err := range s.mirror.List(s, query) {
			if err != nil {
				return err
			}
			records = append(records, r)
		}
		return cli.Table(s.json, "NAME\tSIZE\tFIRST SEEN\tDIGEST\tVERIFIED", records, func(r artifact.Record) []string {
			return []string{r.Name.String(), units.Bytes(r.Original.Size), r.FirstSeen.Format(time.DateTime), r.Content.Digest.String(),
				strconv.FormatBool(r.Verified)}
		})
	})
}

func sbomCommand() *cobra.Command {
	return connected(&cobra.Command{Use: "sbom DIGEST|NAME", Short: "Print a binary's Go modules as CycloneDX", Args: cobra.ExactArgs(1),
		Example: "planton-mirror sbom plantonhq/planton/v0.6.30/pulumi-kubernetesjob_linux_amd64.gz"}, func(s session) (err error) {
		var r artifact.Record
		if r.Content.Digest, err = artifact.ParseDigest(s.args[0]); err != nil {
			name, err := artifact.ParseName(s.args[0])
			if err != nil {
				return fault.Invalid("%w, or give a digest", err)
			}
			if r, err = s.mirror.Resolve(s, name, false); err != nil {
				return err
			}
		}
		document, err := remote.Get[json.RawMessage](s, s.mirror, remote.ContentPath(r, "/sbom"))
		if err != nil {
			return err
		}
		return cli.PrintJSON(document)
	})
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
		return cli.Table(s.json, "TIME\tACTOR\tADDRESS\tACTION\tCOUNT\tSUBJECT\tDETAIL", entries, func(e wire.Entry) []string {
			return []string{e.Time.Format(time.DateTime), e.Actor, e.Address, e.Action, strconv.Itoa(e.Count), e.Subject, e.Detail}
		})
	})
}
