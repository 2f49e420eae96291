//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// TestWhatFormatOneWroteIsStillRead uses files that are never made again.
func TestWhatFormatOneWroteIsStillRead(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	tk.OK(t, os.CopyFS(u.home, os.DirFS("../testdata/v1")))
	u.set("PLANTON_TOKEN=" + adminToken)
	for _, flags := range []string{"--data-dir=data", "--trust-key=bundle.pub"} {
		u.serve("--offline", flags)
		if strings.Contains(flags, "trust") {
			u.ok("planton-mirror import bundle.tar")
		}
		u.ok("planton-mirror verify")
		u.ok("planton fetch --lock --platform linux/amd64 --home "+t.TempDir(), "pulumi-fixture_linux_amd64")
		u.exits(77, "planton fetch fixture --platform linux/amd64 --module-version v0.0.9", "kept as a fixture")
	}
}

// atTheFrozenSite has what one site wrote in the formats of version 2: the data of a mirror outside an air gap and of
// one inside, the bundles that crossed, a lock, and planton's home. They are never made again. Every origin is empty.
func atTheFrozenSite(t *testing.T) *user {
	t.Parallel()
	u := newUser(t)
	tk.OK(t, os.CopyFS(u.home, os.DirFS("../testdata/v2/site")))
	u.set("PLANTON_TOKEN=" + adminToken)
	return u
}

const fetchFrozenLock = "planton fetch --lock --locked --platform linux/amd64 --home "

func (u *user) servesTheFrozenSite() {
	u.ok("planton-mirror verify")
	u.ok(fetchFrozenLock+u.TempDir(), "terraform-localsite.zip", "descriptors-localsite.binpb", "hashicorp/helm/3.0.0",
		"web-1.0.0.tgz", "chart.tar", "crds.yaml")
	for _, moving := range []string{
		"https://charts.example/stable/index.yaml", "oci://registry.example/charts/db:1.0.0",
		"https://files.example/latest/crds.yaml",
	} {
		u.ok("curl -fsS "+u.mirror+"/v1/downloads?url="+moving, `"record"`)
	}
	u.exits(77, "planton fetch fixture --platform linux/amd64 --module-version v0.9.0", "is blocked: fixture")

	var archive artifact.Record
	resolved := u.ok("curl -fsS " + u.mirror + "/v1/records/acme/tools/v2.0.0/tool-v2.0.0.tar.gz")
	tk.OK(u, json.Unmarshal([]byte(resolved), &archive))
	content := u.mirror + "/v1/content/" + archive.Content.Digest.String()
	files := tk.Must(tree.Read(strings.NewReader(u.ok("curl -fsS "+content+"/tree")), archive.Content.Digest)).Files()
	tk.Equal(u, "files in the archive", len(files), 2)
	for _, file := range files {
		u.ok("curl -fsS -o file " + content + "/files/" + file.Digest.String())
		tk.Equal(u, file.Path, tk.Must(verify.File(u.path("file"))), file.Blob())
	}
}

func TestAFrozenStoreIsStillServed(t *testing.T) {
	u := atTheFrozenSite(t)
	u.serve("--data-dir=outside", "--offline", "--allow=*")
	u.servesTheFrozenSite()
	u.ok("planton-mirror ls --module example.com/library@v1.2.3", "v1.0.1/pulumi-fixture_linux_amd64.gz")
	u.ok("planton-mirror audit --action pin --since 36500d", "lock:fixture")

	dryRun := regexp.MustCompile(`(gc-\S+) +succeeded .* dry run`).FindStringSubmatch(u.ok("planton-mirror jobs"))
	u.ok("planton-mirror jobs follow "+dryRun[1], "v1.0.0/pulumi-fixture_linux_amd64.gz")

	u.ok("planton-mirror trim")
	u.ok("planton-mirror gc --keep-last 0 --keep-used 0s --grace 0s", "removed")
	u.ok(fetchFrozenLock + u.TempDir()) // its pin has held
}

func TestAFrozenStoreInsideAnAirGapIsStillServed(t *testing.T) {
	u := atTheFrozenSite(t)
	u.serve("--data-dir=inside", "--offline")
	u.servesTheFrozenSite()
	tk.Equal(t, "wants", u.ok("planton-mirror wants"), u.read("wants.txt"))
}

func TestFrozenBundlesAreStillImported(t *testing.T) {
	u := atTheFrozenSite(t)
	u.serve("--offline", "--trust-key=bundle.pub")
	for _, bundle := range []string{"lock.tar", "archive.tar", "trees.tar"} {
		u.ok("planton-mirror import "+bundle, "added")
	}
	u.servesTheFrozenSite()
	u.ok("planton-mirror export --lock planton.lock --since inventory.json --dry-run", "0 names")
	u.set("PLANTON_MIRROR=", "PLANTON_TRUST_KEY="+u.path("bundle.pub"))
	u.ok("planton cache import --home alone lock.tar")
	u.ok(fetchFrozenLock + "alone")
}

func TestAFrozenHomeStillNeedsNoDownload(t *testing.T) {
	u := atTheFrozenSite(t)
	tk.Lacks(t, u.ok(fetchFrozenLock+"home", "hashicorp/helm/3.0.0"), "Fetched")
	u.ok("planton validate -f module.yaml --locked --home home")
}
