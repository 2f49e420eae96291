package pulumidist

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestPluginsFromModules(t *testing.T) {
	var info gobin.Info
	for line := range strings.Lines(`github.com/pulumi/pulumi/sdk/v3 v3.209.0
github.com/pulumi/pulumi-kubernetes/sdk/v4 v4.18.4
github.com/pulumi/pulumi-gcp/sdk/v9 v9.4.0
github.com/pulumi/pulumi-azure-native-sdk/network/v3 v3.1.0
github.com/pulumi/pulumi-azure-native-sdk/v3 v3.2.0
github.com/pulumiverse/pulumi-scaleway/sdk v1.2.4-0.20260101000000-abcdefabcdef
github.com/pulumi/pulumi-local/sdk v0.0.0-20260101000000-abcdefabcdef
example.com/widgets v1.0.0`) {
		fields := strings.Fields(line)
		info.Modules = append(info.Modules, gobin.Module{Path: fields[0], Version: fields[1]})
	}
	plugins := Plugins(info, []source.Rule{{Module: "github.com/pulumi/pulumi-gcp", Exclude: true},
		{Module: "example.com/widgets", Name: "widget", Version: "2.0.0"}})
	tk.Equal(t, "plugins", fmt.Sprint(plugins),
		"[resource-azure-native-v3.2.0 resource-kubernetes-v4.18.4 resource-scaleway-v1.2.3 resource-widget-v2.0.0]")
	tk.Equal(t, "a third party's server", plugins[2].Server, "github://api.github.com/pulumiverse/pulumi-scaleway")
}
