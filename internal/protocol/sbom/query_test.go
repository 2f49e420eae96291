package sbom

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAQueryMatchesByVersion(t *testing.T) {
	info := gobin.Info{Go: "go1.26.9", Modules: []gobin.Module{
		{Path: "golang.org/x/net", Version: "v0.9.0"},
		{Path: "a.io/old", Version: "v3.5.1+incompatible"},
		{Path: "a.io/pseudo", Version: "v0.0.0-20260101000000-abcdefabcdef"},
	}}
	for text, want := range map[string]string{
		"golang.org/x/net":                      "v0.9.0",
		"golang.org/x/ne":                       "",
		"golang.org/x/net@v0.9.0":               "v0.9.0",
		"golang.org/x/net@0.9":                  "v0.9.0",
		"golang.org/x/net@v0.9.1":               "",
		"golang.org/x/net@<v0.50.0":             "v0.9.0",
		"golang.org/x/net@<v0.9.0":              "",
		"golang.org/x/net@<=v0.9.0":             "v0.9.0",
		"golang.org/x/net@>v0.9.0":              "",
		"golang.org/x/net@>= v0.9.0, < v0.10.0": "v0.9.0",
		"golang.org/x/net@>=v0.1.0,<v0.2.0":     "",
		"a.io/old@v3.5.1":                       "v3.5.1+incompatible",
		"a.io/pseudo@<v0.1.0":                   "v0.0.0-20260101000000-abcdefabcdef",
		"stdlib":                                "go1.26.9",
		"stdlib@1.26":                           "go1.26.9",
		"stdlib@<go1.26.10":                     "go1.26.9",
		"stdlib@<v1.26.9":                       "",
		"go@>go1.26rc2,<1.27rc1":                "go1.26.9",
	} {
		got, _ := tk.Must(ParseQuery(text)).Match(info)
		tk.Equal(t, text, got, want)
	}
}

func TestOnlyAGoBinaryLinksTheStandardLibrary(t *testing.T) {
	_, ok := tk.Must(ParseQuery("stdlib")).Match(gobin.Info{})
	tk.Equal(t, "a match", ok, false)
}

func TestOtherSyntaxIsAnError(t *testing.T) {
	for _, text := range []string{
		"", "@v1.0.0", "a.io/b@", "a.io/b@latest", "a.io/b@^1.2", "a.io/b@~1.2", "a.io/b@v1.x", "a.io/b<v1.0.0",
		"a.io/*", "a.io/b@<", "a.io/b@>v1.0.0 <v2.0.0", "a.io/b@v1.0.0,", "stdlib@gone",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := ParseQuery(text)
			tk.Is(t, err, fault.ErrInvalid, "PATH@")
		})
	}
}

func TestARangeThatHoldsNoVersionIsAnError(t *testing.T) {
	for bounds, possible := range map[string]bool{">v9,<v1": false, ">v1.2.0,<=v1.2.0": false,
		">=v1.2.0,<=v1.2.0": true, "<v2,>v1": true} {
		_, err := ParseQuery("golang.org/x/net@" + bounds)
		tk.Equal(t, bounds, err == nil, possible)
	}
}

func TestAModuleThatNothingLinksHasNearOnes(t *testing.T) {
	linked := []string{"golang.org/x/net", "github.com/pulumi/pulumi/sdk/v3"}
	for text, want := range map[string]string{
		"golang.org/x/net/http2":       "golang.org/x/net",
		"golang.org/x/nett":            "golang.org/x/net",
		"github.com/pulumi/pulumi/sdk": "github.com/pulumi/pulumi/sdk/v3",
		"crypto/tls":                   "stdlib",
		"golang.org/x/net@v9":          "",
	} {
		tk.Equal(t, text, strings.Join(tk.Must(ParseQuery(text)).Near(linked), " "), want)
	}
}
