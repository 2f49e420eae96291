package paste_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

func run(t *testing.T, command paste.Command, typed string, env ...string) string {
	shell := exec.Command(tk.Need(t, "sh"), "-c", command.String())
	shell.Env = append(env, "PATH=/usr/bin:/bin")
	shell.Stdin = strings.NewReader(typed + "\n")
	return string(tk.Must(shell.Output()))
}

func TestEachWordStaysAWord(t *testing.T) {
	words := []string{"a b", "$(echo no)", "it's", "*", "~", "", "a;b", "`echo no`", "#c", "a\nb"}
	shell := paste.Shell{Mirror: "http://mirror.test/'$(echo no)"}
	got := run(t, shell.Program(append([]string{"printf", "[%s]"}, words...)...), "")
	tk.Equal(t, "the arguments", got, "["+strings.Join(words, "][")+"]")
	tk.Equal(t, "the mirror", run(t, shell.Program("printenv", "PLANTON_MIRROR"), ""), shell.Mirror+"\n")
}

func TestATokenIsAskedForOnlyIfNoneIsSet(t *testing.T) {
	command := paste.Shell{Mirror: "http://mirror.test", Need: paste.Token}.Program("printenv", "PLANTON_TOKEN")
	tk.Equal(t, "with none", run(t, command, `ty\ped $x`), "ty\\ped $x\n")
	tk.Equal(t, "with one", run(t, command, "typed", "PLANTON_TOKEN=set"), "set\n")
}

func TestAnOpenMirrorsCommandsHaveNoToken(t *testing.T) {
	shell := paste.Shell{Mirror: "http://mirror.test"}
	tk.Equal(t, "the download", shell.Download("/a", "b").String(), "curl -fL -o b http://mirror.test/a")
	tk.Lacks(t, shell.Evaluate().String(), "TOKEN", "token")
	tk.Contains(t, shell.AsAdmin().Program("planton-mirror").String(), "Admin token")
}

func TestPowerShellHasItsOwnQuotes(t *testing.T) {
	shell := paste.Shell{Mirror: "http://mirror.test", On: platform.Platform{OS: "windows"}}
	tk.Equal(t, "the command", shell.Program("planton", "it's ’", "1.10").String(),
		`$env:PLANTON_MIRROR = 'http://mirror.test'; planton 'it''s ’’' '1.10'`)
}

func TestThePlatformIsTheBrowsers(t *testing.T) {
	for _, c := range []struct{ agent, hint, want string }{
		{"", "", "linux/amd64"},
		{"Mozilla/5.0 (X11; Linux aarch64; rv:130.0)", "", "linux/arm64"},
		{"Mozilla/5.0 (X11; Linux x86_64)", `"arm"`, "linux/arm64"},
		{"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)", "", "darwin/arm64"},
		{"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)", `"x86"`, "darwin/amd64"},
		{"Mozilla/5.0 (Windows NT 10.0; Win64; x64)", "", "windows/amd64"},
		{"Mozilla/5.0 (Linux; Android 14) Mobile", `"arm"`, "linux/amd64"},
	} {
		header := http.Header{"User-Agent": {c.agent}}
		header.Set(paste.ArchHint, c.hint)
		tk.Equal(t, c.agent+c.hint, paste.PlatformOf(header).String(), c.want)
	}
}

func TestAnAdminsCommandAsksAgain(t *testing.T) {
	command := paste.Shell{Mirror: "http://mirror.test"}.AsAdmin().Program("printenv", "PLANTON_TOKEN")
	tk.Equal(t, "with none", run(t, command, "typed"), "typed\n")
	tk.Equal(t, "with a reader's", run(t, command, "typed", "PLANTON_TOKEN=set"), "typed\n")
	tk.Equal(t, "after Enter", run(t, command, "", "PLANTON_TOKEN=set"), "set\n")
}
