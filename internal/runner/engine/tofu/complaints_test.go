package tofu

import (
	"io"
	"os"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAnErrorIsToldWithoutItsSource(t *testing.T) {
	const plain = "\nError: local-exec provisioner error\n\n  with terraform_data.x,\n  on main.tf line 4:\n" +
		"   4:   provisioner {\n\nError running command 'false':\nexit status 1\n\n"
	boxed := "╷\n" + strings.ReplaceAll(plain, "\n", "\n\x1b[31m│\x1b[0m ") + "\n╵\n"
	const want = "Error: local-exec provisioner error, with terraform_data.x|" +
		"Error running command 'false': exit status 1"
	for _, text := range []string{plain, boxed} {
		tk.Equal(t, text, strings.Join(errorLines("Warning: other\n"+text), "|"), want)
	}
}

func TestADestroyWithNoManifestShowsNoValue(t *testing.T) {
	const start = "a.b[\"k\"]: Still destroying... [id=86e, 10s elapsed]\n\n  \x1b[1mEnter a value:\x1b[0m "
	for _, name := range []string{"tofu.txt", "terraform.txt", "colour.txt"} {
		var out strings.Builder
		hiding := &valueless{to: &out}
		printed := string(tk.Must(os.ReadFile("changes/testdata/" + name)))
		for _, char := range start + "\n" + printed {
			tk.Must(io.WriteString(hiding, string(char)))
		}
		tk.Contains(t, out.String(), "# terraform_data.gone", "  - gone\n", "terraform_data.up: Refreshing state...\n",
			"a.b[\"k\"]: Still destroying... 10s elapsed\n", "Enter a value:")
		for _, value := range []string{` = "`, " = {", "id=", "EOT", "a.b will be created"} {
			tk.Equal(t, name+" has "+value, strings.Contains(out.String(), value), false)
		}
	}
}

func TestThePromptAndTheLastColourAreNotHeldBack(t *testing.T) {
	const question = "Do you really want to destroy?\n\n  \x1b[1mEnter a value:\x1b[0m \x1b[0m"
	var out strings.Builder
	hiding := &valueless{to: &out}
	tk.Must(io.WriteString(hiding, question))
	tk.Equal(t, "the question", out.String(), question)
	const ending = "\x1b[32mDestroy complete!\n\x1b[0m"
	tk.Must(io.WriteString(hiding, ending))
	tk.Equal(t, "all", out.String(), question+ending)
}
