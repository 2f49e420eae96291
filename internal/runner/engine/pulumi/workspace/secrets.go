package workspace

import (
	"cmp"
	"fmt"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
)

// The secrets providers that are not the URL of a key service.
const (
	passphraseProvider = "passphrase"
	serviceProvider    = "service" // Pulumi Cloud's own
	defaultProvider    = "default" // whichever of those two the backend has
)

// overrideVariable makes Pulumi use another key service than the stack's.
const overrideVariable = "PULUMI_CLOUD_SECRET_OVERRIDE"

// encryption is how a stack's secrets are encrypted. The zero value says nothing.
//
// Pulumi takes it from the stack's configuration file, makes up whatever is missing
// there, and encrypts the state again to match. So before every run, the file is
// made to say what the state says.
type encryption struct {
	provider string
	// key is a passphrase's salt, or the data key as a key service has encrypted it.
	key string
}

// encryption returns what the state records. A provider that could not be written back whole is an error.
func (s StateSecrets) encryption() (encryption, error) {
	switch {
	case s.Type == "":
		return encryption{}, nil
	case s.Type == serviceProvider:
		return encryption{provider: serviceProvider}, nil
	case s.Type == passphraseProvider && s.State.Salt != "":
		return encryption{passphraseProvider, s.State.Salt}, nil
	case s.Type == "cloud" && s.State.URL != "" && s.State.EncryptedKey != "":
		return encryption{s.State.URL, s.State.EncryptedKey}, nil
	}
	return encryption{}, fault.Refused("its secrets provider, of the type %q, is unknown or incomplete: "+
		"upgrade planton, or mend secrets_providers with 'pulumi stack export' and 'pulumi stack import'", s.Type)
}

func (e encryption) usesKeyService() bool {
	return e.provider != "" && e.provider != passphraseProvider && e.provider != serviceProvider
}

// ProposeEncryption readies the workspace for 'pulumi stack init', and returns
// the provider to name to it. That is empty for the backend's default.
func (w *Workspace) ProposeEncryption(flags Flags) (string, error) {
	config, err := w.readConfig(flags)
	if err != nil {
		return "", err
	}
	wanted := config.demands()
	if flags.secretsProvider != "" && wanted.provider != "" && flags.secretsProvider != wanted.provider {
		return "", fault.Invalid("--secrets-provider says %s, but %s says %s: drop the flag, or change the file",
			flags.secretsProvider, config.path, wanted.provider)
	}
	// The command reads only the workspace's file, which may be left from an earlier stack of this name.
	kept, err := readStackConfig(w.keptConfigPath())
	if err != nil {
		return "", err
	}
	if err := kept.write(kept.path, wanted); err != nil {
		return "", err
	}
	return cmp.Or(flags.secretsProvider, wanted.provider), nil
}

// AdoptEncryption writes the configuration that Pulumi will read, with the state's encryption in it.
func (w *Workspace) AdoptEncryption(flags Flags, state StateSecrets) error {
	config, err := w.readConfig(flags)
	if err != nil {
		return err
	}
	recorded, err := state.encryption()
	if err != nil {
		return fmt.Errorf("cannot open the stack %s: %w", w.stack, err)
	}
	// Pulumi Cloud records nothing until the first update, and nor did old versions of Pulumi.
	actual := cmp.Or(recorded, config.demands(), backendEncryption(w.backend))
	if err := checkAgreement(actual, config, flags.secretsProvider); err != nil {
		return fmt.Errorf("the stack %s has the secrets provider %s, but %w\n"+
			"To encrypt the stack anew, run 'pulumi stack change-secrets-provider PROVIDER --stack %s' in %s",
			w.stack, actual.provider, err, w.stack, w.Dir)
	}
	return config.write(w.configCopyPath(flags), actual)
}

// backendEncryption is what Pulumi uses when nothing names a provider.
func backendEncryption(b backend.Backend) encryption {
	if b.IsSelfManaged() {
		return encryption{provider: passphraseProvider}
	}
	return encryption{provider: serviceProvider}
}

// checkAgreement refuses whatever asks for other encryption than the stack has.
// Another key alone is no conflict, unless the file holds values that need it.
func checkAgreement(actual encryption, config stackConfig, flag string) error {
	if flag != "" && flag != actual.provider {
		return fault.Refused("--secrets-provider says %s: drop the flag", flag)
	}
	override := os.Getenv(overrideVariable)
	if override != "" && actual.usesKeyService() && override != actual.provider {
		return fault.Refused("%s says %s: unset it", overrideVariable, override)
	}
	wanted := config.demands()
	if wanted.key != "" && wanted != actual && config.hasSecureValues() {
		return fault.Refused("the secure values in %s are encrypted with another key: "+
			"get the stack's current file, or remove them", config.path)
	}
	if wanted.provider != "" && wanted.provider != actual.provider {
		return fault.Refused("%s says %s: remove secretsprovider, encryptedkey and encryptionsalt from it",
			config.path, wanted.provider)
	}
	return nil
}
