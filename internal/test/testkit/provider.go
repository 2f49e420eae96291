package testkit

import (
	"path/filepath"
	"runtime"
	"testing"
)

// Provider returns a real provider of HashiCorp's, such as random, from where conda-forge puts it beside tofu.
func Provider(t testing.TB, name string) (program, version string) {
	t.Helper()
	prefix := filepath.Dir(filepath.Dir(Need(t, "tofu")))
	pattern := filepath.Join(prefix, "plugins", "*", "hashicorp", name, "*", runtime.GOOS+"_"+runtime.GOARCH, "*")
	found := Must(filepath.Glob(pattern))
	if len(found) == 0 {
		Skip(t, "conda-forge's terraform-provider-"+name+" is not installed beside tofu")
	}
	return found[0], filepath.Base(filepath.Dir(filepath.Dir(found[0])))
}
