package changes

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestALogsErrorsAreInOrderWithTheirResources(t *testing.T) {
	log := ReadLog([]byte(`
		{"diagnosticEvent": {"message": "old", "severity": "warning"}}
		{"diagnosticEvent": {"urn": "u:s::p::a:b:C::web", "message": "<{%reset%}>denied\n", "severity": "error"}}
		{"diagnosticEvent": {"message": "<{%reset%}>update failed<{%reset%}>\n", "severity": "error"}}
		{"diagnosticEvent": {"urn": "u:s::p::pulumi:pulumi:Stack::p-s", "message": "ended", "severity": "error"}}`,
	), engine.Apply)
	tk.Equal(t, "the errors", strings.Join(log.Errors, "|"), "web: denied|ended")
}
