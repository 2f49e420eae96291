package pulumi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// pathKind is the way in which the value of one of Pulumi's flags names files.
type pathKind int

const (
	outputPath pathKind = iota + 1 // a file that Pulumi writes
	inputPath                      // a file or folder that it reads
	inputPaths                     // several, joined by commas
	eventLog                       // a file that it writes, or tcp://ADDRESS
	traceURL                       // a URL, which may be file:PATH
)

// pathFlags are the flags that take paths, of the Pulumi commands that planton runs.
var pathFlags = map[string]pathKind{
	"--save-plan":                            outputPath,
	"--import-file":                          outputPath,
	"--profiling":                            outputPath,
	"--plan":                                 inputPath,
	"--config-file":                          inputPath,
	"--cwd":                                  inputPath,
	"-C":                                     inputPath,
	"--remote-git-auth-ssh-private-key-path": inputPath,
	"--policy-pack":                          inputPaths,
	"--policy-pack-config":                   inputPaths,
	"--event-log":                            eventLog,
	"--tracing":                              traceURL,
}

// textFlags take any text, even one that looks like a flag.
var textFlags = []string{"--message", "-m", "--config", "-c"}

// pathVariables hold paths that Pulumi reads.
var pathVariables = []string{"PULUMI_CONFIG_PASSPHRASE_FILE", "PULUMI_CREDENTIALS_PATH"}

// anchor makes paths mean the current folder. Pulumi runs in the workspace, where they would mean something else.
type anchor struct {
	// moduleDir, unless empty, is where an input is looked for that the current folder lacks.
	moduleDir string
}

func (a anchor) arguments(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, value, joined := strings.Cut(args[i], "=")
		kind, takesPath := pathFlags[name]
		switch {
		case takesPath && joined:
			args[i] = name + "=" + a.value(kind, value)
		case takesPath && i+1 < len(args):
			i++
			args[i] = a.value(kind, args[i])
		case slices.Contains(textFlags, args[i]):
			i++
		}
	}
	return args
}

// variables returns the pairs that replace those of the environment.
func (a anchor) variables() []string {
	pairs := child.AnchoredPaths(pathVariables...)
	// Each of Pulumi's flags is also a variable.
	for flag, kind := range pathFlags {
		name := variableOf(flag)
		if value := os.Getenv(name); value != "" {
			pairs = append(pairs, name+"="+a.value(kind, value))
		}
	}
	return pairs
}

func variableOf(flag string) string {
	return "PULUMI_OPTION_" + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_"))
}

func (a anchor) value(kind pathKind, value string) string {
	switch kind {
	case inputPath:
		return a.input(value)
	case inputPaths:
		paths := strings.Split(value, ",")
		for i, path := range paths {
			paths[i] = a.input(path)
		}
		return strings.Join(paths, ",")
	case eventLog:
		if strings.HasPrefix(value, "tcp://") {
			return value
		}
	case traceURL:
		path, isFile := strings.CutPrefix(value, "file:")
		if !isFile || strings.HasPrefix(path, "/") {
			return value
		}
		return "file:" + filepath.ToSlash(child.Absolute(path))
	}
	return child.Absolute(value)
}

func (a anchor) input(path string) string {
	if a.moduleDir == "" || path == "" || machine.Exists(path) {
		return child.Absolute(path)
	}
	if inModule := filepath.Join(a.moduleDir, path); !filepath.IsAbs(path) && machine.Exists(inModule) {
		return child.Absolute(inModule)
	}
	return child.Absolute(path)
}
