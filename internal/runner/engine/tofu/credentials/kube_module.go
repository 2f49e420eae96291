package credentials

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

const (
	// usualKubeconfig is where the file is if nothing says otherwise. A module that spells this out means only that.
	usualKubeconfig = "~/.kube/config"
	// helmConnection holds, in helm's block, the settings that the other two have at the top.
	helmConnection = "kubernetes"
)

// needs is what a module's provider blocks leave to the environment.
type needs struct {
	file, context bool
}

// settleModule makes the module's blocks follow the environment, or finds that they choose for themselves.
// named, unless empty, is that by which the user has chosen the cluster. No block may then choose another.
func (b *builder) settleModule(named string) (needs, error) {
	cloud, _ := cloudNamed(contract.CloudKubernetes)
	var n needs
	for _, c := range configsOf(b.in.Module, cloud.Providers) {
		if b.dropUsualPath(c) {
			n = needs{file: true, context: true}
			continue
		}
		cluster := firstSetting(c, "host", "config_path", "config_paths")
		context := firstSetting(c, "config_context", "config_context_cluster")
		own := cmp.Or(cluster, context)
		beaten := cmp.Or(named, fileBeatenBy(c))
		if own != "" && beaten != "" {
			const format = "the module chooses its own cluster (%s), which would beat %s: remove one of them"
			return n, fault.Refused(format, own, beaten)
		}
		n.file = n.file || cluster == ""
		n.context = n.context || own == ""
	}
	return n, nil
}

// dropUsualPath overrides a block whose only setting for the connection is the usual kubeconfig.
func (b *builder) dropUsualPath(c tfmodule.ProviderConfig) bool {
	prefix := connectionPrefix(c)
	if c.Settings[prefix+"config_path"].Text != usualKubeconfig || c.Dir != b.in.Module.Dirs[0] {
		return false
	}
	for name := range c.Settings {
		if strings.HasPrefix(name, prefix) && name != prefix+"config_path" {
			return false
		}
	}
	body := b.override.block(c)
	switch {
	case prefix == "":
		body.SetAttributeValue("config_path", cty.NullVal(cty.String))
	case c.Settings[helmConnection].Block: // until version 3
		body.AppendNewBlock(helmConnection, nil)
	default:
		body.SetAttributeValue(helmConnection, cty.EmptyObjectVal)
	}
	return true
}

// fileBeatenBy returns the variable, if any, that names a kubeconfig in vain, since a block has the usual one.
func fileBeatenBy(c tfmodule.ProviderConfig) string {
	if c.Settings[connectionPrefix(c)+"config_path"].Text != usualKubeconfig {
		return ""
	}
	for _, name := range []string{pathVariable, pathsVariable, usualVariable} {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

func connectionPrefix(c tfmodule.ProviderConfig) string {
	if c.Provider.Type == "helm" {
		return helmConnection + "."
	}
	return ""
}

// firstSetting says where a block sets the first of some settings. It is empty if there is none.
func firstSetting(c tfmodule.ProviderConfig, names ...string) string {
	// An expression may hold any of them.
	if whole, ok := c.Settings[helmConnection]; ok && !whole.Nested {
		return fmt.Sprintf("%s at %s:%d", helmConnection, whole.File, whole.Line)
	}
	for _, name := range names {
		if setting, ok := c.Settings[connectionPrefix(c)+name]; ok {
			return fmt.Sprintf("%s at %s:%d", name, setting.File, setting.Line)
		}
	}
	return ""
}
