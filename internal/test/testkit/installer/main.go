// Command installer plays a Kubernetes component that downloads as it deploys, and also its provider.
//
// It takes a LocalSite, each of whose pages is one download. The start of a page's name says how, and its body where:
//
//	yaml     URL                       the program fetches it, and ignores the status as Pulumi's yaml package does
//	release  REPOSITORY CHART VERSION  a Release of helm/v3; a dash stands for an empty word
//	chart    REPOSITORY CHART VERSION  a Chart of helm/v3, which is only rendered
//	image    IMAGE                     a Pod
//
// In a body, OWNER stands for spec.owner, and as a version OUTPUT for an output that no preview knows.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/planton-mirror/planton-mirror/examples/api"
)

const providerVersion = "1.0.0"

func main() {
	if os.Getenv("PULUMI_MONITOR") == "" {
		serveProvider()
	}
	pulumi.Run(run)
}

// resource has an output that its provider never gives.
type resource struct {
	pulumi.CustomResourceState
	Unset pulumi.StringOutput `pulumi:"unset"`
}

func register(ctx *pulumi.Context, token, name string, inputs pulumi.Map) (*resource, error) {
	var r resource
	return &r, ctx.RegisterResource("kubernetes:"+token, name, inputs, &r, pulumi.Version(providerVersion))
}

func run(ctx *pulumi.Context) error {
	text, err := os.ReadFile(os.Getenv("IAC_INPUT_YAML_FILE"))
	if err != nil {
		return err
	}
	var input api.LocalSiteIacInput
	if err := protojson.Unmarshal(text, &input); err != nil {
		return err
	}
	spec := input.GetTarget().GetSpec()
	for _, page := range spec.GetPages() {
		body := strings.ReplaceAll(page.GetBody(), "OWNER", spec.GetOwner().GetValue())
		if err := deploy(ctx, page.GetName(), body, spec.GetTitle()); err != nil {
			return err
		}
	}
	return nil
}

func deploy(ctx *pulumi.Context, name, body, title string) error {
	switch {
	case strings.HasPrefix(name, "yaml"):
		return applyYAML(ctx, name, body)
	case strings.HasPrefix(name, "image"):
		container := pulumi.Map{"name": pulumi.String(name), "image": pulumi.String(body)}
		pod := pulumi.Map{"containers": pulumi.Array{container}}
		_, err := register(ctx, "core/v1:Pod", name, pulumi.Map{"kind": pulumi.String("Pod"), "spec": pod})
		return err
	case strings.HasPrefix(name, "release"), strings.HasPrefix(name, "chart"):
		return install(ctx, name, body, title)
	}
	return fmt.Errorf("the page %s is no download", name)
}

func applyYAML(ctx *pulumi.Context, name, url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	for i, document := range strings.Split(string(text), "\n---\n") {
		if strings.TrimSpace(document) == "" {
			continue
		}
		_, err := register(ctx, "core/v1:Object", fmt.Sprint(name, i), pulumi.Map{"text": pulumi.String(document)})
		if err != nil {
			return err
		}
	}
	return nil
}

func install(ctx *pulumi.Context, name, body, title string) error {
	words := strings.Fields(body)
	if len(words) != 3 {
		return errors.New("write REPOSITORY CHART VERSION")
	}
	for i, word := range words {
		words[i] = strings.TrimPrefix(word, "-")
	}
	version := pulumi.String(words[2]).ToStringOutput()
	if words[2] == "OUTPUT" {
		earlier, err := register(ctx, "core/v1:Nothing", name+"-earlier", nil)
		if err != nil {
			return err
		}
		version = earlier.Unset
	}
	if strings.HasPrefix(name, "chart") {
		return render(ctx, name, words[0], words[1], version)
	}
	_, err := register(ctx, "helm.sh/v3:Release", name, pulumi.Map{
		"name":           pulumi.String(name),
		"repositoryOpts": pulumi.Map{"repo": pulumi.String(words[0])},
		"chart":          pulumi.String(words[1]),
		"version":        version,
		"values":         pulumi.Map{"title": pulumi.ToSecret(title)},
	})
	return err
}

// render asks the provider only once the version is known, as Pulumi's Chart does.
func render(ctx *pulumi.Context, name, repository, chart string, version pulumi.StringOutput) error {
	var component struct{ pulumi.ResourceState }
	if err := ctx.RegisterComponentResource("kubernetes:helm.sh/v3:Chart", name, &component); err != nil {
		return err
	}
	rendered := version.ApplyT(func(version string) (string, error) {
		options, err := json.Marshal(templateOptions{
			Release: name, Chart: chart, Version: version, Fetch: fetchOptions{Repository: repository},
		})
		if err != nil {
			return "", err
		}
		args := struct {
			Options string `pulumi:"jsonOpts"`
		}{string(options)}
		var result struct {
			Text string `pulumi:"text"`
		}
		err = ctx.Invoke("kubernetes:helm:template", &args, &result, pulumi.Version(providerVersion))
		return result.Text, err
	})
	ctx.Export(name, rendered)
	return nil
}

type templateOptions struct {
	Release string       `json:"release_name"`
	Chart   string       `json:"chart"`
	Version string       `json:"version"`
	Fetch   fetchOptions `json:"fetch_opts"`
}

type fetchOptions struct {
	Repository string `json:"repo"`
}
