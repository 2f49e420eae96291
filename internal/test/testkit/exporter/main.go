// Command exporter plays a component with each kind of output that makes changes hard to tell.
// Its variables give the values, and the path of its one file.
package main

import (
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	_ "github.com/planton-mirror/planton-mirror/examples/api" // the schema of the kind LocalSite
)

func main() { pulumi.Run(run) }

func run(ctx *pulumi.Context) error {
	if _, err := os.Stat(os.Getenv("IAC_INPUT_YAML_FILE")); err != nil {
		return err
	}
	var file struct {
		pulumi.CustomResourceState
		// The provider has no such property, so every preview takes it for unknown.
		Unset pulumi.StringOutput `pulumi:"unset"`
	}
	properties := pulumi.StringMap{"path": pulumi.String(os.Getenv("EXPORTER_FILE")), "content": pulumi.String("")}
	if err := ctx.RegisterResource("files:index:File", "file", properties, &file, pulumi.Version("1.0.0")); err != nil {
		return err
	}
	ctx.Export("id", file.ID())
	ctx.Export("nested", pulumi.Map{"plain": pulumi.String(os.Getenv("EXPORTER_PLAIN")), "unset": file.Unset})
	ctx.Export("token", pulumi.ToSecret(os.Getenv("EXPORTER_SECRET")))
	ctx.Export("unset", file.Unset)
	ctx.Export("unset_secret", pulumi.ToSecret(file.Unset))
	return nil
}
