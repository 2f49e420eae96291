package backend

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// asked is settings as flags and as variables, and the manifest's fields.
type asked struct {
	flags, variables map[string]string
	manifest         manifest.State
	question         Question
}

func (a asked) find(t *testing.T) (Backend, error) {
	t.Chdir(os.TempDir())
	for _, name := range []string{"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} {
		t.Setenv(name, "")
	}
	for _, key := range []string{"home", "backend-url", "backend-type", "backend-bucket", "backend-region"} {
		t.Setenv(clientconfig.EnvName(key), a.variables[key])
	}
	t.Setenv("PLANTON_HOME", t.TempDir())
	q := a.question
	q.Manifest = a.manifest
	q.Kind = "site"
	q.Identity.Name = cmp.Or(q.Identity.Name, "web")
	return Finder{Config: tk.Must(clientconfig.Load(a.flags)), Report: report.Reporter{}}.Find(q)
}

type pairs = map[string]string

func TestWhereStateGoes(t *testing.T) {
	here := tk.Must(filepath.EvalSymlinks(os.TempDir()))
	inManifest := manifest.State{"type": "s3", "bucket": "team", "key": "a/b.tfstate", "region": "eu-west-1"}
	for name, c := range map[string]struct {
		asked
		want string
	}{
		"upstream's keys": {asked{manifest: inManifest}, "s3://team/a/b.tfstate"},
		"keys beat variables, field by field": {
			asked{
				manifest:  manifest.State{"key": "k", "bucket": "team"},
				variables: pairs{"backend-type": "gcs", "backend-bucket": "other"},
			},
			"gcs://team/k",
		},
		"keys beat the URL's variable": {
			asked{manifest: inManifest, variables: pairs{"backend-url": "s3://other"}}, "s3://team/a/b.tfstate",
		},
		"the URL's flag beats them, but for the key": {
			asked{manifest: inManifest, flags: pairs{"backend-url": "s3://other/x/"}}, "s3://other/x/a/b.tfstate",
		},
		"the first CLI's object": {
			asked{manifest: manifest.State{"type": "s3", "object": "team/a/b"}}, "s3://team/a/b",
		},
		"an object beside a bucket": {
			asked{manifest: manifest.State{"type": "s3", "bucket": "team", "object": "a/b"}}, "s3://team/a/b",
		},
		"an object beside the same bucket": {
			asked{
				manifest:  manifest.State{"type": "s3", "object": "team/a/b"},
				variables: pairs{"backend-bucket": "team"},
			},
			"s3://team/a/b",
		},
		"an object below a URL": {
			asked{
				manifest: manifest.State{"type": "s3", "object": "team/a/b"},
				flags:    pairs{"backend-url": "s3://team"},
			},
			"s3://team/a/b",
		},
		"the module's own beats a variable": {
			asked{variables: pairs{"backend-url": "s3://other"}, question: Question{ModuleHasOne: true}},
			"the module's own backend",
		},
		"a path beside a URL": {
			asked{flags: pairs{"backend-url": "file://a"}, question: Question{Given: []string{"path=s"}}},
			filepath.Join(here, "s"),
		},
		"no key": {asked{flags: pairs{"backend-url": "gs://team"}}, "gcs://team/default/site/web.tfstate"},
		"a stack and an environment": {
			asked{
				flags:    pairs{"backend-url": "s3://team"},
				question: Question{Stack: "o/p/s", Identity: manifest.Identity{Org: "acme", Env: "prod"}},
			},
			"s3://team/o/p/s/acme/prod/site/web.tfstate",
		},
		"names stay names": {
			asked{
				flags:    pairs{"backend-url": "file://state"},
				question: Question{Identity: manifest.Identity{Env: "..", Name: "../a b"}},
			},
			filepath.Join(here, "state", "%2E..", "site", "..%2Fa+b.tfstate"),
		},
		"a local key starts at the manifest": {
			asked{manifest: manifest.State{"type": "local", "key": "s"}, question: Question{ManifestDir: "infra"}},
			filepath.Join(here, "infra", "s"),
		},
		"a local path never lies in the workspace": {
			asked{
				flags:    pairs{"backend-type": "local"},
				question: Question{Given: []string{"path=s"}},
			},
			filepath.Join(here, "s"),
		},
		"settings of the user's own": {
			asked{
				flags:    pairs{"backend-type": "s3"},
				question: Question{Given: []string{"bucket=b", "key=k"}},
			},
			"s3://b/k",
		},
		"the module's own": {asked{question: Question{ModuleHasOne: true}}, "the module's own backend"},
	} {
		t.Run(name, func(t *testing.T) {
			tk.Equal(t, "the state", tk.Must(c.find(t)).String(), c.want)
		})
	}
}

func TestABackendIsNeverGuessed(t *testing.T) {
	for want, a := range map[string]asked{
		"has no backend":          {manifest: manifest.State{"key": "k"}},
		"keeps no state":          {manifest: manifest.State{"type": "local"}},
		"nothing gives its type":  {manifest: manifest.State{"bucket": "b"}},
		"needs a bucket":          {manifest: manifest.State{"type": "s3", "key": "k"}},
		"which is not s3":         {manifest: manifest.State{"type": "s4"}},
		"needs its URL":           {manifest: manifest.State{"type": "s3", "bucket": "b", "region": "auto"}},
		"pass one or the other":   {flags: pairs{"backend-url": "s3://a", "backend-bucket": "b"}},
		"cannot keep state at":    {flags: pairs{"backend-url": "https://api.pulumi.com"}},
		`the parameter "ssetype"`: {flags: pairs{"backend-url": "s3://a?ssetype=aws:kms"}},
		"may mean the bucket":     {manifest: manifest.State{"object": "a/b"}, variables: pairs{"backend-bucket": "c"}},
		"takes only path": {
			flags: pairs{"backend-url": "file://a"}, question: Question{Given: []string{"a.hcl"}},
		},
		`the parameter "region"`: {flags: pairs{"backend-url": "gs://a?region=b"}},
		"leads out":              {flags: pairs{"backend-url": "file://a"}, question: Question{Key: "../b"}},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := a.find(t)
			tk.Is(t, err, fault.ErrInvalid, want)
		})
	}
}

func TestPulumisURLBecomesTofusSettings(t *testing.T) {
	url := "s3://team?endpoint=store:9000&disableSSL=true&s3ForcePathStyle=true&awssdk=v2"
	b := tk.Must(asked{flags: pairs{"backend-url": url}}.find(t))
	tk.Contains(t, strings.Join(b.Settings(true), "\n"), "bucket=team", `endpoints={s3="http://store:9000"}`,
		"region=us-east-1", "skip_credentials_validation=true", "use_lockfile=true")
	tk.Lacks(t, strings.Join(b.Settings(false), "\n"), "use_lockfile")
}

func TestAnEndpointStaysTextAndTheUsersSettingsComeLast(t *testing.T) {
	b := Backend{Type: s3, Endpoint: `http://a/"}${x}`, given: []string{"use_lockfile=false"}}
	settings := b.Settings(true)
	tk.Contains(t, strings.Join(settings, "\n"), `endpoints={s3="http://a/\"}$${x}"}`)
	tk.Equal(t, "the last", settings[len(settings)-1], "use_lockfile=false")
}

func TestANewPasswordIsNoNewState(t *testing.T) {
	id := func(given ...string) string { return Backend{Type: s3, given: given}.ID() }
	tk.Equal(t, "with another password", id("key=a", "secret_key=1"), id("key=a", "secret_key=2"))
	if id("key=a") == id("key=b") {
		t.Error("two keys have one workspace")
	}
}
