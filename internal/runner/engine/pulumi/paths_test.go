//go:build unix

package pulumi

import (
	"os"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAnchoredArguments(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"module/own.yaml", "module/both.yaml", "both.yaml"} {
		tk.WriteFile(t, file, "")
	}
	here := tk.Must(os.Getwd())
	for args, want := range map[string]string{
		"--save-plan p --diff":             "--save-plan HERE/p --diff",
		"--plan=p":                         "--plan=HERE/p",
		"--plan /p":                        "--plan /p",
		"--plan":                           "--plan",
		"--plan=":                          "--plan=",
		"--import-file i --profiling p":    "--import-file HERE/i --profiling HERE/p",
		"--policy-pack a,/b":               "--policy-pack HERE/a,/b",
		"--policy-pack-config=a,,b":        "--policy-pack-config=HERE/a,,HERE/b",
		"--event-log e":                    "--event-log HERE/e",
		"--event-log tcp://127.0.0.1:1":    "--event-log tcp://127.0.0.1:1",
		"--tracing file:./t":               "--tracing file:HERE/t",
		"--tracing file:///t":              "--tracing file:///t",
		"--tracing tcp://127.0.0.1:1":      "--tracing tcp://127.0.0.1:1",
		"-m --plan=p --target t":           "-m --plan=p --target t",
		"--config-file own.yaml":           "--config-file HERE/module/own.yaml",
		"--config-file both.yaml":          "--config-file HERE/both.yaml",
		"--save-plan own.yaml -- --plan p": "--save-plan HERE/own.yaml -- --plan p",
	} {
		got := anchor{moduleDir: "module"}.arguments(strings.Fields(args))
		tk.Equal(t, args, strings.ReplaceAll(strings.Join(got, " "), here, "HERE"), want)
	}
}

func TestAnchoredVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.WriteFile(t, "ca.pem", "")
	t.Setenv("AWS_CA_BUNDLE", "ca.pem")
	t.Setenv("PULUMI_OPTION_SAVE_PLAN", "p")
	here := tk.Must(os.Getwd())
	got := strings.Join(anchor{}.variables(), "\n")
	tk.Contains(t, got, "AWS_CA_BUNDLE="+here+"/ca.pem", "PULUMI_OPTION_SAVE_PLAN="+here+"/p")
}
