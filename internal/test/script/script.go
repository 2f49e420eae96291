// Package script runs the files in a command's testdata/script, which read like a terminal.
//
// The syntax is that of [testscript]. A script starts in an empty home, with
// only the program under test on PATH. Its origins are empty stand-ins, and it
// fails if the program asks for any host but loopback. Its variables are:
//
//	$ADMIN           the admin token of every mirror
//	$DEAD            a URL that drops every connection
//	$WEB             a URL that serves the script's own folder
//	$GITHUB, $HOST   the stand-ins for GitHub and for upstream's download host
//	$REGISTRY        the stand-in for registry.opentofu.org
//	$OS, $ARCH       this machine
//	$ON, $PLATFORM   the same, as in an asset's name (linux_amd64) and in a flag (linux/amd64)
//	$ROOT            the repository
//
// The variable commands lists what a script can do beside testscript's own.
package script

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Run runs each script as a subtest. The package's TestMain must call [testscript.Main].
func Run(t *testing.T) {
	cmds := map[string]func(*testscript.TestScript, bool, []string){}
	for usage := range commands {
		name, _, _ := strings.Cut(usage, " ")
		cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			dispatch(ts, append([]string{name}, args...))
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: setUp, Cmds: cmds, RequireUniqueNames: true})
}

// commands are keyed by their usage, in which the words in lower case are the name.
var commands = map[string]func(*session, []string){
	"exits CODE PROGRAM [ARGUMENT...]": (*session).exits,
	"capture VARIABLE PATTERN":         (*session).capture,
	"envquoted VARIABLE STRING":        (*session).envQuoted,

	"serve [KEY=VALUE...]": (*session).serve,
	"outage":               (*session).outage,
	"block SUBJECT REASON": (*session).block,
	"get STATUS PATH":      (*session).get,
	"proxy STATUS":         (*session).proxy,

	"github asset NAME FILE":                    (*session).githubAsset,
	"github component TAG KIND FILE [PLATFORM]": (*session).githubComponent,
	"github plugin PLUGIN FILE [SERVER]":        (*session).githubPlugin,
	"github pulumi VERSION":                     (*session).githubPulumi,
	"github tofu VERSION":                       (*session).githubTofu,
	"github downloads NAME COUNT":               (*session).githubDownloads,

	"host file PATH FILE":            (*session).hostFile,
	"host component TAG KIND FILE":   (*session).hostComponent,
	"host module TAG KIND [FILE...]": (*session).hostModule,
	"host catalog TAG COMMENT":       (*session).hostCatalog,
	"host finish TAG ENGINE":         (*session).hostFinish,
	"host announce TAG":              (*session).hostAnnounce,
	"host fails STATUS":              (*session).hostFails,
	"host binaries COUNT":            (*session).hostBinaries,

	"registry provider ADDRESS VERSION [PLATFORM...]": (*session).registryProvider,
	"registry broken ADDRESS VERSION":                 (*session).registryBroken,
	"registry quirk ADDRESS [QUIRK]":                  (*session).registryQuirk,
	"registry fails STATUS":                           (*session).registryFails,
	"registry requests COUNT":                         (*session).registryRequests,
	"registry zips COUNT":                             (*session).registryZips,

	"program FILE GENERATION [MODULE@VERSION...]": (*session).program,
	"noise FILE SIZE [EDITION]":                   (*session).noise,
	"gzip FILE OUTPUT":                            (*session).gzip,
	"tar OUTPUT FILE...":                          (*session).tar,
	"sed OLD NEW FILE OUTPUT":                     (*session).sed,
	"flip FILE":                                   (*session).flip,
	"truncate FILE SIZE":                          (*session).truncate,
	"sha256 VARIABLE FILE":                        (*session).sha256,
	"ls PATTERN":                                  (*session).ls,
}

// dispatch runs the command whose name starts a line, if the line has the arguments that its usage asks for.
func dispatch(ts *testscript.TestScript, line []string) {
	for usage, run := range commands {
		name, required, optional := parseUsage(usage)
		if len(line) < len(name) || strings.Join(line[:len(name)], " ") != strings.Join(name, " ") {
			continue
		}
		args := line[len(name):]
		tooMany := len(args) > required+optional && !strings.Contains(usage, "...")
		if len(args) < required || tooMany {
			ts.Fatalf("usage: %s", usage)
		}
		run(&session{ts: ts, world: ts.Value(worldKey{}).(*world)}, args)
		return
	}
	ts.Fatalf("unknown command %q", strings.Join(line, " "))
}

func parseUsage(usage string) (name []string, required, optional int) {
	for word := range strings.FieldsSeq(usage) {
		switch {
		case word == strings.ToLower(word):
			name = append(name, word)
		case strings.HasPrefix(word, "["):
			optional++
		default:
			required++
		}
	}
	return name, required, optional
}

// session is a running script, and the servers around it.
type session struct {
	ts    *testscript.TestScript
	world *world
}

func (s *session) number(text string) int {
	n, err := strconv.Atoi(text)
	s.ts.Check(err)
	return n
}

// exits runs a program, which must end with a code.
func (s *session) exits(args []string) {
	want := s.number(args[0])
	got := 0
	err := s.ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		s.ts.Check(err)
	}
	if got != want {
		s.ts.Fatalf("the exit code: got %d, want %d", got, want)
	}
}

// capture sets a variable to a pattern's first group, in the last standard output.
func (s *session) capture(args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	s.ts.Check(err)
	match := pattern.FindStringSubmatch(s.ts.ReadFile("stdout"))
	if len(match) < 2 {
		s.ts.Fatalf("no group of %#q matches stdout", args[1])
	}
	s.ts.Setenv(args[0], match[1])
}

// envQuoted sets a variable to a Go string, which may hold what a script's line cannot.
func (s *session) envQuoted(args []string) {
	value, err := strconv.Unquote(args[1])
	s.ts.Check(err)
	s.ts.Setenv(args[0], value)
}
