package tfmodule_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func refusal(files fs.FS) error {
	_, err := tfmodule.Read(files, ".", tofudist.TofuRegistry)
	return err
}

func calling(source string) string { return fmt.Sprintf("module \"m\" {\n source = %s\n}", source) }

func TestWhatIsRefused(t *testing.T) {
	const entry = `provider "a.b/c/d" { version = "1.0.0" }` + "\n"
	locked := func(text string) texts { return texts{"a.tf": "", tfmodule.LockFile: text} }
	for want, files := range map[string]texts{
		"no .tf file at its top":               {"sub/a.tf": ""},
		"a.tf:2: ":                             {"a.tf": "\nresource \"a\" {"},
		"a.tf.json:3: ":                        {"a.tf.json": "{\n\n,}"},
		"a.tf:1: Missing name for resource":    {"a.tf": `resource "a" {}`},
		`"v" is already declared at a.tf:1`:    {"a.tf": `variable "v" {}`, "b.tf": `variable "v" {}`},
		`a.tf:1: the module "m" has a remote`:  {"a.tf": calling(`"acme/vpc/aws"`)},
		"outside the files":                    {"a.tf": calling(`"../up"`)},
		"gone cannot be read":                  {"a.tf": calling(`"./gone"`)},
		"folder b has no .tf file":             {"a.tf": calling(`"./b"`), "b/README": ""},
		`b/b.tf:1: the module "m" leads back`:  {"a.tf": calling(`"./b"`), "b/b.tf": calling(`"../"`)},
		"a.tf:2: source must be written out":   {"a.tf": calling(`"./${var.x}"`)},
		"has no source":                        {"a.tf": `module "m" {}`},
		`a.tf:3: "a/b/c/d" is not a provider`:  {"a.tf": requiring(`a = { source = "a/b/c/d" }`)},
		`main.tf:3: "latest" is not a version`: constrained("latest"),
		"a number is too long":                 constrained("1.99999999999999999999"),
		"terraform.tfvars:1: ":                 {"a.tf": "", "terraform.tfvars": "a ="},
		"lock.hcl:1: version must be an exact": locked(`provider "a.b/c/d" { version = "~> 1.0" }`),
		"lock.hcl:2: a.b/c/d is locked twice":  locked(entry + entry),
		"a hash must start with its scheme":    lockedBy(tofudist.TofuRegistry, `"abc"`),
		"a.tf is over 1 MiB":                   {"a.tf": strings.Repeat("#", 1<<20+1)},
	} {
		t.Run(want, func(t *testing.T) { tk.Is(t, refusal(files.fs()), fault.ErrInvalid, want) })
	}
}

func TestARemoteSourceIsNotQuoted(t *testing.T) {
	err := refusal(texts{"a.tf": calling(`"git::https://me:hunter2@git.example/m"`)}.fs())
	tk.Is(t, err, fault.ErrInvalid, "vendor it")
	tk.Lacks(t, err.Error(), "hunter2")
}

func TestTooManyFiles(t *testing.T) {
	files := texts{}
	for i := range 2001 {
		files[fmt.Sprint(i, ".tf")] = ""
	}
	tk.Is(t, refusal(files.fs()), fault.ErrInvalid, "too large")
}

func TestDepthIsBounded(t *testing.T) {
	const times = 11_000
	for what, expression := range map[string]string{
		"brackets":     strings.Repeat("[", times),
		"wrong closer": strings.Repeat("(]", times),
		"signs":        "(" + strings.Repeat("-\n", times),
		"a loop":       "{\nfor a in b : a => " + strings.Repeat("!\n", times),
		"conditions":   strings.Repeat("a?{}:", times/2),
		"directives":   `"` + strings.Repeat("%{if a}", times),
	} {
		t.Run(what, func(t *testing.T) {
			tk.Is(t, refusal(texts{"a.tf": "x = " + expression}.fs()), fault.ErrInvalid, "nested too deeply")
		})
	}
	tk.Is(t, refusal(texts{"a.tf.json": strings.Repeat("[", times)}.fs()), fault.ErrInvalid, "depth")
	tk.Is(t, refusal(texts{"a.tf": "x = " + strings.Repeat("9", times)}.fs()), fault.ErrInvalid, "too long")
}

func TestNothingIsComputed(t *testing.T) {
	module := read(t, texts{"a.tf": `
		variable "a" { type = object({ b = optional(string, "x${1e999999999}") }) }
		provider "c" {
			d = "x${1e999999999}"
			e = 1e999999999
		}`})
	tk.Equal(t, "the template is literal", module.Configs[0].Settings["d"].Literal, false)
}

func TestLengthIsNotDepth(t *testing.T) {
	const times = 11_000
	list, text := strings.Repeat("1,", times), strings.Repeat("a\n", times)
	read(t, texts{"a.tf": "locals {\n a = [" + list + "]\n b = <<END\n" + text + "END\n}"})
}

func TestAZipIsReadAndItsDamageFound(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry := tk.Must(archive.CreateHeader(&zip.FileHeader{Name: "main.tf", Method: zip.Store}))
	tk.Must(entry.Write([]byte(`resource "random_id" "a" {}`)))
	tk.OK(t, archive.Close())
	open := func(data []byte) fs.FS { return tk.Must(zip.NewReader(bytes.NewReader(data), int64(len(data)))) }

	module := tk.Must(tfmodule.Read(open(packed.Bytes()), ".", tofudist.TofuRegistry))
	tk.Equal(t, "providers", providersOf(module), "hashicorp/random")
	damaged := bytes.Replace(packed.Bytes(), []byte("random"), []byte("rondom"), 1)
	tk.Is(t, refusal(open(damaged)), artifact.ErrCorrupt, "main.tf")
}

func FuzzRead(f *testing.F) {
	f.Add("main.tf", constrained("~> 1.2, != 1.3.0-rc1+a")["main.tf"]+calling(`"./"`))
	f.Add("main.tf", "provider \"helm\" {\n a { b = [{ c = 1e3 }] }\n}\nlocals { a = [for b in var.c : try(b.d, b)] }")
	f.Add("override.tf.json", `{"provider": {"a": [{"alias": "b", "c": {"d": null}}]}, "variable": {"a": {}}}`)
	f.Add(tfmodule.LockFile, lockedBy(tofudist.TofuRegistry, `"h1:a"`)[tfmodule.LockFile])
	f.Fuzz(func(t *testing.T, name, text string) {
		files := texts{"base.tf": `data "db_a" "b" {}`}
		files[name] = text
		module, err := tfmodule.Read(files.fs(), ".", tofudist.TofuRegistry)
		if err != nil {
			tk.Equal(t, "the error has a kind", fault.Known(err), true)
			return
		}
		module.Uses()
		for _, need := range module.Providers {
			_, _ = need.Choose(offering(onOffer...))
		}
	})
}
