// Package pins holds a command to its lock file: what is pinned, and what happens to what is not.
package pins

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

// Pins is the lock that is in force.
type Pins struct {
	// Lock is empty, and Path too, when there is no lock file.
	Lock *lockfile.Lock
	Path string
	// Strict refuses whatever the lock lacks, as --locked asks.
	Strict bool
}

// Search says where a lock is looked for.
type Search struct {
	// File, unless empty, is the lock.
	File string
	// Dir, unless empty, is searched upwards before the current folder is.
	Dir string
}

// Path returns the lock's path, which is empty if there is none.
func (s Search) Path() string {
	if s.File != "" {
		return s.File
	}
	if s.Dir != "" {
		if path, ok := lockfile.Find(s.Dir); ok {
			return path
		}
	}
	path, _ := lockfile.Find(".")
	return path
}

// WriteOne advises the command that makes a lock.
const WriteOne = "run 'planton lock -f MANIFEST --module-version TAG'"

// None returns the pins of a command that has no lock.
func None(strict bool) *Pins { return &Pins{Lock: &lockfile.Lock{}, Strict: strict} }

// Open reads the lock that a search finds. To find none is an error only if strict is set.
func Open(search Search, strict bool) (*Pins, error) {
	path := search.Path()
	if path == "" && strict {
		const format = "--locked needs a %s, and there is none here or above: %s"
		return nil, fault.Refused(format, lockfile.FileName, WriteOne)
	}
	if path == "" {
		return None(strict), nil
	}
	lock, err := lockfile.Read(path)
	if err != nil {
		return nil, err
	}
	return &Pins{Lock: lock, Path: path, Strict: strict}, nil
}

// HasFile reports whether there is a lock file.
func (p *Pins) HasFile() bool { return p.Path != "" }

// AllowUnpinned returns nil if something that the lock lacks may be used all the same.
// A refusal advises the lock command with lockFlags.
func (p *Pins) AllowUnpinned(what, lockFlags string) error {
	if !p.Strict {
		return nil
	}
	nearest, _ := lockfile.Find(".")
	inUse, _ := filepath.Abs(p.Path)
	if nearest != inUse {
		lockFlags += " --lock-file " + ShellWord(p.Path)
	}
	const format = "%s is not in %s, and --locked is set: run 'planton lock %s' to add it"
	return fault.Refused(format, what, p.Path, lockFlags)
}

// PlatformFlag returns what adds a platform to a lock command. It is empty for one that the lock has.
func (p *Pins) PlatformFlag(on platform.Platform) string {
	if p.Lock.Covers(on.String()) == nil {
		return ""
	}
	return " --platform " + on.String()
}

var plainWord = regexp.MustCompile(`^[\w./:=@+\\-]+$`)

// ShellWord quotes text for a command that a message advises.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return `"` + strings.NewReplacer(`"`, `\"`, "$", `\$`, "`", "\\`").Replace(text) + `"`
}
