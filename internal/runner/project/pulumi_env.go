package project

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
)

// PulumiEnv returns the environment in which Pulumi opens a backend, with the given pairs.
func (p *Project) PulumiEnv(pairs ...string) []string {
	own := append(p.accountEnv(), "PULUMI_HOME="+clientconfig.PulumiHome())
	if caFile := p.Settings().CAFile; caFile != "" {
		bundle, err := shellenv.TrustBundle(caFile, p.Settings().Path("trust"))
		if err != nil {
			p.Noticef("Pulumi will not trust %s: %v", caFile, err)
		} else {
			own = append(own, shellenv.TrustVariable+"="+bundle)
		}
	}
	return child.PulumiEnv(slices.Concat(pairs, own)...)
}

// accountEnv stands in for a missing passwd entry. Pulumi insists on a user name
// and a home, and unless it is built with cgo it takes them from these variables.
func (p *Project) accountEnv() (pairs []string) {
	if _, err := user.Current(); err == nil {
		return nil
	}
	if os.Getenv("USER") == "" {
		pairs = append(pairs, "USER="+strconv.Itoa(os.Getuid()))
	}
	if os.Getenv("HOME") == "" {
		pairs = append(pairs, "HOME="+p.Settings().Home)
	}
	return pairs
}

// HasPasswdEntry reports whether /etc/passwd lists this process's user. If not, a directory service still may.
func HasPasswdEntry() bool {
	uid := os.Getuid()
	if uid < 0 {
		return true // Windows
	}
	passwd, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(passwd)) {
		fields := strings.Split(line, ":")
		if len(fields) > 2 && fields[2] == strconv.Itoa(uid) {
			return true
		}
	}
	return false
}

// ExplainAccount returns the cause and the fix if what Pulumi printed shows that it cannot look up its user.
func ExplainAccount(printed string) error {
	if !strings.Contains(printed, "user: unknown userid") {
		return nil
	}
	return fmt.Errorf("uid %d has no entry in /etc/passwd, and this build of Pulumi needs one: "+
		"add one, or pass --pulumi-version %s for an official build, which does not", os.Getuid(), defaultPulumi)
}
