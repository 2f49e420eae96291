package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Offer gives tofu these providers and no way to any other, with a lock file that holds it to their hashes.
// It returns the CLI configuration to run with. root is the folder that they are all installed in.
func (w *Workspace) Offer(all []providers.Installed, root string) (configFile string, err error) {
	mirror := filepath.Join(w.Private, "providers")
	if err := link(all, mirror); err != nil {
		mirror = root // where links are not allowed, as on Windows, tofu copies what it needs from there
	} else if err := link(all, filepath.Join(w.Dir, dataDir, "providers")); err != nil {
		return "", err
	}
	if err := os.MkdirAll(mirror, 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(w.Dir, tfmodule.LockFile), lockFile(all), 0o600); err != nil {
		return "", err
	}
	configFile = filepath.Join(w.Private, "cli.tfrc")
	return configFile, os.WriteFile(configFile, cliConfig(mirror), 0o600)
}

// link makes dir an unpacked mirror of links. In tofu's own folder, those spare init a second hashing of each provider.
func link(all []providers.Installed, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, provider := range all {
		path := filepath.Join(dir, providers.PathOf(provider.Package))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(provider.Dir, path); err != nil {
			return err
		}
	}
	return nil
}

// lockFile has h1: hashes, since tofu checks no other against a folder.
func lockFile(all []providers.Installed) []byte {
	file := hclwrite.NewEmptyFile()
	for _, provider := range all {
		block := file.Body().AppendNewBlock("provider", []string{provider.Package.Provider.String()}).Body()
		block.SetAttributeValue("version", cty.StringVal(provider.Package.Version))
		if provider.Constraint != "" {
			block.SetAttributeValue("constraints", cty.StringVal(provider.Constraint))
		}
		block.SetAttributeValue("hashes", cty.ListVal([]cty.Value{cty.StringVal(provider.H1)}))
	}
	return file.Bytes()
}

// cliConfig takes the place of the user's, which could name a registry, a cache or a provider of its own.
// That file is in HCL's first syntax, which has no templates, and quotes as Go does.
func cliConfig(mirror string) []byte {
	const format = "provider_installation {\n  filesystem_mirror {\n    path = %s\n  }\n}\n"
	return fmt.Appendf(nil, format, strconv.Quote(mirror))
}
