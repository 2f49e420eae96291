package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	pulumiconfig "github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// Values of secrets_providers, as Pulumi writes them.
const (
	noState         = `null`
	passphraseState = `{"type": "passphrase", "state": {"salt": "new"}}`
	kmsState        = `{"type": "cloud", "state": {"url": "awskms://k?region=r", "encryptedkey": "bmV3"}}`
	serviceState    = `{"type": "service", "state": {"url": "https://cloud.invalid", "owner": "o", "stack": "dev"}}`
)

// Parts of a stack's configuration.
const (
	oldSalt = "encryptionsalt: old\n"
	newSalt = "encryptionsalt: new\n"
	kmsURL  = "secretsprovider: awskms://k?region=r\n"
	oldKey  = "encryptedkey: b2xk\n"
	newKey  = "encryptedkey: bmV3\n"
	plain   = "config: {a: NO, b: {secure: true}}\n"
	secure  = "config: {a: [{b: {secure: x}}]}\n"
)

func exportWith(secrets string) string {
	return `{"version": 3, "deployment": {"manifest": {"plugins": [{}]}, "secrets_providers": ` + secrets + `}}`
}

func TestScanExportFindsTheProvider(t *testing.T) {
	const decoy = `"resources": [{"outputs": {"secrets_providers": {"type": "decoy"}}}]`
	for export, want := range map[string]string{
		exportWith(kmsState):                 "cloud",
		exportWith(noState):                  "",
		`{"version": 3, "deployment": null}`: "",
		`{"version": 3}`:                     "",
		`{"deployment": {` + decoy + `}}`:    "",
		`{"deployment": {` + decoy + `, "secrets_providers": ` + serviceState + `}}`: "service",
	} {
		state, err := ScanExport(strings.NewReader(export))
		tk.OK(t, err)
		tk.Equal(t, export, state.Type, want)
	}
}

func TestScanExportRefusesWhatIsNotAState(t *testing.T) {
	exports := []string{"", "Welcome", `"private"`, `{"deployment": ["private"]}`, `{"deployment": {"a": 1`}
	for _, export := range exports {
		_, err := ScanExport(strings.NewReader(export))
		if err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: got the error %v, want one that does not quote the export", export, err)
		}
	}
}

func TestScanExportStopsBeforeTheResources(t *testing.T) {
	head := strings.NewReader(`{"deployment": {"secrets_providers": ` + kmsState + `,`)
	_, err := ScanExport(io.MultiReader(head, iotest.ErrReader(errors.New("read too far"))))
	tk.OK(t, err)
}

func TestParseFlags(t *testing.T) {
	flags, err := ParseFlags(strings.Fields("-m x --secrets-provider=awskms://k?region=r --config-file f --diff"))
	tk.OK(t, err)
	tk.Equal(t, "the provider", flags.secretsProvider, "awskms://k?region=r")
	tk.Equal(t, "the file", flags.configFile, "f")
	tk.Equal(t, "the rest", strings.Join(flags.Rest, " "), "-m x --diff")

	_, err = ParseFlags([]string{"--secrets-provider"})
	tk.Is(t, err, fault.ErrInvalid, "--secrets-provider has no value")
}

// scene is what a run finds: the workspace's file, the module's, and its own flag.
type scene struct {
	kept, own, flag string
	cloud           bool
}

func (s scene) setUp(t *testing.T) (*Workspace, Flags) {
	t.Setenv(overrideVariable, "")
	w := &Workspace{Dir: t.TempDir(), backend: backend.Backend{URL: "file:///state"}, stack: Stack{Name: "dev"}}
	if s.cloud {
		w.backend.URL = "https://cloud.invalid"
	}
	if s.kept != "" {
		tk.WriteFile(t, w.keptConfigPath(), s.kept)
	}
	if s.own != "" {
		w.moduleDir = t.TempDir()
		tk.WriteFile(t, filepath.Join(w.moduleDir, "Pulumi.dev.yaml"), s.own)
	}
	return w, tk.Must(ParseFlags([]string{"--secrets-provider", s.flag}))
}

// adopt returns the workspace's file after AdoptEncryption.
func (s scene) adopt(t *testing.T, secrets string) (string, error) {
	w, flags := s.setUp(t)
	err := w.AdoptEncryption(flags, tk.Must(ScanExport(strings.NewReader(exportWith(secrets)))))
	text, _ := os.ReadFile(w.keptConfigPath()) // there may be none
	return string(text), err
}

func TestTheStatesEncryptionIsAdopted(t *testing.T) {
	for name, c := range map[string]struct {
		scene       scene
		state, want string
	}{
		"a fresh salt":           {scene{}, passphraseState, newSalt},
		"a fresh key":            {scene{}, kmsState, newKey + kmsURL},
		"a stale salt":           {scene{kept: plain + oldSalt}, passphraseState, plain + newSalt},
		"a stale provider":       {scene{kept: oldKey + kmsURL}, passphraseState, newSalt},
		"a file that is right":   {scene{kept: "# note\n" + newSalt}, passphraseState, "# note\n" + newSalt},
		"the same flag":          {scene{flag: "passphrase"}, passphraseState, newSalt},
		"the flag default":       {scene{flag: "default"}, kmsState, newKey + kmsURL},
		"own values":             {scene{own: plain, kept: secure + oldSalt}, passphraseState, plain + newSalt},
		"an own provider":        {scene{own: kmsURL}, kmsState, newKey + kmsURL},
		"an own unused key":      {scene{own: oldKey + kmsURL}, kmsState, newKey + kmsURL},
		"own secure values":      {scene{own: secure + newSalt}, passphraseState, secure + newSalt},
		"the service":            {scene{cloud: true}, serviceState, ""},
		"the service, stale":     {scene{cloud: true, kept: plain + oldSalt}, serviceState, plain},
		"the service's values":   {scene{cloud: true, own: secure}, serviceState, secure},
		"a key service on Cloud": {scene{cloud: true}, kmsState, newKey + kmsURL},
		"no record, stale":       {scene{cloud: true, kept: plain + oldSalt}, noState, plain},
		"no record, own":         {scene{own: kmsURL}, noState, kmsURL},
		"no record, in use":      {scene{kept: secure + oldSalt}, noState, secure + oldSalt},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.scene.adopt(t, c.state)
			tk.OK(t, err)
			tk.Equal(t, "the workspace's file", got, c.want)
		})
	}
}

func TestOtherEncryptionIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		scene       scene
		state, want string
	}{
		"a flag":               {scene{flag: "passphrase"}, kmsState, "--secrets-provider says passphrase"},
		"a flag, on the Cloud": {scene{cloud: true, flag: "passphrase"}, noState, "provider service"},
		"an own provider":      {scene{own: kmsURL}, passphraseState, "Pulumi.dev.yaml says awskms://k"},
		"an own salt":          {scene{cloud: true, own: oldSalt}, serviceState, "says passphrase"},
		"own secure values":    {scene{own: secure + oldSalt}, passphraseState, "secure values"},
		"kept secure values":   {scene{kept: secure + oldKey + kmsURL}, kmsState, "secure values"},
		"an unknown type":      {scene{}, `{"type": "future"}`, `"future"`},
		"a state with no salt": {scene{}, `{"type": "passphrase"}`, "incomplete"},
		"a state with no key":  {scene{}, `{"type": "cloud", "state": {"url": "awskms://k"}}`, "incomplete"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.scene.adopt(t, c.state)
			tk.Is(t, err, artifact.ErrRefused, c.want)
			tk.Equal(t, "the workspace's file", got, c.scene.kept)
		})
	}
}

func TestTheEncryptionOfANewStack(t *testing.T) {
	for name, c := range map[string]struct {
		scene scene
		want  encryption
	}{
		"nothing said":       {scene{}, encryption{}},
		"a flag":             {scene{flag: "awskms://k", kept: oldSalt}, encryption{provider: "awskms://k"}},
		"an earlier stack's": {scene{kept: oldKey + kmsURL}, encryption{}},
		"an own key":         {scene{own: oldKey + kmsURL}, encryption{"awskms://k?region=r", "b2xk"}},
		"an own salt":        {scene{cloud: true, own: oldSalt}, encryption{"passphrase", "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, flags := c.scene.setUp(t)
			provider, err := w.ProposeEncryption(flags)
			tk.OK(t, err)
			written := tk.Must(readStackConfig(w.keptConfigPath())).encryption()
			tk.Equal(t, "the provider", provider, c.want.provider)
			tk.Equal(t, "the key", written.key, c.want.key)
		})
	}
}

func TestANewStackCannotHaveTwoProviders(t *testing.T) {
	w, flags := scene{own: kmsURL, flag: "passphrase"}.setUp(t)
	_, err := w.ProposeEncryption(flags)
	tk.Is(t, err, fault.ErrInvalid, "--secrets-provider says passphrase", "Pulumi.dev.yaml says awskms://k")
}

func TestTheModuleMayKeepItsStackFilesInAFolder(t *testing.T) {
	for project, want := range map[string]string{
		"stackConfigDir: conf": "conf/Pulumi.dev.yaml",
		"config: conf":         "conf/Pulumi.dev.yaml",
		"config: {size: 1}":    "Pulumi.dev.yaml",
	} {
		w, flags := scene{own: plain}.setUp(t)
		tk.WriteFile(t, filepath.Join(w.moduleDir, projectFile), project)
		tk.WriteFile(t, filepath.Join(w.moduleDir, "conf/Pulumi.dev.yaml"), plain)
		tk.Equal(t, project, tk.Must(w.ownConfigPath(flags)), filepath.Join(w.moduleDir, want))
	}
}

func TestCheckPassphrase(t *testing.T) {
	crypter := pulumiconfig.NewSymmetricCrypterFromPassphrase("right", []byte("saltsalt"))
	state := StateSecrets{Type: passphraseProvider}
	state.State.Salt = "v1:c2FsdHNhbHQ=:" + tk.Must(crypter.EncryptValue(context.Background(), "pulumi"))
	w := &Workspace{stack: Stack{Name: "dev"}}

	t.Setenv(passphraseFileVariable, tk.WriteFile(t, filepath.Join(t.TempDir(), "passphrase"), "right\n"))
	t.Setenv(passphraseVariable, "") // it wins over the file, even when empty
	tk.Is(t, w.CheckPassphrase(state), artifact.ErrRefused, "incorrect passphrase", passphraseVariable)

	tk.OK(t, os.Unsetenv(passphraseVariable))
	tk.OK(t, w.CheckPassphrase(state))
}

func TestAMalformedSaltIsNotAWrongPassphrase(t *testing.T) {
	for _, salt := range []string{"", "v2:AAAA:v1:AAAA:AAAA", "v1:?:v1:AAAA:AAAA"} {
		_, err := unlocks("right", salt)
		tk.Is(t, err, errUnknownSalt)
	}
}
