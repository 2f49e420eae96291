package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// capture returns what run writes to os.Stdout or os.Stderr.
func capture(t *testing.T, stream **os.File, run func()) string {
	file := tk.Must(os.Create(filepath.Join(t.TempDir(), "output")))
	defer file.Close()
	original := *stream
	*stream = file
	defer func() { *stream = original }()
	run()
	return string(tk.Must(os.ReadFile(file.Name())))
}

// run runs a program whose one command, "group do", ends with result.
func run(t *testing.T, result error, line string) (code int, stderr string) {
	do := &cobra.Command{Use: "do", RunE: func(*cobra.Command, []string) error { return result }}
	do.Flags().String("output", "", "")
	group := &cobra.Command{Use: "group"}
	group.AddCommand(do)
	root := cli.Root("program", "", "")
	root.AddCommand(group)
	cli.Once(root, "output")
	root.SetArgs(strings.Fields(line))
	stderr = capture(t, &os.Stderr, func() { code = cli.Main(root) })
	return code, stderr
}

func TestEachKindOfErrorHasItsExitCode(t *testing.T) {
	for want, result := range map[int]error{
		0:   nil,
		1:   errors.New("other"),
		2:   fault.ErrInvalid,
		65:  artifact.ErrCorrupt,
		66:  artifact.ErrAbsent,
		69:  fault.ErrOffline,
		77:  fault.ErrBlocked,
		130: context.Canceled,
	} {
		code, _ := run(t, result, "group do")
		tk.Equal(t, fmt.Sprint(result), code, want)
	}
}

func TestAnErrorCannotDriveTheTerminal(t *testing.T) {
	_, stderr := run(t, errors.New("a\x1b[2J\nb"), "group do")
	tk.Equal(t, "the message", stderr, "program: a [2J\nb\n")
}

func TestAWrongCommandLinePointsToTheHelp(t *testing.T) {
	for line, want := range map[string]string{
		"group od":                       "Run 'program group --help'",
		"group do --other":               "Run 'program group do --help'",
		"group do --output a --output b": "program: --output is given twice",
	} {
		code, stderr := run(t, nil, line)
		tk.Equal(t, line, code, 2)
		tk.Contains(t, stderr, want)
	}
}

func TestAFlagMayRepeatItsValue(t *testing.T) {
	code, _ := run(t, nil, "group do --output a --output a")
	tk.Equal(t, "the exit code", code, 0)
}

func TestATableHasOneLineForEachItem(t *testing.T) {
	for asJSON, want := range map[bool]string{false: "A    B\na <  x\n", true: `"a\n<"` + "\n"} {
		got := capture(t, &os.Stdout, func() {
			tk.OK(t, cli.Table(asJSON, "A\tB", []string{"a\n<"}, func(s string) []string { return []string{s, "x"} }))
		})
		tk.Equal(t, "the output", got, want)
	}
}

func TestALogGetsNoticesAndNoProgress(t *testing.T) {
	got := capture(t, &os.Stderr, func() {
		status := cli.NewStatus()
		status.Progress("file", 1, 2)
		status.Notice("a notice")
	})
	tk.Equal(t, "the output", got, "a notice\n")
}

func TestSettingFlagsGiveOnlyWhatWasPassed(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	given := cli.SettingFlags(flags, serverconfig.Settings())
	tk.OK(t, flags.Parse(strings.Fields("--offline --allow a/* --allow b/* --keep-last 3")))
	tk.Equal(t, "the settings", fmt.Sprint(given()), "map[allow:a/*,b/* keep-last:3 offline:true]")
	tk.Equal(t, "a flag for a secret", flags.Lookup("admin-token"), nil)
	tk.Equal(t, "a flag for entries", flags.Lookup("rules"), nil)
}

// warnings returns those of an environment that has only one variable of the product's.
func warnings(t *testing.T, name, value string, sources ...source.Source) string {
	for _, pair := range os.Environ() {
		if inherited, _, _ := strings.Cut(pair, "="); strings.HasPrefix(inherited, "PLANTON_") {
			t.Setenv(inherited, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv(name, value)
	return strings.Join(cli.UnknownVariables(sources, nil), "\n")
}

func TestAnUnknownVariableGetsTheNearestSetting(t *testing.T) {
	for name, nearest := range map[string]string{
		"PLANTON_TOKN":           "PLANTON_TOKEN",
		"PLANTON_MIRROR_TOKEN":   "PLANTON_TOKEN",
		"PLANTON_ADMIN_TOKEN":    "PLANTON_MIRROR_ADMIN_TOKEN",
		"PLANTON_CAFILE":         "PLANTON_CA_FILE",
		"PLANTON_MIRROR_CAFILE":  "PLANTON_MIRROR_CA_FILE",
		"PLANTON_MIRROR_DATADIR": "PLANTON_MIRROR_DATA_DIR",
		"PLANTON_MIRROR_URL":     "PLANTON_MIRROR",
	} {
		tk.Equal(t, name, warnings(t, name, "x"), name+" is not a setting, and is ignored; the nearest is "+nearest)
	}
}

func TestVariablesThatAreNoMistake(t *testing.T) {
	for name, value := range map[string]string{
		"PLANTON_TOKEN":               "x",
		"PLANTON_MIRROR_LISTEN":       "x",
		"PLANTON_UNSET":               "",
		"PLANTON_API_KEY":             "x",
		"PLANTON_CLOUD_ANY":           "x",
		"PLANTON_MIRROR_PORT":         "tcp://service.test:80",
		"PLANTON_MIRROR_SERVICE_HOST": "service.test",
		"PLANTON_ACME_TOKEN":          "x",
	} {
		tk.Equal(t, name, warnings(t, name, value, source.Source{TokenEnv: "PLANTON_ACME_TOKEN"}), "")
	}
}
