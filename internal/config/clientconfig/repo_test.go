package clientconfig

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// layered returns the settings of a machine with that home's file, in a repository with that file.
func layered(t *testing.T, home, repo string, variables ...string) (*Config, error) {
	flags := map[string]string{"home": homeWith(t, home)}
	t.Setenv("AWS_ENDPOINT_URL", "")
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	for pair := range slices.Chunk(variables, 2) {
		t.Setenv(pair[0], pair[1])
	}
	return tk.Must(Load(flags)).WithRepoFile(tk.WriteFile(t, filepath.Join(t.TempDir(), fileName), repo))
}

func TestARepositoryBeatsTheHomeAndNotAVariable(t *testing.T) {
	s := tk.Must(layered(t,
		"module-version: v1\npulumi-version: v1\ntofu-version: v1\nplugins: [{module: home}]",
		"moduleVersion: v2\npulumi-version: v2\nplugins: [{module: repo}]",
		"PLANTON_PULUMI_VERSION", "v3"))
	tk.Equal(t, "versions", [...]string{s.ModuleVersion, s.PulumiVersion, s.TofuVersion}, [...]string{"v2", "v3", "v1"})
	tk.Equal(t, "the origin", s.From["module-version"], s.RepoFile)
	tk.Equal(t, "the rules", s.Plugins[0].Module+" "+s.Plugins[1].Module, "repo home")
}

func TestABackendIsTakenWholeFromWhatOutranksTheRest(t *testing.T) {
	const bucket = "backend-type: s3\nbackend-bucket: other\n"
	s := tk.Must(layered(t, bucket, "backend-url: s3://mine"))
	tk.Equal(t, "the home's bucket, below the repository's URL", s.BackendType+s.BackendBucket, "")
	s = tk.Must(layered(t, "", bucket, "PLANTON_BACKEND_URL", "s3://mine"))
	tk.Equal(t, "the repository's bucket, below a variable's URL", s.BackendType+s.BackendBucket, "")
	s = tk.Must(layered(t, "backend-type: s3", "backend-url: s3://mine", "PLANTON_BACKEND_BUCKET", "other"))
	tk.Equal(t, "a variable's bucket", s.BackendType+" "+s.BackendBucket, "s3 other")
}

func TestARelativeBackendStartsAtTheFile(t *testing.T) {
	s := tk.Must(layered(t, "", "backend-url: file://./state?no_tmp_dir=true"))
	dir := filepath.ToSlash(filepath.Dir(s.RepoFile))
	tk.Equal(t, "the URL", s.BackendURL, "file://"+dir+"/state?no_tmp_dir=true")
	tk.Equal(t, "one below ~", tk.Must(layered(t, "", "backend-url: file://~/state")).BackendURL, "file://~/state")
}

func TestEveryOtherKeyIsRefusedInARepository(t *testing.T) {
	for _, each := range setting.Describe[Values]() {
		if slices.Contains(RepoKeys, each.Key) {
			continue
		}
		_, err := layered(t, "", "module-version: v1\n"+each.Key+": x")
		tk.Is(t, err, fault.ErrInvalid, "planton.yaml:2: "+each.Key+" cannot be set in a repository: set it ")
	}
}

func TestARepositoryRedirectsNothing(t *testing.T) {
	for text, fix := range map[string]string{
		"backend-ulr: s3://b":                                    `did you mean "backend-url"`,
		"Direct_Fallback: true":                                  "PLANTON_DIRECT_FALLBACK",
		"<<: {mirror: 'https://other.example'}":                  "PLANTON_MIRROR",
		"backend-url: https://other.example":                     "PLANTON_BACKEND_URL",
		"backend-url: postgres://other.example/db":               "PLANTON_BACKEND_URL",
		"backend-url: s3":                                        "PLANTON_BACKEND_URL",
		"backend-url: s3://b?endpoint=other.example":             "AWS_ENDPOINT_URL",
		"backend-url: s3://b?%65ndpoint=other.example":           "AWS_ENDPOINT_URL",
		"backend-url: s3://b?endpoint=":                          "AWS_ENDPOINT_URL",
		"backend-url: s3://b?region=a;endpoint=other.example":    "NAME=VALUE",
		"backend-url: s3://b?region=a&region=b":                  "twice",
		"backend-url: s3://b?region=other.example/":              "letters",
		"backend-url: s3://b?profile=admin":                      `"profile"`,
		"backend-url: s3://b?disableSSL=true":                    `"disableSSL"`,
		"backend-url: s3://user@b":                               "no user",
		"backend-url: azblob://c?domain=other.example":           `"domain"`,
		"backend-url: azblob://c?storage_account=other.example/": "letters",
		"backend-url: file:////other.example/share":              "local folder",
		"backend-region: other.example/":                         "eu-west-1",
		"backend-bucket: other.example/":                         "bucket's name",
		"module-version: main":                                   "PLANTON_MODULE_VERSION",
		"module-version: 1234567890123456789012345678901234567":  "PLANTON_MODULE_VERSION",
		"tofu-version: ../bin":                                   "not a version",
		"plugins:\n- {module: a}\n- {module: b, server: s}":      "planton.yaml:3: plugins[1]: a repository cannot",
		"plugins: {module: b, server: s}":                        "plugin's server",
		"plugins: [{name: b}]":                                   "needs a module",
	} {
		_, err := layered(t, "", text)
		tk.Is(t, err, fault.ErrInvalid, fix)
	}
}

func TestARepositoryMayRepeatWhatTheMachineNames(t *testing.T) {
	const store = "http://minio.example:9000"
	tk.Must(layered(t, "plugins: [{module: a, server: s}]", "plugins: [{module: a, version: 1.0.0, server: s}]"))
	tk.Must(layered(t, "", "backend-url: s3://b?endpoint="+store, "AWS_ENDPOINT_URL", store+"/"))

	s := tk.Must(layered(t, "backend-endpoint: "+store, "backend-url: s3://b/dev\nbackend-region: auto"))
	tk.Equal(t, "Pulumi's URL", s.PulumiBackendURL(),
		"s3://b/dev?endpoint=http%3A%2F%2Fminio.example%3A9000&region=auto&s3ForcePathStyle=true")
	s = tk.Must(layered(t, "backend-endpoint: "+store+"\nbackend-url: s3://own", ""))
	tk.Equal(t, "the home's own URL", s.PulumiBackendURL(), "s3://own")
}

func TestOnlySettingsOfTheCheckoutAreFound(t *testing.T) {
	const own = "mirror: ['https://mirror.example']"
	s := tk.Must(Load(map[string]string{"home": homeWith(t, own)}))
	outer := t.TempDir()
	tk.WriteFile(t, filepath.Join(outer, fileName), "module-version: v1")
	root := filepath.Join(outer, "repo")
	tk.OK(t, os.MkdirAll(filepath.Join(root, ".git"), 0o755))
	tk.Equal(t, "above the checkout", tk.Must(s.FindRepoFile(root)), "")

	want := tk.WriteFile(t, filepath.Join(root, fileName), "module-version: v2")
	for dir, text := range map[string]string{
		"manifest":  "apiVersion: a/v1\nkind: A",
		"documents": "apiVersion: a/v1\nkind: A\n---\napiVersion: a/v1\nkind: B",
		"broken":    "apiVersion: a/v1\nkind: A\nspec: [",
		"input":     "target: {kind: A}",
		"copied":    own,
		usualHome:   "token: x",
	} {
		path := tk.WriteFile(t, filepath.Join(root, dir, fileName), text)
		tk.Equal(t, dir, tk.Must(s.FindRepoFile(filepath.Dir(path))), want)
	}
	tk.Equal(t, "in the home", tk.Must(s.FindRepoFile(s.Home)), "")
	s.IgnoreRepoFile = true
	tk.Equal(t, "when it is ignored", tk.Must(s.FindRepoFile(root)), "")
}
