//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestLockRefusesAMisspeltAPIVersion(t *testing.T) {
	u := newLocker(t)
	const line = lockQuickly + "--module-version v0.1.0 -f "
	u.write("infra/a.yaml", manifestOfKind("Alpha"))
	for _, key := range []string{"apiversion", "ApiVersion", "api-version", "apiVerison"} {
		u.write("infra/b.yaml", strings.Replace(manifestOfKind("Beta"), "apiVersion", key, 1))
		u.exits(2, line+"infra", "b.yaml", key, `"apiVersion"`)
		u.exits(2, line+"infra/b.yaml", "b.yaml", key, `"apiVersion"`)
	}
	u.write("infra/b.yaml", strings.ToUpper(manifestOfKind("Beta")))
	u.exits(2, line+"infra", "b.yaml")
}

func TestLockNamesAManifestWithNoAPIVersion(t *testing.T) {
	u := newLocker(t)
	u.write("infra/a.yaml", manifestOfKind("Alpha"))
	u.write("infra/b.yaml", "kind: Beta\nmetadata: {name: x}\n")
	u.ok(lockQuickly+"--module-version v0.1.0 -f infra", "b.yaml", "no apiVersion")
}

func TestLockCountsAManifestInAHiddenFolderAmongThoseThatWouldMove(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.write(".prod/a.yaml", manifestOfKind("Alpha"))
	u.exits(77, lockQuickly+"-f envs --module-version v0.2.0", ".prod/a.yaml")
	u.ok(lockQuickly+"-f envs -f .prod --module-version v0.2.0", "from v0.1.0 to v0.2.0")
}

func TestLockCountsNoManifestInAToolsFolder(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.set("PLANTON_HOME="+u.path(".ci-home"), "PULUMI_HOME="+u.path(".ci-pulumi"))
	for _, folder := range []string{".git", "envs/.terraform", ".ci-home", ".ci-pulumi", "envs/..data"} {
		u.write(folder+"/x/a.yaml", manifestOfKind("Alpha"))
	}
	u.ok(lockQuickly+"-f envs --module-version v0.2.0", "from v0.1.0 to v0.2.0")
}

func TestPruneKeepsWhatAManifestBelowTheLockUses(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	const prune = lockQuickly + "-f envs/dev --prune"
	u.ok(prune, "Keeping the component beta", "envs/prod/b.yaml")
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "alpha@v0.1.0 beta@v0.1.0")

	tk.OK(t, os.Remove(u.path("envs/prod/b.yaml")))
	u.ok(prune, "Dropped the component beta")
	tk.Equal(t, "the pruned lock", u.pinned("planton.lock"), "alpha@v0.1.0")
}

func TestPruneDropsWhatOnlyAnotherLocksManifestUses(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.write("envs/prod/planton.lock", u.read("planton.lock"))
	u.ok(lockQuickly+"-f envs/dev --prune", "Dropped the component beta")
}
