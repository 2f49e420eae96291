// Package paste writes commands that work as they are in a new shell. None holds a token:
// one that needs it takes PLANTON_TOKEN, and asks for it if that is not set.
// An admin's always asks, since the token that is set may only read.
package paste

import (
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
)

// Need is the token that a command takes. Its value is the prompt.
type Need string

// The needs.
const (
	NoToken    Need = ""
	Token      Need = "Token"
	AdminToken Need = "Admin token"
)

// Command is one statement, so that a shell has read all of it before it asks for the token.
type Command struct {
	// Setup names the mirror and gets the token. Run follows it directly.
	Setup, Run string
}

// String returns the whole command.
func (c Command) String() string { return c.Setup + c.Run }

// Shell writes commands for one mirror: for PowerShell on Windows, and else for any POSIX shell.
type Shell struct {
	Mirror string
	On     platform.Platform
	Need   Need
}

// AsAdmin returns a Shell for an operator's commands.
func (s Shell) AsAdmin() Shell {
	s.Need = AdminToken
	return s
}

func (s Shell) isPowerShell() bool { return s.On.OS == "windows" }

// Name is what the commands are written for.
func (s Shell) Name() string {
	if s.isPowerShell() {
		return "PowerShell"
	}
	return "sh, bash or zsh"
}

// Program returns a run of planton or planton-mirror.
func (s Shell) Program(words ...string) Command {
	return Command{Setup: s.join(s.export("PLANTON_MIRROR", s.Mirror), s.askForToken()), Run: s.line(words)}
}

// Evaluate returns a run of "planton env" whose variables the shell then takes.
func (s Shell) Evaluate() Command {
	words := []string{"planton", "env"}
	if s.Need != NoToken {
		words = append(words, "--with-token")
	}
	command := s.Program(words...)
	if s.isPowerShell() {
		command.Run += " --shell powershell | Invoke-Expression"
	} else {
		command.Run = `eval "$(` + command.Run + `)"`
	}
	return command
}

// Download returns a command that saves what is at a path of the mirror.
func (s Shell) Download(path, file string) Command {
	curl, token := "curl", "$PLANTON_TOKEN"
	if s.isPowerShell() {
		curl, token = "curl.exe", "$env:PLANTON_TOKEN" // curl alone is another command there
	}
	run := curl + " -fL "
	if s.Need != NoToken {
		run += `-H "Authorization: Bearer ` + token + `" `
	}
	if file != "" {
		run += s.line([]string{"-o", file}) + " "
	}
	return Command{Setup: s.join(s.askForToken()), Run: run + s.quote(s.Mirror+path)}
}

// Export returns a command that sets variables.
func (s Shell) Export(variables []shellenv.Variable) Command {
	var lines []string
	for _, v := range variables {
		lines = append(lines, s.export(v.Name, v.Value))
	}
	return Command{Run: strings.Join(lines, "\n")}
}

func (s Shell) export(name, value string) string {
	if s.isPowerShell() {
		return "$env:" + name + " = " + quoteForPowerShell(value)
	}
	return "export " + name + "=" + s.quote(value)
}

// keepHint is added to an admin's prompt if a token is set.
const keepHint = ", or Enter to keep the last"

func (s Shell) askForToken() string {
	if s.Need == NoToken {
		return ""
	}
	if s.isPowerShell() {
		return s.askInPowerShell()
	}
	// An assignment fails with its substitution, which export would hide. So Ctrl-C runs nothing.
	const read = `trap 'stty echo; exit 130' INT; stty -echo; read -r t; stty echo; echo >&2`
	prompt := string(s.Need)
	value := `${PLANTON_TOKEN:-$(printf '` + prompt + `: ' >&2; ` + read + `; printf %s "$t")}`
	if s.Need == AdminToken {
		value = `$(printf '` + prompt + `%s: ' "${PLANTON_TOKEN:+` + keepHint + `}" >&2; ` +
			read + `; printf %s "${t:-${PLANTON_TOKEN-}}")`
	}
	return `PLANTON_TOKEN="` + value + `" && export PLANTON_TOKEN`
}

func (s Shell) askInPowerShell() string {
	read := func(prompt string) string {
		return `[Net.NetworkCredential]::new('', (Read-Host ` + prompt + ` -AsSecureString)).Password`
	}
	if s.Need == AdminToken {
		prompt := `"` + string(s.Need) + `$(if ($env:PLANTON_TOKEN) { '` + keepHint + `' })"`
		return `& { $t = ` + read(prompt) + `; if ($t) { $env:PLANTON_TOKEN = $t } }`
	}
	return `if (!$env:PLANTON_TOKEN) { $env:PLANTON_TOKEN = ` + read(`'`+string(s.Need)+`'`) + ` }`
}

// join ends each statement so that the shell waits for the next.
func (s Shell) join(statements ...string) string {
	end := " &&\n"
	if s.isPowerShell() {
		end = "; "
	}
	var text strings.Builder
	for _, statement := range statements {
		if statement != "" {
			text.WriteString(statement + end)
		}
	}
	return text.String()
}

func (s Shell) line(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = s.quote(word)
	}
	return strings.Join(quoted, " ")
}

// plainWord means the same in every shell. PowerShell would read what starts with a digit as a number.
var plainWord = regexp.MustCompile(`^(--?[a-z][a-z-]*|[A-Za-z][\w./:+-]*)$`)

func (s Shell) quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case s.isPowerShell():
		return quoteForPowerShell(word)
	}
	return shellenv.Quote(word)
}

// PowerShell takes the typographer's quotes for its own.
var powerShellQuotes = regexp.MustCompile(`['\x{2018}-\x{201b}]`)

func quoteForPowerShell(word string) string {
	return "'" + powerShellQuotes.ReplaceAllString(word, "$0$0") + "'"
}
