// Package shellenv writes environment variables as shells read them, and the file that one of them names.
package shellenv

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Variable is a name and its value.
type Variable struct{ Name, Value string }

// Format writes variables for sh, powershell, or github (the file $GITHUB_ENV).
func Format(shell string, variables []Variable) (string, error) {
	var out strings.Builder
	for _, v := range variables {
		switch shell {
		case "sh", "bash", "zsh":
			fmt.Fprintf(&out, "export %s=%s\n", v.Name, Quote(v.Value))
		case "powershell", "pwsh":
			fmt.Fprintf(&out, "$env:%s = '%s'\n", v.Name, strings.ReplaceAll(v.Value, "'", "''"))
		case "github":
			if strings.ContainsAny(v.Value, "\r\n") {
				return "", fault.Invalid("%s has a line break, which $GITHUB_ENV cannot take: %q", v.Name, v.Value)
			}
			fmt.Fprintf(&out, "%s=%s\n", v.Name, v.Value)
		default:
			return "", fault.Invalid("%q is not a shell: choose sh, powershell or github", shell)
		}
	}
	return out.String(), nil
}

// Quote makes s one word for sh.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
