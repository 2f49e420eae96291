package serverconfig

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func load(t *testing.T, text string) (*Config, error) {
	return Load(tk.WriteFile(t, filepath.Join(t.TempDir(), "c.yaml"), text), map[string]string{"data-dir": "data"})
}

const issuer = "issuer: 'https://issuer.test', audience: a, claims: {sub: x}"

func TestSettingsThatCannotWork(t *testing.T) {
	for text, want := range map[string]string{
		"allow: acme":                             "OWNER/*",
		"allow: 'acme/['":                         "is not a pattern",
		"hosted: acme":                            "is not a source",
		"downloads-url: host.test":                "downloads-url: write a URL",
		"store: /data":                            "store: write s3://",
		"s3-endpoint: http://s3.test":             "but store is not",
		"redirect-downloads: true":                "needs an S3 store",
		"{store: 's3://b', max-asset-size: 6GiB}": "at most 5GiB",
		"stall-timeout: 0s":                       "above zero",
		"tls-cert: a":                             "both tls-cert and tls-key",
		"tls-key: a":                              "both tls-cert and tls-key",
		"tls-client-ca: a":                        "both tls-cert and tls-key",
		"log-format: xml":                         "text or json",
		"log-level: loud":                         "debug, info, warn or error",
		"policy-max-stale: 9s":                    "at least twice",
		"{offline: true, oidc: {" + issuer + "}}": "set keys-file",
		"oidc: {scope: root, " + issuer + "}":     "read, publish or admin",
		"oidc: {scope: admin, sources: a/b, " + issuer + "}": "cannot be limited",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := load(t, text)
			tk.Is(t, err, fault.ErrInvalid, want)
		})
	}
}

func TestHostedIsShortForASource(t *testing.T) {
	s := tk.Must(load(t, "hosted: acme/x")).Sources[0]
	tk.Equal(t, "the name", s.Name, "acme/x")
	tk.Equal(t, "the origins", fmt.Sprint(s.Origins), "[hosted]")
}

func TestOnlySourcePatternsLoseTheirCase(t *testing.T) {
	c := tk.Must(load(t, "rules: {name: r, action: deny, source: A/*, tag: V1}\noidc: {sources: B/*, "+issuer+"}"))
	tk.Equal(t, "a rule's source", c.Rules[0].Source[0], "a/*")
	tk.Equal(t, "a rule's tag", c.Rules[0].Tag[0], "V1")
	tk.Equal(t, "an issuer's source", c.OIDC[0].Sources[0], "b/*")
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	const subjectByName = "oidc: {issuer: '" + gitHubIssuer + "', audience: a, claims: {sub: 'repo:a/b:*'}}"
	tk.Equal(t, "warnings of the defaults", len(tk.Must(load(t, "")).Warnings()), 0)
	for text, want := range map[string]string{
		"admin-token: short":                           "could be guessed",
		"rules: {name: r, action: deny, source: acme}": "the rule r has a source that matches nothing",
		"oidc: {sources: acme, " + issuer + "}":        "oidc: a source matches nothing",
		subjectByName:                                  "repository_owner_id",
	} {
		tk.Contains(t, strings.Join(tk.Must(load(t, text)).Warnings(), "\n"), want)
	}
}

func TestAKeysVariable(t *testing.T) {
	tk.Equal(t, "the name", EnvName("data-dir"), "PLANTON_MIRROR_DATA_DIR")
}

func TestAFileIsEmptyByWhatWasLoaded(t *testing.T) {
	for text, want := range map[string]bool{"": true, "require-token:": true, "require-token: false": false} {
		file := tk.WriteFile(t, filepath.Join(t.TempDir(), "c.yaml"), text)
		c := tk.Must(Load(file, nil))
		tk.WriteFile(t, file, "offline: true")
		tk.Equal(t, fmt.Sprintf("whether %q is empty", text), c.FileIsEmpty(), want)
	}
	tk.Equal(t, "whether no file at all is empty", tk.Must(Load("", nil)).FileIsEmpty(), false)
}
