package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Expand returns the URL at which an origin has the name. It reports false if
// the template has a placeholder that this kind of asset cannot fill.
func Expand(origin string, name artifact.Name) (string, bool) {
	if host, project, ok := GitLab(origin); ok {
		origin = GitLabAPI(host, project) + "/{tag}/downloads/{asset}"
	}
	if wanted, ok := contract.TemplateEngine(origin); ok {
		module, isModule := contract.ParseModule(name.Asset())
		if !isModule || module.Engine != wanted {
			return "", false
		}
		origin = module.Fill(origin)
	}
	engine, file, _ := strings.Cut(name.Asset(), "-")
	ofEngine := engine == string(contract.Pulumi) || engine == string(contract.Terraform)
	if !ofEngine && containsAny(origin, "{engine}", "{file}") {
		return "", false
	}
	return strings.NewReplacer(
		"{tag}", Escape(name.Tag()), "{version}", Escape(strings.TrimPrefix(name.Tag(), "v")),
		"{asset}", Escape(name.Asset()), "{engine}", engine, "{file}", Escape(file),
	).Replace(origin), true
}

func containsAny(s string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(s, word) {
			return true
		}
	}
	return false
}

// sampleURL expands a template for an asset that it can locate.
func sampleURL(origin string) string {
	engine, _ := contract.TemplateEngine(origin)
	sample := contract.Module{Engine: engine, Kind: "kind", OS: "linux", Arch: "amd64"}
	name, _ := artifact.NewName(Default, "v1", sample.Asset()) // all three parts are valid
	expanded, _ := Expand(origin, name)
	return expanded
}

// checkOrigin reports what is wrong with an origin.
func checkOrigin(origin string) error {
	if origin == GitHub || origin == Hosted || origin == Downloads {
		return nil
	}
	expanded := sampleURL(origin)
	u, ok := httpget.ParseURL(expanded)
	if !ok || strings.ContainsAny(expanded, "{}") {
		return errors.New("an origin must be github, hosted, downloads, gitlab://HOST/PROJECT, " +
			"or an http(s) URL with {tag}, {version}, {asset}, {engine}, {file}, " +
			"{kind}, {platform}, {os}, {arch} or {exe}")
	}
	if u.User != nil {
		return errors.New("an origin's URL may hold no password: " +
			"add {host: HOST, username: NAME, env: VARIABLE} to the source's credentials")
	}
	if _, _, gitlab := GitLab(origin); gitlab || containsAny(origin, "{asset}", "{file}") {
		return nil
	}
	// A URL that two assets share would put the bytes of one under the name of the other.
	if !strings.Contains(origin, "{kind}") {
		return fmt.Errorf("the origin %s needs {asset}, {file} or {kind}", origin)
	}
	engine, _ := contract.TemplateEngine(origin)
	inTwoParts := strings.Contains(origin, "{os}") && strings.Contains(origin, "{arch}")
	wholePlatform := inTwoParts || strings.Contains(origin, "{platform}")
	if engine == contract.Pulumi && !wholePlatform {
		return fmt.Errorf("the origin %s needs {platform}, or both {os} and {arch}", origin)
	}
	return nil
}
