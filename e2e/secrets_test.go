//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const vaultKey = "hashivault://k"

// team is any number of machines that deploy one stack, with its state in a folder that they share.
type team struct {
	first    *user
	stateDir string
}

func newTeam(t *testing.T) team {
	t.Parallel()
	first := newUser(t)
	first.release("v1.0.0")
	stateDir := t.TempDir()
	first.set("PLANTON_MODULE_VERSION=v1.0.0", "PULUMI_BACKEND_URL=file://"+stateDir)
	first.serve()
	return team{first, stateDir}
}

func newTeamWithVault(t *testing.T) team {
	tm := newTeam(t)
	tm.first.set(tk.Vault(t)...)
	return tm
}

// runner returns a machine that has only Pulumi and the manifest.
func (tm team) runner(t *testing.T) *user {
	u := tm.first.another()
	u.T = t
	u.install("pulumi")
	// A module of another runtime has no schema to say that the version is a string.
	u.write("site.yaml", strings.Replace(tm.first.read("site.yaml"), "version: 1.10", "version: '1.10'", 1))
	return u
}

// state returns the stack's checkpoint as the backend holds it.
func (tm team) state() string {
	return string(tk.Must(os.ReadFile(filepath.Join(tm.stateDir, ".pulumi/stacks/demo/dev.json"))))
}

// encryption is what a checkpoint says of its secrets provider.
type encryption struct {
	Type  string
	State struct{ URL, EncryptedKey, Salt string }
}

func (tm team) encryption() encryption {
	var file struct {
		Checkpoint struct {
			Latest struct {
				Encryption encryption `json:"secrets_providers"`
			}
		}
	}
	tk.OK(tm.first, json.Unmarshal([]byte(tm.state()), &file))
	return file.Checkpoint.Latest.Encryption
}

func (u *user) withoutPassphrase() *user {
	u.env = slices.DeleteFunc(u.env, func(pair string) bool {
		return strings.HasPrefix(pair, "PULUMI_CONFIG_PASSPHRASE=")
	})
	return u
}

// fails runs a line whose exit code is Pulumi's, which differs between its versions.
func (u *user) fails(line string, words ...string) {
	u.Helper()
	out, err := u.command(line).CombinedOutput()
	if err == nil {
		u.Fatalf("%s: exit code 0, want a failure\n%s", line, out)
	}
	tk.Contains(u, string(out), words...)
}

// plainPulumi runs Pulumi itself in the user's workspace.
func (u *user) plainPulumi(args string) {
	u.Helper()
	u.set("PULUMI_SKIP_UPDATE_CHECK=true")
	u.ok("pulumi --cwd " + filepath.Dir(u.glob(workspaces + "Pulumi.yaml")[0]) + " " + args)
}

// addSecret gives an applied stack the secret output "password".
func (u *user) addSecret(value string) {
	u.Helper()
	file := u.path("export.json")
	u.plainPulumi("stack export --stack dev --file " + file)
	// The long key and its value are how Pulumi marks a secret.
	const mark = `"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"`
	output := `"outputs": {"password": {` + mark + `, "plaintext": "\"` + value + `\""},`
	before, after, _ := strings.Cut(u.read("export.json"), `"type": "pulumi:pulumi:Stack"`)
	u.write("export.json", before+`"type": "pulumi:pulumi:Stack"`+strings.Replace(after, `"outputs": {`, output, 1))
	u.plainPulumi("stack import --stack dev --file " + file)
}

// filesWith lists the files below dir that hold text.
func filesWith(t *testing.T, dir, text string) (paths []string) {
	tk.OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if bytes.Contains(tk.Must(os.ReadFile(path)), []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func TestAFreshRunnerKeepsTheSecretsProvider(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.runner(t).ok("planton init -f site.yaml -- --secrets-provider " + vaultKey)
	want := tm.encryption()
	tk.Equal(t, "the provider", want.State.URL, vaultKey)

	for _, op := range []string{"apply", "init", "plan", "refresh", "outputs", "destroy"} {
		tm.runner(t).ok("planton " + op + " -f site.yaml")
		tk.Equal(t, "the encryption after "+op, tm.encryption(), want)
	}
	tm.runner(t).withoutPassphrase().ok("planton apply -f site.yaml")
}

func TestAFreshRunnerKeepsTheSalt(t *testing.T) {
	tm := newTeam(t)
	tm.runner(t).ok("planton init -f site.yaml")
	want := tm.encryption()

	for _, op := range []string{"apply", "refresh", "destroy"} {
		tm.runner(t).ok("planton " + op + " -f site.yaml")
		tk.Equal(t, "the encryption after "+op, tm.encryption(), want)
	}
	tm.runner(t).ok("planton pulumi rm -f site.yaml", "has been removed")
}

func TestAWrongPassphraseChangesNothing(t *testing.T) {
	tm := newTeam(t)
	owner := tm.runner(t)
	refuses := func(t *testing.T, ops ...string) {
		want := tm.state()
		for _, op := range ops {
			stranger := tm.runner(t)
			stranger.set("PULUMI_CONFIG_PASSPHRASE=wrong")
			stranger.fails("planton "+op+" -f site.yaml", "incorrect passphrase")
			tk.Equal(t, "the state after "+op, tm.state(), want)
		}
	}

	owner.ok("planton init -f site.yaml")
	t.Run("straight after init", func(t *testing.T) {
		refuses(t, "plan", "apply", "refresh", "destroy", "outputs", "init", "pulumi rm")
	})
	owner.ok("planton apply -f site.yaml")
	t.Run("with resources and no secret", func(t *testing.T) {
		refuses(t, "apply", "refresh", "destroy")
	})
	t.Run("a lost passphrase does not prevent removal", func(t *testing.T) {
		tm.runner(t).withoutPassphrase().ok("planton pulumi rm --force -f site.yaml", "has been removed")
	})
}

func TestStateIsReadWithoutLeavingATrace(t *testing.T) {
	tm := newTeamWithVault(t)
	owner := tm.runner(t)
	owner.ok("planton apply -f site.yaml -- --secrets-provider " + vaultKey)
	owner.addSecret("hunter2")
	_, rest, _ := strings.Cut(tm.state(), `"v1:`)
	ciphertext, _, _ := strings.Cut(rest, `"`)

	u := tm.runner(t)
	tk.OK(t, os.Mkdir(u.path("tmp"), 0o700))
	u.set("TMPDIR=" + u.path("tmp"))
	printed := u.ok("planton refresh -f site.yaml") + u.ok("planton outputs -f site.yaml")
	for _, text := range []string{"hunter2", ciphertext} {
		tk.Equal(t, "times that "+text+" was printed", strings.Count(printed, text), 0)
		tk.Equal(t, "files that hold "+text, strings.Join(filesWith(t, u.home, text), " "), "")
	}
	u.ok("planton outputs -f site.yaml --show-secrets", "hunter2")
}

func TestStateWinsOverAStaleWorkspace(t *testing.T) {
	tm := newTeamWithVault(t)
	stale, other := tm.runner(t), tm.runner(t)
	appliesWithoutReencrypting := func(when string) {
		t.Helper()
		want := tm.encryption()
		stale.ok("planton apply -f site.yaml")
		tk.Equal(t, "the encryption "+when, tm.encryption(), want)
	}
	stale.ok("planton apply -f site.yaml -- --config demo:kept=yes")

	other.ok("planton init -f site.yaml", "already exists")
	other.plainPulumi("stack change-secrets-provider --stack dev " + vaultKey)
	appliesWithoutReencrypting("after a change of provider")
	tk.Contains(t, string(tk.Must(os.ReadFile(stale.glob(workspaces + "Pulumi.dev.yaml")[0]))), "demo:kept")

	other.plainPulumi("stack change-secrets-provider --stack dev " + vaultKey)
	appliesWithoutReencrypting("after a new key")

	other.ok("planton pulumi rm --force -f site.yaml")
	other.ok("planton init -f site.yaml")
	appliesWithoutReencrypting("of a stack that was made again")

	other.ok("planton pulumi rm --force -f site.yaml")
	stale.exits(66, "planton refresh -f site.yaml", "there is no stack")
	stale.set("PULUMI_CONFIG_PASSPHRASE=new")
	stale.ok("planton apply -f site.yaml", "Created the stack")
}

func TestAnotherProviderIsRefusedForAStackThatExists(t *testing.T) {
	tm := newTeamWithVault(t)
	u := tm.runner(t)
	u.ok("planton plan -f site.yaml -- --secrets-provider "+vaultKey, "Created the stack")
	u.ok("planton apply -f site.yaml -- --secrets-provider=" + vaultKey)
	want := tm.state()

	for _, op := range []string{"init", "plan", "apply", "refresh", "destroy"} {
		line := "planton " + op + " -f site.yaml -- --secrets-provider passphrase"
		u.exits(77, line, vaultKey, "change-secrets-provider")
	}
	u.set("PULUMI_CLOUD_SECRET_OVERRIDE=hashivault://other")
	u.exits(77, "planton apply -f site.yaml", "PULUMI_CLOUD_SECRET_OVERRIDE", vaultKey)
	tk.Equal(t, "the state", tm.state(), want)
}

func TestAUsersOwnStackConfiguration(t *testing.T) {
	const project = "name: other\nruntime: example\n"
	for name, c := range map[string]struct{ project, file, args string }{
		"beside the project": {project, "module/Pulumi.dev.yaml", ""},
		"in stackConfigDir":  {project + "stackConfigDir: conf", "module/conf/Pulumi.dev.yaml", ""},
		"in --config-file":   {project, "module/own.yaml", " -- --config-file own.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeamWithVault(t)
			runner := func(config string) *user {
				u := tm.runner(t)
				u.otherRuntime("module")
				u.write("module/Pulumi.yaml", c.project)
				u.write(c.file, config)
				return u
			}
			apply := "planton apply -f site.yaml --module-dir module" + c.args
			runner("secretsprovider: " + vaultKey).ok(apply)
			want := tm.encryption()
			tk.Equal(t, "the provider of a new stack", want.State.URL, vaultKey)

			for _, config := range []string{"secretsprovider: " + vaultKey, "config: {demo:size: large}"} {
				u := runner(config)
				u.ok(apply)
				tk.Equal(t, "the encryption with "+config, tm.encryption(), want)
				tk.Equal(t, "the user's file", u.read(c.file), config)
			}

			state := tm.state()
			runner("secretsprovider: hashivault://other").exits(77, apply, filepath.Base(c.file), vaultKey)
			const otherKey = "\nencryptedkey: b2xk\nconfig: {demo:token: {secure: 'v1:AAAA:AAAA'}}"
			runner("secretsprovider: "+vaultKey+otherKey).exits(77, apply, filepath.Base(c.file), "secure values")
			tk.Equal(t, "the state", tm.state(), state)
		})
	}
}

func TestInitTakesTheModulesKeyWithItsSecureValues(t *testing.T) {
	tm := newTeam(t)
	author := tm.runner(t)
	author.ok("planton init -f site.yaml")
	author.plainPulumi("config set --stack dev --secret token hunter2")
	config := string(tk.Must(os.ReadFile(author.glob(workspaces + "Pulumi.dev.yaml")[0])))
	want := tm.encryption()
	author.ok("planton pulumi rm -f site.yaml")

	u := tm.runner(t)
	u.otherRuntime("module")
	u.write("module/Pulumi.dev.yaml", config)
	u.ok("planton init -f site.yaml --module-dir module", "Created the stack")
	tk.Equal(t, "the encryption", tm.encryption(), want)
	u.ok("planton apply -f site.yaml --module-dir module")
}

func TestPlainPulumiFindsTheStackAfterNoCleanup(t *testing.T) {
	tm := newTeam(t)
	tm.runner(t).ok("planton init -f site.yaml")
	u := tm.runner(t)
	u.ok("planton plan -f site.yaml --no-cleanup")
	u.plainPulumi("stack --show-name")
}
