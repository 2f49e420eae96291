package engine_test

import (
	"io"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestWhenSecretValuesAreMasked(t *testing.T) {
	for name, c := range map[string]struct {
		options engine.Options
		want    string
	}{
		"in a log":       {engine.Options{}, "key " + mask.Text},
		"on a terminal":  {engine.Options{Confirm: true}, "key hunter22"},
		"when asked not": {engine.Options{Args: []string{"--diff", "--show-secrets"}}, "key hunter22"},
	} {
		var out strings.Builder
		w, flush := engine.Task{SecretValues: mask.New([]string{"hunter22"}), Options: c.options}.Masked(&out)
		tk.Must(io.WriteString(w, "key hunter22"))
		flush()
		tk.Equal(t, name, out.String(), c.want)
	}
}
