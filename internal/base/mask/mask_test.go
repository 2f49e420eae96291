package mask

import (
	"io"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEachFormOfASecretIsMasked(t *testing.T) {
	m := New([]string{"hunter2", "hunter2-and-more", `a"b<c>d`, "first line\n  second line\n", "1"})
	for text, want := range map[string]string{
		"is hunter2.":                 "is [secret].",
		"hunter2-and-more":            "[secret]",
		`"a\"b<c>d"`:                  `"[secret]"`,
		`"a\"b\u003cc\u003ed"`:        `"[secret]"`,
		`first line\n  second line\n`: `[secret]\n  [secret]\n`,
		"1 created":                   "1 created",
	} {
		tk.Equal(t, text, m.String(text), want)
	}
}

func TestNoSecretsNeedNoMasker(t *testing.T) {
	m := New([]string{"", "true"})
	tk.Equal(t, "the masker", m, nil)
	tk.Equal(t, "the text", m.String("true"), "true")
}

func TestASecretSplitBetweenWritesIsMasked(t *testing.T) {
	var out strings.Builder
	w := New([]string{"hunter2"}).Writer(&out)
	for _, part := range []string{"a\nhun", "ter2\nb hunt", "er2"} {
		tk.Must(io.WriteString(w, part))
	}
	tk.Equal(t, "before the flush", out.String(), "a\n[secret]\n")
	tk.OK(t, w.Flush())
	tk.Equal(t, "after it", out.String(), "a\n[secret]\nb [secret]")
}

func TestASecretThatIsJSONIsMaskedAsAPlanTakesItApart(t *testing.T) {
	m := New([]string{`{"project_id": "my-project", "pem": "first line\nsecond line\n",
		"auths": {"host": {"user": "deployer", "tokens": ["tok\"en-1"], "inner": "{\"a\": \"deep-down\"}"}}}`})
	for text, want := range map[string]string{
		`+ user   = "deployer"`:        `+ user   = "[secret]"`,
		`~ user = "old" -> "deployer"`: `~ user = "old" -> "[secret]"`,
		`+ "tok\"en-1",`:               `+ "[secret]",`,
		`    second line`:              `    [secret]`,
		`+ a = "deep-down"`:            `+ a = "[secret]"`,
		`+ project = "my-project"`:     `+ project = "my-project"`,
		`{"user": "deployer"}`:         `{"user": "deployer"}`,
	} {
		tk.Equal(t, text, m.String(text), want)
	}
}
