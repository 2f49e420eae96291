package mask

import (
	"io"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestTheValueThatASecretReplacesIsMasked(t *testing.T) {
	const in = "\n        "
	for text, want := range map[string]string{
		`~ pw = "old\"one" -> "hunter2"`:                     `~ pw = "[secret]" -> "[secret]"`,
		`~ pw = "hunter2-old" -> "hunter2"`:                  `~ pw = "[secret]" -> "[secret]"`,
		`~ url: "u:1@h" => "u:hunter2@h"`:                    `~ url: "[secret]" => "u:[secret]@h"`,
		`~ pw: "old-one" => [secret]`:                        `~ pw: "[secret]" => [secret]`,
		"\"old-one\" \x1b[33m->\x1b[0m \"hunter2\"":          "\"[secret]\" \x1b[33m->\x1b[0m \"[secret]\"",
		`~ title = "old-one" -> "new-one"`:                   `~ title = "old-one" -> "new-one"`,
		`~ pw = "" -> "hunter2"`:                             `~ pw = "" -> "[secret]"`,
		in + `- "old-one",` + in + `+ "hunter2",`:            in + `- "[secret]",` + in + `+ "[secret]",`,
		in + "- line 1" + in + "- line 2" + in + "+ hunter2": in + "- [secret]" + in + "- [secret]" + in + "+ [secret]",
		in + "- line 1" + in + "+ line 2":                    in + "- line 1" + in + "+ line 2",

		in + `- a = "public" -> null` + in + `+ b = "hunter2"`: in + `- a = "public" -> null` + in + `+ b = "[secret]"`,

		in + `a = "old-one"` + in + `"old-one" -> "hunter2"` + "\nid=old-one": in + `a = "[secret]"` +
			in + `"[secret]" -> "[secret]"` + "\nid=[secret]",
	} {
		var out strings.Builder
		w := New([]string{"hunter2"}).Writer(&out)
		for _, char := range text {
			tk.Must(io.WriteString(w, string(char)))
		}
		tk.OK(t, w.Flush())
		tk.Equal(t, text, out.String(), want)
	}
}
