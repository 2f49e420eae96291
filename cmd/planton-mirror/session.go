package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
)

// session is a command's connection to a running server.
type session struct {
	mirror *remote.Mirror
	status *cli.Status
	json   bool
	args   []string
	// connection has the flags that say how to reach the server, by key, but for the token.
	connection map[string]string
}

// command returns a line for a shell that reaches the same server. The words must need no quotes.
func (s session) command(words ...string) string {
	line := append([]string{"planton-mirror"}, words...)
	for _, key := range connectionKeys {
		value, given := s.connection[key]
		if key == "mirror" {
			value = s.mirror.URL() // which has no password
		}
		if given {
			line = append(line, "--"+key, shellenv.Quote(value))
		}
	}
	return strings.Join(line, " ")
}

// defaultMirror is where serve listens unless it is told otherwise.
const defaultMirror = "http://127.0.0.1:8080"

// connectionKeys are the settings of planton's that say how to reach a server.
var connectionKeys = []string{"mirror", "token-file", "ca-file", "client-cert", "client-key"}

// connected completes a command that reaches a running server.
func connected(cmd *cobra.Command, run func(context.Context, session) error) *cobra.Command {
	given := cli.SettingFlags(cmd.Flags(), withKeys(setting.Describe[clientconfig.Values](), connectionKeys))
	cmd.Flags().Lookup("mirror").Usage = "The server's URL. " +
		"The default is PLANTON_MIRROR, or else " + defaultMirror + "."
	cmd.Flags().Lookup("token-file").Usage = "A file that holds the token. The default is PLANTON_TOKEN_FILE."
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
		status := cli.NewStatus()
		mirror, err := connect(flags, status.Notice)
		if err != nil {
			return err
		}
		s := session{mirror: mirror, status: status, json: *asJSON, args: args, connection: given()}
		return run(cmd.Context(), s)
	}
	return cmd
}

func connect(flags map[string]string, notice func(string)) (*remote.Mirror, error) {
	s, err := clientconfig.Load(flags)
	if err != nil {
		return nil, err
	}
	access := s.Access()
	if len(access.URLs) == 0 {
		access.URLs = []string{defaultMirror}
	}
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: s.CAFile, Cert: s.ClientCert, Key: s.ClientKey})
	if err != nil {
		return nil, err
	}
	return remote.Connect(access, &httpget.Client{Transport: transport}, notice)
}

// withKeys returns those of the settings that have one of the keys.
func withKeys(all []setting.Setting, keys []string) (chosen []setting.Setting) {
	for _, s := range all {
		if slices.Contains(keys, s.Key) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}
