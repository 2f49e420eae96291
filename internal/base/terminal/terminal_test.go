package terminal_test

import (
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestALineHasNothingThatActsOnATerminal(t *testing.T) {
	tk.Equal(t, "the line", terminal.Line("a\nb\x1bc\u009bd\u202ee\u2028f\xff日"), "a b c d e f\ufffd日")
}

func TestAProgramsOutputBecomesPlainLines(t *testing.T) {
	for output, want := range map[string]string{
		"a\r\n\n\tb":                            "a||\tb",
		"10%\r20%\r\n":                          "10%|20%",
		"\x1b[1;31mred\x1b[0m\x1b[2J\n":         "red",
		"\x1b]0;a title\aa\x1b]8;;url\x1b\\b\n": "ab",
		"\x1b]0;unended\nkept\x1b":              " ]0;unended|kept ",
	} {
		tk.Equal(t, output, strings.Join(terminal.Lines(output), "|"), want)
	}
}

func TestCommandsForARunnerBecomeText(t *testing.T) {
	for text, want := range map[string]string{
		"::endgroup::":              ": :endgroup::",
		"a\n \t\u00a0::error::b":    "a\n \t\u00a0: :error::b",
		"\u200b:\u200b:add-mask::a": "\u200b: \u200b:add-mask::a",
		"a ###[endgroup] ##vso[b]":  "a ### [endgroup] ## vso[b]",
		"urn:pulumi:a::b # [c] ::1": "urn:pulumi:a::b # [c] ::1",
	} {
		tk.Equal(t, text, terminal.Inert(text), want)
	}
}

func TestTextIsMeasuredInColumns(t *testing.T) {
	tk.Equal(t, "padded", terminal.Pad("日本e\u0301", 7), "日本e\u0301  ")
	cuts := map[int]string{-1: "", 0: "", 1: "", 3: "日", 6: "日...", 7: "日本...", 8: "日本語版"}
	for width, want := range cuts {
		tk.Equal(t, "cut", terminal.Cut("日本語版", width), want)
	}
}

func TestProgressFitsTheWindowAndGivesWayToANotice(t *testing.T) {
	var out strings.Builder
	status := terminal.NewStatus(&out, func() (width, height int) { return 21, 5 })
	status.Progress("a\nb", 1, 2)
	status.Notice("::error::hello")
	tk.Equal(t, "the output", out.String(), "\r\x1b[Ka b [==========  ...\r\x1b[K: :error::hello\n")
}

func TestAFileIsNoWindow(t *testing.T) {
	file := tk.Must(os.Open(os.DevNull))
	defer file.Close()
	tk.Equal(t, "it has a size", terminal.Window(file) != nil, false)
}
