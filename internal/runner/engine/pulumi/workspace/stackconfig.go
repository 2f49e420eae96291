package workspace

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The keys in which a stack's configuration says how secrets are encrypted.
const (
	providerKey = "secretsprovider"
	dataKeyKey  = "encryptedkey"
	saltKey     = "encryptionsalt"
)

// stackConfig is a Pulumi.STACK.yaml.
type stackConfig struct {
	path string
	doc  document
	// own is set for a file of the user's, which is only ever read.
	own bool
}

// readStackConfig returns an empty configuration for a missing file.
func readStackConfig(path string) (stackConfig, error) {
	doc, err := readDocument(path)
	return stackConfig{path: path, doc: doc}, err
}

func (w *Workspace) configName() string { return "Pulumi." + w.stack.Name + ".yaml" }

func (w *Workspace) keptConfigPath() string { return filepath.Join(w.Dir, w.configName()) }

// configCopyPath is the file that Pulumi reads in this run. A --config-file
// holds for one run, so its copy does not replace the kept file.
func (w *Workspace) configCopyPath(flags Flags) string {
	if flags.configFile != "" {
		return filepath.Join(w.Dir, "Pulumi."+w.stack.Name+".config-file.yaml")
	}
	return w.keptConfigPath()
}

// readConfig returns the run's configuration: the user's own if there is one, else the workspace's.
func (w *Workspace) readConfig(flags Flags) (stackConfig, error) {
	path, err := w.ownConfigPath(flags)
	if err != nil {
		return stackConfig{}, err
	}
	if path == "" {
		return readStackConfig(w.keptConfigPath())
	}
	config, err := readStackConfig(path)
	config.own = true
	return config, err
}

// ownConfigPath returns the --config-file, else the module's file for the stack, else nothing.
func (w *Workspace) ownConfigPath(flags Flags) (string, error) {
	if flags.configFile != "" {
		return flags.configFile, nil
	}
	if w.moduleDir == "" {
		return "", nil
	}
	module, err := readDocument(filepath.Join(w.moduleDir, projectFile))
	if err != nil {
		return "", err
	}
	path := filepath.Join(w.moduleDir, module[configDirKey(module)].Value, w.configName())
	_, err = os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return path, err
}

// configDirKey returns the key with which a project would name a folder for its stacks' files.
func configDirKey(project document) string {
	older := project["config"]
	if older.ShortTag() == "!!str" {
		return "config"
	}
	return "stackConfigDir"
}

// text returns a key's value, which is empty unless it is a string.
func (c stackConfig) text(key string) string {
	node := c.doc[key]
	if node.ShortTag() != "!!str" {
		return ""
	}
	return node.Value
}

// encryption returns what the file says, with Pulumi's precedence.
func (c stackConfig) encryption() encryption {
	provider := c.text(providerKey)
	salt := c.text(saltKey)
	switch {
	case provider != "" && provider != defaultProvider && provider != passphraseProvider:
		return encryption{provider, c.text(dataKeyKey)}
	case provider == passphraseProvider || salt != "":
		return encryption{passphraseProvider, salt}
	}
	return encryption{}
}

// demands returns the file's encryption if it counts: the user chose it, or values
// depend on it. Otherwise it is only what an earlier run left behind.
func (c stackConfig) demands() encryption {
	if c.own || c.hasSecureValues() {
		return c.encryption()
	}
	return encryption{}
}

func (c stackConfig) hasSecureValues() bool {
	values := c.doc["config"]
	return holdsSecure(&values)
}

func holdsSecure(node *yaml.Node) bool {
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 && node.Content[0].Value == "secure" {
		return node.Content[1].ShortTag() == "!!str"
	}
	return slices.ContainsFunc(node.Content, holdsSecure)
}

// write puts the configuration at path, with e in place of its own encryption.
func (c stackConfig) write(path string, e encryption) error {
	settings := map[string]string{}
	switch {
	case e.usesKeyService():
		settings[providerKey] = e.provider
		settings[dataKeyKey] = e.key
	case e.provider == passphraseProvider:
		settings[saltKey] = e.key
	}
	doc := maps.Clone(c.doc)
	changed := false
	for _, key := range []string{providerKey, dataKeyKey, saltKey} {
		value := settings[key]
		changed = changed || value != c.text(key)
		delete(doc, key)
		if value != "" {
			doc[key] = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
		}
	}
	if path == c.path && !changed {
		return nil
	}
	return writeDocument(path, doc)
}
