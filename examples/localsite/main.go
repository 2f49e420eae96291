// Command localsite is an example component, written the way Planton's are: a
// Pulumi program that reads a protobuf stack input from a file. Like them it
// checks its rules, and leaves defaults to the CLI that starts it.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"buf.build/go/protovalidate"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"google.golang.org/protobuf/encoding/protojson"
	"sigs.k8s.io/yaml"

	"github.com/planton-mirror/planton-mirror/examples/api"
)

// release is stamped at build time, so that one release's binary differs from the next.
var release = "dev"

const providerVersion = "1.0.0"

func main() { pulumi.Run(deploy) }

func loadInput() (*api.LocalSiteStackInput, error) {
	text := []byte(os.Getenv("STACK_INPUT_YAML"))
	var err error
	if len(text) == 0 {
		if text, err = os.ReadFile(os.Getenv("STACK_INPUT_YAML_FILE")); err != nil {
			return nil, fmt.Errorf("read the stack input: %w", err)
		}
	}
	if text, err = yaml.YAMLToJSON(text); err != nil {
		return nil, err
	}
	input := &api.LocalSiteStackInput{}
	if err := protojson.Unmarshal(text, input); err != nil {
		return nil, err
	}
	return input, protovalidate.Validate(input.GetTarget().GetSpec())
}

// summary is the content of site.json.
type summary struct {
	Title       string `json:"title"`
	Theme       string `json:"theme"`
	MaxAge      int32  `json:"maxAge"`
	Version     string `json:"version,omitempty"`
	Account     string `json:"account,omitempty"`
	KubeContext string `json:"kubeContext,omitempty"`
	Release     string `json:"release"`
}

func deploy(ctx *pulumi.Context) error {
	input, err := loadInput()
	if err != nil {
		return err
	}
	spec := input.GetTarget().GetSpec()
	site, err := json.MarshalIndent(summary{spec.GetTitle(), spec.GetTheme().String(), spec.GetMaxAge(), spec.GetVersion(),
		input.GetProviderConfig().GetAccount(), os.Getenv("KUBE_CTX"), release}, "", "  ")
	if err != nil {
		return err
	}
	files := map[string]string{"site.json": string(site) + "\n"}
	for _, page := range spec.GetPages() {
		files[page.GetName()+".txt"] = fmt.Sprintf("%s\n\n%s\n%s", spec.GetTitle(), page.GetBody(), spec.GetFooter().GetText())
	}
	for name, content := range files {
		var file struct{ pulumi.CustomResourceState }
		properties := pulumi.StringMap{"path": pulumi.String(filepath.Join(spec.GetDirectory(), name)), "content": pulumi.String(content)}
		if err := ctx.RegisterResource("files:index:File", name, properties, &file, pulumi.Version(providerVersion)); err != nil {
			return err
		}
	}
	ctx.Export("directory", pulumi.String(spec.GetDirectory()))
	ctx.Export("title", pulumi.String(spec.GetTitle()))
	return nil
}
