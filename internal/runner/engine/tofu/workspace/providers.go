package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// ConfigFile is the CLI configuration to run with. It has no way to a registry.
func (w *Workspace) ConfigFile() string { return filepath.Join(w.Private, "cli.tfrc") }

func (w *Workspace) providersDir() string { return filepath.Join(w.Dir, dataDir, "providers") }

// canLink is false where symbolic links are not allowed, as for most users of Windows.
func (w *Workspace) canLink() bool {
	probe := filepath.Join(w.Private, "probe")
	os.Remove(probe)
	defer os.Remove(probe)
	return os.Symlink(w.Private, probe) == nil
}

// OfferToInit readies the workspace for tofu's init, which is to be followed by [Workspace.Offer].
//
// init would hash each provider up to three times, and starts none. So it gets an empty file in the place of each,
// by which it still finds out whether the module or the state needs any other.
// Where no link can be made, it gets the real ones in root instead, and copies them.
func (w *Workspace) OfferToInit(all []providers.Installed, root string) error {
	if err := os.RemoveAll(w.providersDir()); err != nil {
		return err
	}
	if !w.canLink() {
		return w.configure(all, root)
	}
	mirror := filepath.Join(w.Private, "placeholders")
	if err := machine.EmptyDir(mirror, 0o700); err != nil {
		return err
	}
	unhashed := slices.Clone(all)
	for i, provider := range all {
		unhashed[i].H1 = ""
		dir := filepath.Join(mirror, providers.PathOf(provider.Package))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		empty := filepath.Join(dir, "terraform-provider-"+provider.Package.Provider.Type)
		if err := os.WriteFile(empty, nil, 0o600); err != nil {
			return err
		}
	}
	return w.configure(unhashed, mirror)
}

// Offer links the workspace to these providers, with a lock file that holds tofu to their hashes.
// root is the folder that they are all installed in.
func (w *Workspace) Offer(all []providers.Installed, root string) error {
	if !w.canLink() {
		return w.configure(all, root)
	}
	if err := os.RemoveAll(w.providersDir()); err != nil {
		return err
	}
	for _, provider := range all {
		path := filepath.Join(w.providersDir(), providers.PathOf(provider.Package))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(provider.Dir, path); err != nil {
			return err
		}
	}
	return w.configure(all, root)
}

func (w *Workspace) configure(all []providers.Installed, mirror string) error {
	if len(all) == 0 {
		mirror = w.Private // the other may not exist
	}
	if err := replace(filepath.Join(w.Dir, tfmodule.LockFile), lockFile(all)); err != nil {
		return err
	}
	return replace(w.ConfigFile(), cliConfig(mirror))
}

// replace removes the file first, since ext4 takes a truncation for a sign to flush it.
func replace(path string, data []byte) error {
	os.Remove(path)
	return os.WriteFile(path, data, 0o600)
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
		if provider.H1 != "" {
			block.SetAttributeValue("hashes", cty.ListVal([]cty.Value{cty.StringVal(provider.H1)}))
		}
	}
	return file.Bytes()
}

// cliConfig takes the place of the user's, which could name a registry, a cache or a provider of its own.
// That file is in HCL's first syntax, which has no templates, and quotes as Go does.
func cliConfig(mirror string) []byte {
	const format = "provider_installation {\n  filesystem_mirror {\n    path = %s\n  }\n}\n"
	return fmt.Appendf(nil, format, strconv.Quote(mirror))
}
