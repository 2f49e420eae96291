package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// session is a command's connection to a running server.
type session struct {
	context.Context
	mirror *remote.Mirror
	status *cli.Status
	json   bool
	args   []string
}

// connected completes a command that reaches a running server.
func connected(cmd *cobra.Command, run func(session) error) *cobra.Command {
	given := cli.SettingFlags(cmd.Flags(), slices.DeleteFunc(setting.Describe[clientconfig.Values](), func(s setting.Setting) bool {
		return !slices.Contains([]string{"mirror", "ca-file", "client-cert", "client-key"}, s.Key)
	}))
	cmd.Flags().Lookup("mirror").Usage = "The server's URL. The default is PLANTON_MIRROR, or else http://127.0.0.1:8080."
	token := cmd.Flags().String("token", "", "The token. Other users can see a flag, so prefer PLANTON_TOKEN.")
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags := given()
		if *token != "" {
			flags["token"] = *token
		}
		s, err := clientconfig.Load(flags)
		if err != nil {
			return err
		}
		if len(s.Mirror) == 0 {
			s.Mirror = []string{"http://127.0.0.1:8080"}
		}
		transport, err := httpget.NewTransport(httpget.TLSFiles{CA: s.CAFile, Cert: s.ClientCert, Key: s.ClientKey})
		if err != nil {
			return err
		}
		status := cli.NewStatus()
		m, err := remote.Connect(s.Access(), &httpget.Client{Transport: transport}, status.Notice)
		if err != nil {
			return err
		}
		return run(session{cmd.Context(), m, status, *asJSON, args})
	}
	return cmd
}

// show prints a result as JSON or as a line of text.
func show[T any](s session, v T, text string) error {
	if s.json {
		return cli.PrintJSON(v)
	}
	_, err := fmt.Println(cli.Printable(text))
	return err
}

// report prints what a job did, and fails if it met problems.
func (s session) report(r wire.Report) error {
	for _, note := range r.Notes {
		s.status.Notice(note)
	}
	var lines []string
	for _, verb := range slices.Sorted(maps.Keys(r.Totals)) {
		line := fmt.Sprintf("%-9s %d", verb, r.Totals[verb].Count)
		if size := r.Totals[verb].Bytes; size > 0 {
			line += ", " + units.Bytes(size)
		}
		if verb == "marked" {
			line += " (a run after the grace period removes them)"
		}
		lines = append(lines, line)
	}
	if r.DryRun {
		lines = append(lines, "This was a dry run: nothing was changed.")
	}
	return errors.Join(show(s, r, cmp.Or(strings.Join(lines, "\n"), "There was nothing to do.")), r.Err())
}

// metered shows the progress of an upload.
type metered struct {
	io.Reader
	status      *cli.Status
	what        string
	done, total int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	m.status.Progress(m.what, m.done, m.total)
	return n, err
}
