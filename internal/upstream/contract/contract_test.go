package contract

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEveryLayoutLeadsToTheSameName(t *testing.T) {
	for path, want := range map[string]string{
		"modules/pulumi/awsvpc_linux_amd64.gz":                "pulumi-awsvpc_linux_amd64.gz",
		"modules/pulumi/awsvpc/v1alpha1_linux_amd64.gz":       "pulumi-awsvpc_linux_amd64.gz",
		"modules/pulumi/awsvpc/linux_amd64.gz":                "pulumi-awsvpc_linux_amd64.gz",
		"modules/pulumi/awsvpc/linux_arm64.gz":                "pulumi-awsvpc_linux_arm64.gz",
		"modules/pulumi/awsvpc/windows_amd64.exe.gz":          "pulumi-awsvpc_windows_amd64.exe.gz",
		"modules/pulumi/awsvpc/v1alpha1_windows_amd64.exe.gz": "pulumi-awsvpc_windows_amd64.exe.gz",
		"modules/terraform/awsvpc.zip":                        "terraform-awsvpc.zip",
		"modules/terraform/awsvpc/v1alpha1.zip":               "terraform-awsvpc.zip",
		"modules/terraform/awsvpc/module.zip":                 "terraform-awsvpc.zip",
	} {
		tk.Equal(t, path, AssetAt(path), want)
		module, layout, _ := ModuleAt(path)
		tk.Equal(t, "back from "+want, layout.Path(module), path)
	}
}

func TestAnyOtherFileIsNamedByItsPath(t *testing.T) {
	for path, want := range map[string]string{
		"content/catalog-bundle.zip":             CatalogBundle,
		"modules/pulumi/awsvpc/source.zip":       "modules~pulumi~awsvpc~source.zip",
		"modules/pulumi/awsvpc/windows_amd64.gz": "modules~pulumi~awsvpc~windows_amd64.gz",
		"pulumi-awsvpc_linux_amd64.gz":           "~pulumi-awsvpc_linux_amd64.gz",
	} {
		tk.Equal(t, path, AssetAt(path), want)
		back, ok := FilePath(want)
		tk.Equal(t, "back from "+want, fmt.Sprint(back, " ", ok), path+" true")
	}
}

func TestNoSecondNameForAFile(t *testing.T) {
	for _, asset := range []string{
		"cli.tar.gz", "modules~pulumi~awsvpc~linux_amd64.gz", "~content~a.zip", "a~~b", "a~.~b", "a~..~b", "a~",
	} {
		_, ok := FilePath(asset)
		tk.Equal(t, asset+" is a path", ok, false)
	}
}

func TestModuleDigestIsUpstreams(t *testing.T) {
	got := ModuleDigest(map[string]string{"module.zip": "00"})
	tk.Equal(t, "the digest", got, "3747d0b99153eed607c17e0d17ee4de76b4e08f166e35951b202b9aaf6f6de2b")
}

func manifestText(sum string) string {
	digest := ModuleDigest(map[string]string{"module.zip": sum})
	return fmt.Sprintf(`{"formatVersion": 2, "releaseTag": "v1.0.0", "engine": "terraform", "later": true,
		"modules": {"catalog/aws/awsvpc/iac/tf": {"digest": %q, "artifacts": {"module.zip": %q}}}}`, digest, sum)
}

func TestAManifestGivesDigestsByAsset(t *testing.T) {
	sum := strings.Repeat("ab", 32)
	m, err := ParseManifest([]byte(manifestText(sum)), "v1.0.0", Terraform)
	tk.OK(t, err)
	tk.Equal(t, "the digest", m["terraform-awsvpc.zip"].Hex(), sum)
}

func TestADoubtfulManifestIsNotUsed(t *testing.T) {
	sound := manifestText(strings.Repeat("ab", 32))
	for word, c := range map[string]struct {
		text string
		kind error
	}{
		"format 3":             {`{"formatVersion": 3, "modules": []}`, artifact.ErrRefused},
		"not a manifest":       {"<html>", artifact.ErrCorrupt},
		"no formatVersion":     {"{}", artifact.ErrCorrupt},
		"and not of v1.0.0":    {strings.Replace(sound, "v1.0.0", "v0.9.0", 1), artifact.ErrCorrupt},
		"and not of terraform": {strings.Replace(sound, "terraform", "pulumi", 1), artifact.ErrCorrupt},
		"add up to":            {strings.Replace(sound, "abab", "cdab", 1), artifact.ErrCorrupt},
		"not of the form":      {strings.Replace(sound, "aws/awsvpc", "aws/../x", 1), artifact.ErrCorrupt},
		"not a digest":         {manifestText("00"), artifact.ErrCorrupt},
	} {
		_, err := ParseManifest([]byte(c.text), "v1.0.0", Terraform)
		tk.Is(t, err, c.kind, word)
	}
}

func TestDetect(t *testing.T) {
	const july = "dev.planton.provider.aws.awsvpc.v1.AwsVpcStackInput"
	for _, c := range []struct {
		evidence Evidence
		want     Contract
	}{
		{Evidence{Message: "org.openmcf.provider.aws.awsvpc.v1.AwsVpcStackInput", Tag: "v0.3.60"}, Labelled},
		{Evidence{Message: july, Tag: "v0.3.2"}, Labelled},
		{Evidence{Message: july, Tag: "v0.3.2-pulumi.awsvpc.20260702.0"}, Labelled},
		{Evidence{Message: july, Tag: "v0.3.9"}, Moving},
		{Evidence{Message: july}, Moving},
		{Evidence{Message: "dev.planton.aws.awsvpc.v1alpha1.AwsVpcStackInput"}, Catalog},
		{Evidence{Message: "dev.planton.aws.awsvpc.v1alpha1.AwsVpcIacInput"}, Current},
		{Evidence{Message: "acme.WidgetInput", Variables: []string{"STACK_INPUT_YAML_FILE"}}, Labelled},
		{Evidence{Message: "acme.WidgetInput", Variables: []string{"IAC_INPUT_YAML_FILE"}}, Current},
	} {
		tk.Equal(t, fmt.Sprint(c.evidence), Detect(c.evidence).Name, c.want.Name)
	}
}

func TestGuess(t *testing.T) {
	for apiVersion, want := range map[string]Place{
		"aws.project-planton.org/v1": Labels, "aws.openmcf.org/v1": Labels, "aws.planton.dev/v1alpha1": Annotations,
		"aws.planton.dev/v1": Either, "aws.notplanton.dev/v1alpha1": Either, "": Either,
	} {
		tk.Equal(t, apiVersion, Guess(apiVersion).Steering, want)
	}
}

func TestSourcesOfTag(t *testing.T) {
	for tag, want := range map[string][]string{
		"v0.3.26": {FirstSource}, "v0.3.33-cli.20260127.0": {FirstSource}, "main": {FirstSource},
		"v0.6.30": {CurrentSource, FirstSource}, "v1.0.0": {FirstSource, CurrentSource},
	} {
		tk.Equal(t, tag, fmt.Sprint(SourcesOfTag(tag)), fmt.Sprint(want))
	}
}
