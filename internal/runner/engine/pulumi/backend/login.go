package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// fromEncryptedLogin is the provenance of a backend that Pulumi had to be asked for.
// For Pulumi Cloud it then names the console, which will not do as PULUMI_BACKEND_URL.
const fromEncryptedLogin = "pulumi login (encrypted)"

// currentLogin returns the backend that Pulumi is logged in to. Its URL is empty if there is none.
func (f Finder) currentLogin(ctx context.Context) (Backend, error) {
	var login struct {
		Current string `json:"current"`
		// Envelope marks a file that PULUMI_CREDENTIAL_STORE has had encrypted, with a key that the system keeps.
		Envelope *int `json:"$pulumiSecureStore"`
	}
	dir := cmp.Or(os.Getenv("PULUMI_CREDENTIALS_PATH"), pulumicli.Home())
	data, _ := os.ReadFile(filepath.Join(dir, "credentials.json"))
	_ = json.Unmarshal(data, &login) // no login
	if login.Envelope == nil {
		return Backend{URL: login.Current, From: "pulumi login"}, nil
	}
	url, err := f.askLogin(ctx, dir)
	return Backend{URL: url, From: fromEncryptedLogin}, err
}

func (f Finder) askLogin(ctx context.Context, credentialsDir string) (string, error) {
	pulumi, err := f.CLI.Get(ctx, pulumicli.Core)
	if err != nil {
		return "", err
	}
	credentialsDir, err = filepath.Abs(credentialsDir)
	if err != nil {
		return "", err
	}
	// Pulumi prefers the backend of the nearest project, so it gets one that names none.
	dir, err := machine.MakeTempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: login\nruntime: go\n"), 0o600); err != nil {
		return "", err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, pulumi.Path, "whoami", "--json", "--non-interactive")
	cmd.Dir = dir
	cmd.Env = f.CLI.Env("PULUMI_CREDENTIALS_PATH=" + credentialsDir)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", unreadableLogin(cmp.Or(string(bytes.TrimSpace(complaint.Bytes())), err.Error()))
	}
	var answer struct {
		URL string `json:"url"`
	}
	if json.Unmarshal(out, &answer) != nil || answer.URL == "" {
		return "", unreadableLogin("'pulumi whoami --json' names no URL")
	}
	return answer.URL, nil
}

func unreadableLogin(cause string) error {
	return fault.Invalid("Pulumi's login is encrypted, and Pulumi cannot say which backend it is for: %s\n"+
		"Unlock the credential store, or name the backend with PULUMI_BACKEND_URL or --backend-url", cause)
}
