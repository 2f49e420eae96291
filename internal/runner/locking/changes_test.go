package locking

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func pluginAt(version, content string) lockfile.Entry {
	file := lockfile.File{Platform: "linux/amd64", Asset: "a.tar.gz", Digest: verify.Bytes([]byte(content)).Digest}
	return lockfile.Entry{
		Name: "resource-files-" + version, Source: "pulumi/pulumi-files", Tag: version, Files: []lockfile.File{file},
	}
}

func told(before, after []lockfile.Entry) (lines, warnings string) {
	d := difference{path: "L"}
	d.compare("plugin", before, after)
	return strings.Join(d.lines, "\n"), strings.Join(d.warnings, "\n")
}

func TestAPluginMovesAlthoughItsNameHasItsVersion(t *testing.T) {
	first, second := pluginAt("v1.0.0", "a"), pluginAt("v2.0.0", "b")
	lines, warnings := told([]lockfile.Entry{first}, []lockfile.Entry{second})
	tk.Equal(t, "a move", lines, "Moved the plugin resource-files from v1.0.0 to v2.0.0, for every deploy that reads L")
	tk.Equal(t, "its warnings", warnings, "")

	lines, _ = told([]lockfile.Entry{first}, []lockfile.Entry{first, second})
	tk.Equal(t, "one more", lines,
		"Added the plugin resource-files-v2.0.0, at v2.0.0 of pulumi/pulumi-files, beside v1.0.0")
	lines, _ = told([]lockfile.Entry{first, second}, []lockfile.Entry{second})
	tk.Equal(t, "one less", lines, "Dropped the plugin resource-files-v1.0.0, at v1.0.0 of pulumi/pulumi-files")
}

func TestOtherBytesUnderOneVersionAreAWarning(t *testing.T) {
	was, now := pluginAt("v1.0.0", "a"), pluginAt("v1.0.0", "b")
	_, warnings := told([]lockfile.Entry{was}, []lockfile.Entry{now})
	tk.Contains(t, warnings, "WARNING", "was "+was.Files[0].Digest.String(), "now "+now.Files[0].Digest.String())
}

func TestAModuleThatJoinsAnothersProviderSaysSo(t *testing.T) {
	module := func(name, version string) lockfile.Entry {
		return lockfile.Entry{Name: name, Needs: []lockfile.Need{{Name: "aws", Tag: version}}}
	}
	providers := []lockfile.Entry{{Name: "aws", Tag: "5.0.0"}, {Name: "aws", Tag: "6.0.0"}}
	var d difference
	d.compareModules(
		&lockfile.Lock{Providers: providers, Modules: []lockfile.Entry{module("a", "5.0.0"), module("b", "6.0.0")}},
		&lockfile.Lock{Providers: providers[1:], Modules: []lockfile.Entry{module("a", "6.0.0"), module("b", "6.0.0")}})
	tk.Equal(t, "what is told", strings.Join(d.lines, "\n"),
		"Moved the provider aws from 5.0.0 to 6.0.0, for the module a")
}
