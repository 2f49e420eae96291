// Command localsite is an example component, written the way Planton's are: a
// Pulumi program that reads a protobuf input from a file. Like them it
// checks its rules, and leaves defaults to the CLI that starts it.
//
// It links no provider SDK, so a lock must be told of its plugin:
//
//	planton lock -f examples/localsite.yaml --module-version v1.0.0 --plugin resource-files-v1.0.0
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"buf.build/go/protovalidate"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/planton-mirror/planton-mirror/examples/api"
)

// release is stamped at build time, so that one release's binary differs from the next.
var release = "dev"

const providerVersion = "1.0.0"

func main() { pulumi.Run(deploy) }

// readInput returns the input as JSON.
func readInput() ([]byte, error) {
	text, err := inputYAML()
	if err != nil {
		return nil, err
	}
	var document map[string]any // YAML 1.2, in which yes and no are text
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	return json.Marshal(document)
}

func inputYAML() ([]byte, error) {
	if text := os.Getenv("IAC_INPUT_YAML"); text != "" {
		return []byte(text), nil
	}
	return os.ReadFile(os.Getenv("IAC_INPUT_YAML_FILE"))
}

func loadInput() (*api.LocalSiteIacInput, error) {
	text, err := readInput()
	if err != nil {
		return nil, fmt.Errorf("read the input: %w", err)
	}
	input := &api.LocalSiteIacInput{}
	if err := protojson.Unmarshal(text, input); err != nil {
		return nil, err
	}
	if os.Getenv("PLANTON_IAC_OPERATION") == "destroy" {
		return input, nil // a site must be removable even if it breaks a rule
	}
	return input, protovalidate.Validate(input.GetTarget().GetSpec())
}

// summary is the content of site.json.
type summary struct {
	Title       string `json:"title"`
	Theme       string `json:"theme"`
	MaxAge      int32  `json:"maxAge"`
	Version     string `json:"version,omitempty"`
	Owner       string `json:"owner,omitempty"`
	Account     string `json:"account,omitempty"`
	KubeContext string `json:"kubeContext,omitempty"`
	Release     string `json:"release"`
}

// siteFiles returns the content of each file, by its name.
func siteFiles(input *api.LocalSiteIacInput) (map[string]string, error) {
	spec := input.GetTarget().GetSpec()
	site, err := json.MarshalIndent(summary{
		Title:       spec.GetTitle(),
		Theme:       spec.GetTheme().String(),
		MaxAge:      spec.GetMaxAge(),
		Version:     spec.GetVersion(),
		Owner:       spec.GetOwner().GetValue(),
		Account:     input.GetProviderConfig().GetAccount(),
		KubeContext: os.Getenv("KUBE_CTX"),
		Release:     release,
	}, "", "  ")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"site.json": string(site) + "\n"}
	for _, page := range spec.GetPages() {
		text := fmt.Sprintf("%s\n\n%s\n%s", spec.GetTitle(), page.GetBody(), spec.GetFooter().GetText())
		files[page.GetName()+".txt"] = text
	}
	return files, nil
}

func deploy(ctx *pulumi.Context) error {
	input, err := loadInput()
	if err != nil {
		return err
	}
	spec := input.GetTarget().GetSpec()
	files, err := siteFiles(input)
	if err != nil {
		return err
	}
	// A delete hook fires only if the program runs for a destroy.
	farewell, err := ctx.RegisterResourceHook("farewell", func(args *pulumi.ResourceHookArgs) error {
		return ctx.Log.Info("Taking down "+args.Name, nil)
	}, nil)
	if err != nil {
		return err
	}
	hooks := pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeDelete: []*pulumi.ResourceHook{farewell}})
	for name, content := range files {
		var file struct{ pulumi.CustomResourceState }
		properties := pulumi.StringMap{
			"path":    pulumi.String(filepath.Join(spec.GetDirectory(), name)),
			"content": pulumi.String(content),
		}
		err := ctx.RegisterResource("files:index:File", name, properties, &file, pulumi.Version(providerVersion), hooks)
		if err != nil {
			return err
		}
	}
	ctx.Export("directory", pulumi.String(spec.GetDirectory()))
	ctx.Export("title", pulumi.String(spec.GetTitle()))
	if password := spec.GetPassword(); password != "" {
		ctx.Export("edit_key", pulumi.Sprintf("key-%x", sha256.Sum256([]byte(password))))
	}
	return nil
}
