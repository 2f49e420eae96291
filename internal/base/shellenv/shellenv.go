// Package shellenv writes the environment that points a stock Pulumi at a mirror.
package shellenv

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Variable is a name and its value.
type Variable struct{ Name, Value string }

// ForPulumi returns the variables that leave Pulumi no way out but the mirror.
func ForPulumi(mirrorURL, token string) []Variable {
	u, err := url.Parse(mirrorURL)
	if err != nil {
		u = &url.URL{}
	}
	// Only the API-shaped routes can name a latest version. They need HTTPS at a host's root, and take no password.
	latest := u.Scheme == "https" && strings.Trim(u.Path, "/") == "" && token == ""
	if token != "" {
		u.User = url.UserPassword("token", token)
	}
	// The overrides' syntax has no escapes of its own.
	base := strings.NewReplacer("=", "%3D", ",", "%2C", "$", "%24").Replace(strings.TrimSuffix(u.String(), "/"))
	return []Variable{
		{"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", source.PluginOverrides(base, latest)},
		{"PULUMI_SKIP_UPDATE_CHECK", "true"},
		{"PULUMI_DISABLE_REGISTRY_RESOLVE", "true"},
	}
}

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
