package backend

import (
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"
)

// givenValue returns the user's last value for a setting, from a pair or from a file.
func (b Backend) givenValue(name string) (string, bool) {
	for _, setting := range slices.Backward(b.given) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value, true
		}
		inFile, _ := settingsIn(setting)
		if value, ok := inFile[name]; ok {
			return value, true
		}
	}
	return "", false
}

// mayBeGiven reports whether the user's settings have a name, or include a file that cannot be looked into.
func (b Backend) mayBeGiven(name string) bool {
	isOpaque := func(setting string) bool {
		_, isRead := settingsIn(setting)
		return !isRead && !strings.Contains(setting, "=")
	}
	_, isGiven := b.givenValue(name)
	return isGiven || slices.ContainsFunc(b.given, isOpaque)
}

// settingsIn returns the strings in a file of settings. It leaves a pipe, which can be read once, for tofu.
func settingsIn(path string) (settings map[string]string, isRead bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	parse := hclparse.NewParser().ParseHCLFile
	if strings.HasSuffix(path, ".json") {
		parse = hclparse.NewParser().ParseJSONFile
	}
	file, problems := parse(path)
	if problems.HasErrors() {
		return nil, false
	}
	attributes, _ := file.Body.JustAttributes() // blocks, such as assume_role, are passed over
	settings = map[string]string{}
	for name, attribute := range attributes {
		value, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			return nil, false
		}
		if value.Type() == cty.String && !value.IsNull() {
			settings[name] = value.AsString()
		}
	}
	return settings, true
}
