package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// A secret input is written as a mapping where the schema wants text, which no valid manifest had before.
const (
	fromEnv  = "fromEnv"
	fromFile = "fromFile"
)

const maxSecretSize = 1 << 20

// secretInputs finds and reads those of one file's manifests, and of the flags.
type secretInputs struct {
	setEnv, setFile []string
	// url, unless empty, is where the manifests are from. They then have no say over what is read of this machine.
	url    string
	values memo.Once[origin, string]
}

func newSecretInputs(in Input, url string) *secretInputs {
	return &secretInputs{setEnv: in.SetEnv, setFile: in.SetFile, url: url}
}

// origin is a variable or a file. key is fromEnv or fromFile.
type origin struct{ key, name string }

type secretInput struct {
	slot   schema.Slot
	origin origin
}

// find returns the secret inputs of an input, to which it adds those of the flags. Files are named from dir.
func (s *secretInputs) find(sch *schema.Schema, input *yamldoc.Node, dir string) ([]secretInput, error) {
	flagged, err := s.addFlags(sch, input.Get("target"))
	if err != nil {
		return nil, err
	}
	var mappings []schema.Slot
	if sch != nil {
		mappings = sch.MappingsForText(input)
	}
	var written []secretInput
	var problems yamldoc.Problems
	for _, slot := range mappings {
		from, isInput := originIn(slot.Node)
		isFlagged := slices.ContainsFunc(flagged, func(f secretInput) bool { return f.slot.Node == slot.Node })
		switch {
		case !isInput || isFlagged:
		case s.url != "" && slot.Node.File == s.url:
			problems.Add(slot.Node.Position, slot.Path, "a manifest from a URL may not read this machine's "+
				"variables or files: download it, or pass --set-env or --set-file")
		default:
			written = append(written, secretInput{slot: slot, origin: from.anchored(dirOf(slot, dir))})
		}
	}
	all := append(written, flagged...)
	for _, input := range all {
		if input.origin.key == fromEnv && !variableName.MatchString(input.origin.name) {
			// It may be the secret itself, which a shell has put there.
			problems.Add(input.slot.Node.Position, input.slot.Path, "write the variable's name alone, with no $")
		}
	}
	return all, problems.Err()
}

// dirOf returns the folder of the file that a value is written in: the manifest's, or the provider configuration's.
func dirOf(slot schema.Slot, manifestDir string) string {
	if strings.HasPrefix(slot.Path, "spec.") {
		return manifestDir
	}
	return filepath.Dir(slot.Node.File)
}

func (s *secretInputs) addFlags(sch *schema.Schema, target *yamldoc.Node) (inputs []secretInput, _ error) {
	flags := []struct {
		name, key   string
		assignments []string
	}{{"--set-env", fromEnv, s.setEnv}, {"--set-file", fromFile, s.setFile}}
	for _, flag := range flags {
		at := yamldoc.Position{File: flag.name}
		for _, assignment := range flag.assignments {
			if !strings.HasPrefix(assignment, "spec.") {
				return nil, fault.Invalid("%s: write a field of the spec, as in spec.password=NAME", at)
			}
			slot, name, err := schema.Assigned(sch, target, assignment, at)
			if err != nil {
				return nil, err
			}
			value := &yamldoc.Node{Position: at, Kind: yamldoc.Scalar, Text: name, Quoted: true}
			*slot.Node = *mapping(yamldoc.Field{Position: at, Key: flag.key, Value: value})
			slot.Node.Position = at
			inputs = append(inputs, secretInput{slot: slot, origin: origin{key: flag.key, name: name}})
		}
	}
	return inputs, nil
}

func originIn(n *yamldoc.Node) (origin, bool) {
	if len(n.Fields) != 1 || n.Fields[0].Value.Kind != yamldoc.Scalar {
		return origin{}, false
	}
	for _, key := range []string{fromEnv, fromFile} {
		if spelling.Same(n.Fields[0].Key, key) {
			return origin{key: key, name: n.Fields[0].Value.Text}, true
		}
	}
	return origin{}, false
}

func (o origin) anchored(dir string) origin {
	if o.key == fromFile && !filepath.IsAbs(o.name) {
		o.name = filepath.Join(dir, o.name)
	}
	return o
}

// read never returns an empty value, which would pass for a field that is not set.
func (s *secretInputs) read(from origin, ownFiles []string) (string, error) {
	if from.key == fromFile && slices.ContainsFunc(ownFiles, func(own string) bool { return holds(own, from.name) }) {
		return "", fmt.Errorf("%s is one of planton's own files, which no component gets", from.name)
	}
	return s.values.Get(from, func() (string, error) {
		if from.key == fromEnv {
			return readVariable(from.name)
		}
		return readSecretFile(from.name)
	})
}

// holds reports whether a file is at a path or below it, by whatever links.
func holds(path, file string) bool {
	outer, errOuter := realPath(path)
	inner, errInner := realPath(file)
	return path != "" && errOuter == nil && errInner == nil && isWithin(inner, outer)
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func readVariable(name string) (string, error) {
	value := os.Getenv(name)
	switch {
	case value == "":
		return "", fmt.Errorf("the variable %s is not set, or is empty", name)
	case child.Withholds(name, value):
		return "", fmt.Errorf("%s is one of planton's own credentials, which no component gets", name)
	case !utf8.ValidString(value):
		return "", fmt.Errorf("the variable %s is not UTF-8 text", name)
	}
	return value, nil
}

// readSecretFile drops the line end of a file of one line, which is its editor's. Any other is kept as it is.
func readSecretFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSecretSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSecretSize {
		return "", fmt.Errorf("%s is over the limit of %s", path, units.Bytes(maxSecretSize))
	}
	data, isWhole := textfile.Guess(data)
	if !isWhole || !utf8.Valid(data) || bytes.ContainsRune(data, 0) {
		return "", fmt.Errorf("%s is not text: encode it, as with base64", path)
	}
	text := string(data)
	if line := strings.TrimRight(text, "\r\n"); !strings.Contains(line, "\n") {
		text = line
	}
	if text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
