package testkit

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// Vault starts a real Vault with its transit engine, which makes each key on first use.
// It returns the variables with which Pulumi's hashivault:// provider reaches it.
func Vault(t testing.TB) (env []string) {
	t.Helper()
	const token = "test-vault-token"
	address := FreeAddress()
	cmd := exec.Command(Need(t, "vault"), "server", "-dev", "-dev-listen-address="+address, "-dev-root-token-id="+token)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	cmd.Stderr = &Log{}
	Start(t, cmd, address)

	url := "http://" + address
	Eventually(t, "Vault mounts its transit engine", func() bool {
		body := strings.NewReader(`{"type": "transit"}`)
		request := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/sys/mounts/transit", body))
		request.Header.Set("X-Vault-Token", token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusNoContent
	})
	return []string{"VAULT_SERVER_URL=" + url, "VAULT_SERVER_TOKEN=" + token}
}
