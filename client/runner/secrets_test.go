package runner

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
		state, err := scanExport(strings.NewReader(export))
		tk.OK(t, err)
		tk.Equal(t, export, state.Type, want)
	}
}

func TestScanExportRefusesWhatIsNotAState(t *testing.T) {
	exports := []string{"", "Welcome", `"private"`, `{"deployment": ["private"]}`, `{"deployment": {"a": 1`}
	for _, export := range exports {
		_, err := scanExport(strings.NewReader(export))
		if err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: got the error %v, want one that does not quote the export", export, err)
		}
	}
}

func TestScanExportStopsBeforeTheResources(t *testing.T) {
	head := strings.NewReader(`{"deployment": {"secrets_providers": ` + kmsState + `,`)
	_, err := scanExport(io.MultiReader(head, iotest.ErrReader(errors.New("read too far"))))
	tk.OK(t, err)
}

func TestParseStackFlags(t *testing.T) {
	flags, err := parseStackFlags(strings.Fields("-m x --secrets-provider=awskms://k?region=r --config-file f --diff"))
	tk.OK(t, err)
	tk.Equal(t, "the provider", flags.secretsProvider, "awskms://k?region=r")
	tk.Equal(t, "the file", flags.configFile, "f")
	tk.Equal(t, "the rest", strings.Join(flags.rest, " "), "-m x --diff")

	_, err = parseStackFlags([]string{"--secrets-provider"})
	tk.Is(t, err, fault.ErrInvalid, "--secrets-provider has no value")
}

// scene is what a run finds: the workspace's file, the module's, and its own flag.
type scene struct {
	kept, own, flag string
	cloud           bool
}

func (s scene) setUp(t *testing.T) (*deployment, *workspace, stackFlags) {
	t.Setenv(overrideVariable, "")
	w := &workspace{dir: t.TempDir()}
	d := &deployment{backend: "file:///state", stack: stack{name: "dev"}}
	if s.cloud {
		d.backend = "https://cloud.invalid"
	}
	if s.kept != "" {
		tk.WriteFile(t, d.keptConfigPath(w), s.kept)
	}
	if s.own != "" {
		d.job.ModuleDir = t.TempDir()
		tk.WriteFile(t, filepath.Join(d.job.ModuleDir, "Pulumi.dev.yaml"), s.own)
	}
	return d, w, tk.Must(parseStackFlags([]string{"--secrets-provider", s.flag}))
}

// adopt returns the workspace's file after adoptEncryption.
func (s scene) adopt(t *testing.T, secrets string) (string, error) {
	d, w, flags := s.setUp(t)
	err := d.adoptEncryption(w, flags, tk.Must(scanExport(strings.NewReader(exportWith(secrets)))))
	text, _ := os.ReadFile(d.keptConfigPath(w)) // there may be none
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
			d, w, flags := c.scene.setUp(t)
			provider, err := d.proposeEncryption(w, flags)
			tk.OK(t, err)
			written := tk.Must(readStackConfig(d.keptConfigPath(w))).encryption()
			tk.Equal(t, "the provider", provider, c.want.provider)
			tk.Equal(t, "the key", written.key, c.want.key)
		})
	}
}

func TestANewStackCannotHaveTwoProviders(t *testing.T) {
	d, w, flags := scene{own: kmsURL, flag: "passphrase"}.setUp(t)
	_, err := d.proposeEncryption(w, flags)
	tk.Is(t, err, fault.ErrInvalid, "--secrets-provider says passphrase", "Pulumi.dev.yaml says awskms://k")
}

func TestTheModuleMayKeepItsStackFilesInAFolder(t *testing.T) {
	for project, want := range map[string]string{
		"stackConfigDir: conf": "conf/Pulumi.dev.yaml",
		"config: conf":         "conf/Pulumi.dev.yaml",
		"config: {size: 1}":    "Pulumi.dev.yaml",
	} {
		d, _, flags := scene{own: plain}.setUp(t)
		tk.WriteFile(t, filepath.Join(d.job.ModuleDir, projectFile), project)
		tk.WriteFile(t, filepath.Join(d.job.ModuleDir, "conf/Pulumi.dev.yaml"), plain)
		tk.Equal(t, project, tk.Must(d.ownConfigPath(flags)), filepath.Join(d.job.ModuleDir, want))
	}
}

func TestCheckPassphrase(t *testing.T) {
	crypter := pulumiconfig.NewSymmetricCrypterFromPassphrase("right", []byte("saltsalt"))
	state := stateSecrets{Type: passphraseProvider}
	state.State.Salt = "v1:c2FsdHNhbHQ=:" + tk.Must(crypter.EncryptValue(context.Background(), "pulumi"))
	d := &deployment{stack: stack{name: "dev"}}

	t.Setenv(passphraseFileVariable, tk.WriteFile(t, filepath.Join(t.TempDir(), "passphrase"), "right\n"))
	t.Setenv(passphraseVariable, "") // it wins over the file, even when empty
	tk.Is(t, d.checkPassphrase(state), artifact.ErrRefused, "incorrect passphrase", passphraseVariable)

	tk.OK(t, os.Unsetenv(passphraseVariable))
	tk.OK(t, d.checkPassphrase(state))
}

func TestAMalformedSaltIsNotAWrongPassphrase(t *testing.T) {
	for _, salt := range []string{"", "v2:AAAA:v1:AAAA:AAAA", "v1:?:v1:AAAA:AAAA"} {
		_, err := unlocks("right", salt)
		tk.Is(t, err, errUnknownSalt)
	}
}
