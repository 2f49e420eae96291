package source_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestTemplates(t *testing.T) {
	const binary, module, other = "pulumi-vpc_windows_amd64.exe.gz", "terraform-vpc.zip", "notes.txt"
	for _, c := range []struct{ template, asset, want string }{
		{"/{tag}/{kind}/{platform}{exe}.gz", binary, "/v1%2Bx/vpc/windows_amd64.exe.gz"},
		{"/{version}/{os}/{arch}/{engine}-{kind}", binary, "/1%2Bx/windows/amd64/pulumi-vpc"},
		{"/{kind}/{platform}.gz", module, ""},
		{"/{kind}/module.zip", module, "/vpc/module.zip"},
		{"/{kind}/module.zip", binary, ""},
		{"/{kind}/module.zip", other, ""},
		{"/{engine}/{file}", binary, "/pulumi/vpc_windows_amd64.exe.gz"},
		{"/{engine}/{file}", other, ""},
		{"/{asset}", other, "/notes.txt"},
	} {
		got, _ := source.Expand(c.template, tk.Name("a/b/v1+x/"+c.asset))
		tk.Equal(t, c.template+" for "+c.asset, got, c.want)
	}
}

func TestATemplateMustTellAssetsApart(t *testing.T) {
	for template, word := range map[string]string{
		"https://h/{tag}/{platform}.gz": "needs {asset}, {file} or {kind}",
		"https://h/{kind}/{os}.gz":      "both {os} and {arch}",
		"https://h/{component}.gz":      "{kind}, {platform}",
		"download":                      "downloads",
	} {
		tk.Is(t, source.Source{Name: "a/b", Origins: []string{template}}.Validate(), fault.ErrInvalid, word)
	}
	sound := []string{"https://h/{kind}/{os}-{arch}{exe}.gz", "https://h/{kind}.zip", source.Downloads}
	tk.OK(t, source.Source{Name: "a/b", Origins: sound}.Validate())
}

func TestFormat1ReadsEveryDefinition(t *testing.T) {
	for _, c := range []struct {
		source source.Source
		want   string
	}{
		{source.NewSet().Get("plantonhq/planton"),
			"[https://downloads.planton.dev/releases/{tag}/modules/{engine}/{file} github]"},
		{source.Source{Name: "a/b", Origins: []string{"https://h/{kind}.zip", "https://h/{asset}"}},
			"[hosted https://h/{asset}]"},
		{source.Source{Name: "a/b", Origins: []string{source.Hosted}}, "[hosted]"},
	} {
		text := tk.Must(json.Marshal(c.source))
		var old struct{ Origins []string }
		tk.OK(t, json.Unmarshal(text, &old))
		tk.Equal(t, "what format 1 reads", fmt.Sprint(old.Origins), c.want)
		var back source.Source
		tk.OK(t, json.Unmarshal(text, &back))
		tk.Equal(t, "what this version reads", fmt.Sprint(back), fmt.Sprint(c.source))
	}
}

func TestAnOldDefinitionOfABuiltInSourceGetsTodaysHosts(t *testing.T) {
	const old = `{"name": "plantonhq/planton",
		"origins": ["https://downloads.planton.dev/releases/{tag}/modules/{engine}/{file}", "github"]}`
	var s source.Source
	tk.OK(t, json.Unmarshal([]byte(old), &s))
	tk.Equal(t, "the origins", fmt.Sprint(s.Origins), "[downloads github]")
}
