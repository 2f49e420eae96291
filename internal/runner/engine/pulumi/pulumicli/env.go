package pulumicli

import (
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
)

const skipUpdateCheck = "PULUMI_SKIP_UPDATE_CHECK=true"

// Env returns the environment in which Pulumi opens a backend, with the given pairs.
func (f *Finder) Env(pairs ...string) []string {
	home := []string{"PULUMI_HOME=" + Home()}
	return child.Env(slices.Concat([]string{skipUpdateCheck}, pairs, f.accountEnv(), home, f.trustEnv())...)
}

func (f *Finder) trustEnv() []string {
	if f.config.CAFile == "" {
		return nil
	}
	bundle, err := shellenv.TrustBundle(f.config.CAFile, f.config.Path("trust"))
	if err != nil {
		f.report.Noticef("Pulumi will not trust %s: %v", f.config.CAFile, err)
		return nil
	}
	return []string{shellenv.TrustVariable + "=" + bundle}
}

// accountEnv stands in for a missing passwd entry. Pulumi insists on a user name
// and a home, and unless it is built with cgo it takes them from these variables.
func (f *Finder) accountEnv() (pairs []string) {
	if _, err := user.Current(); err == nil {
		return nil
	}
	if os.Getenv("USER") == "" {
		pairs = append(pairs, "USER="+strconv.Itoa(os.Getuid()))
	}
	if os.Getenv("HOME") == "" {
		pairs = append(pairs, "HOME="+f.config.Home)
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
		"add one, or pass --pulumi-version %s for an official build, which does not", os.Getuid(), usual)
}

// CheckOverrides reports a value of [child.OverridesVariable] that would make Pulumi,
// and any program that links its SDK, panic at start-up.
func CheckOverrides() error {
	value := os.Getenv(child.OverridesVariable)
	if value == "" {
		return nil
	}
	for rule := range strings.SplitSeq(value, ",") {
		if !isOverride(rule) {
			return fault.Invalid("%s is malformed: it must be REGEXP=URL pairs joined by commas, "+
				"with no other = or comma; unset it, or set it from 'planton env'", child.OverridesVariable)
		}
	}
	return nil
}

func isOverride(rule string) bool {
	pattern, target, _ := strings.Cut(rule, "=")
	if pattern == "" || target == "" || strings.Contains(target, "=") {
		return false
	}
	_, err := regexp.Compile(pattern)
	return err == nil
}
