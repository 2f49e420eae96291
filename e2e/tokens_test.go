//go:build unix

package e2e

import (
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const fetchAlpha = "planton fetch Alpha --module-version v0.1.0"

func TestATokenWithALineBreakIsInvalid(t *testing.T) {
	u := newLocker(t)
	u.serve()
	printed := ""
	for _, variable := range []string{"PLANTON_TOKEN", "PLANTON_ID_TOKEN"} {
		machine := u.another()
		machine.set(variable + "=hunter2\r\nx")
		printed += machine.exits(2, fetchAlpha, variable, "line break")
		printed += machine.exits(2, "planton-mirror ls", variable, "line break")
	}
	out, _ := u.command("planton-mirror ls --token", "hunter2\nx").CombinedOutput()
	tk.Contains(t, string(out), "--token", "line break")
	printed += string(out)
	printed += u.ok(fetchAlpha+" --id-token-file "+u.write("token", "hunter2\nx"), "without an ID token", "line break")
	if strings.Contains(printed, "hunter2") {
		t.Errorf("a token is shown:\n%s", printed)
	}
}

func TestPlantonSaysThatTheMirrorDoesNotKnowItsToken(t *testing.T) {
	u := newLocker(t)
	u.serve()
	for token, want := range map[string]int{"wrong": 1, "pmt_wrong": 1, adminToken: 0, adminToken + "\n": 0, "": 0} {
		machine := u.another()
		machine.set("PLANTON_TOKEN=" + token)
		out := machine.ok(fetchAlpha + " Beta")
		tk.Equal(t, "notices with the token "+token, strings.Count(out, "ignores the credential"), want)
	}
}
