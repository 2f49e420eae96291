package tofurc

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// header starts each file that Write makes. The rest of its line is the path of the user's own, if there is one.
const header = "# Written by 'planton env'. Make changes in your own file, and run that again: "

const tokenSuffix = ".mirror-token.tfrc"

// HoldsToken reports whether a path is that of a file which [Mirror.Write] has put a token in.
func HoldsToken(path string) bool { return strings.HasSuffix(path, tokenSuffix) }

// File is a configuration that has been written.
type File struct {
	Path string
	// Copied is the user's own configuration, which tofu no longer reads and so is copied into this one.
	Copied string
	// Hidden are the user's other files that tofu no longer reads, such as its saved logins.
	Hidden []string
}

// Write makes a file in dir for [Variable] to name, which only its owner can read. It changes no file of the user's.
// It fails with [fault.ErrConflict] if the user's own configuration cannot be joined with the mirror's.
func (m Mirror) Write(dir string) (File, error) {
	ownPath, own, err := readOwn()
	if err != nil {
		return File{}, err
	}
	if m.conflictsWith(own) {
		const format = "%s is in JSON, or has its own settings for where providers come from"
		return File{}, fault.New(fault.ErrConflict, format, ownPath)
	}
	// One name for each use, so that a token which is replaced does not stay on disk.
	key := sha256.Sum256(fmt.Appendln(nil, m.base, ownPath))
	suffix := ".tfrc"
	if m.token != "" {
		suffix = tokenSuffix
	}
	file := File{Path: filepath.Join(dir, hex.EncodeToString(key[:8])+suffix), Copied: ownPath, Hidden: hidden()}
	text := header + ownPath + "\n" + own + "\n" + m.Text()
	if err := atomicfile.WriteBytes(file.Path, 0o600, []byte(text)); err != nil {
		return File{}, err
	}
	return file, nil
}

func (m Mirror) conflictsWith(own string) bool {
	blocks := `provider_installation\b`
	if m.isPlain() {
		blocks += `|(host|credentials)\s+"` + regexp.QuoteMeta(tofudist.TofuRegistry)
	}
	isJSON := strings.HasPrefix(strings.TrimSpace(own), "{")
	return isJSON || regexp.MustCompile(`(?m)^\s*"?(`+blocks+`)`).MatchString(own)
}

// readOwn returns the file that tofu would read if planton had set nothing. The path is empty if there is none.
func readOwn() (path, text string, err error) {
	for _, candidate := range candidates() {
		data, err := os.ReadFile(candidate)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", "", err
		}
		absolute, err := filepath.Abs(candidate)
		return absolute, string(data), err
	}
	return "", "", nil
}

func candidates() []string {
	if named := namedFile(); named != "" {
		return []string{named}
	}
	if runtime.GOOS == "windows" {
		return below(os.Getenv("APPDATA"), "tofu.rc", "terraform.rc")
	}
	return append(below(os.Getenv("HOME"), ".tofurc", ".terraformrc"),
		below(os.Getenv("XDG_CONFIG_HOME"), "opentofu/tofurc")...)
}

// namedFile looks through a file from an earlier run, to the one that was copied into it.
func namedFile() string {
	named := cmp.Or(os.Getenv(Variable), os.Getenv("TERRAFORM_CONFIG"))
	data, _ := os.ReadFile(named) // readOwn reports what is wrong with it
	firstLine, _, _ := strings.Cut(string(data), "\n")
	if copied, isOurs := strings.CutPrefix(firstLine, header); isOurs {
		return copied
	}
	return named
}

// hidden returns the files in tofu's configuration folder, which it reads only while [Variable] is not set.
func hidden() (files []string) {
	if cmp.Or(os.Getenv(Variable), os.Getenv("TERRAFORM_CONFIG")) != "" {
		return nil // they were hidden already
	}
	folders := append(below(os.Getenv("HOME"), ".terraform.d"), below(os.Getenv("XDG_CONFIG_HOME"), "opentofu")...)
	for _, folder := range append(folders, below(os.Getenv("APPDATA"), "terraform.d")...) {
		entries, _ := os.ReadDir(folder) // most have none
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				files = append(files, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return files
}

// below returns nothing for a folder that is not set.
func below(folder string, names ...string) (paths []string) {
	if folder == "" {
		return nil
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}
