package variables

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// CheckRequired names each required variable that would have no value. args and env are those that tofu will get.
// If a file of values cannot be looked into, such as a pipe, the check is left to tofu.
func (v Variables) CheckRequired(module *tfmodule.Module, args, env []string) error {
	given := sourcesIn(args, env)
	ours, _ := decode(v.JSON) // empty Variables give nothing
	var missing []string
	for _, variable := range module.Variables {
		_, isOurs := ours[variable.Name]
		if variable.Required && !variable.Assigned && !isOurs && !slices.Contains(given.names, variable.Name) {
			missing = append(missing, variable.Name)
		}
	}
	for _, file := range given.files {
		if len(missing) == 0 || !canLookInto(file) {
			return nil
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return fault.Invalid("a file of variables cannot be read: %w", err)
		}
		assigned, err := tfmodule.AssignedIn(file, text)
		if err != nil {
			return err
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(assigned, name) })
	}
	return missingError(missing)
}

// canLookInto is false for a path that depends on tofu's folder, and for a pipe, which can be read only once.
func canLookInto(file string) bool {
	info, err := os.Stat(file)
	return filepath.IsAbs(file) && (err != nil || info.Mode().IsRegular())
}

func missingError(missing []string) error {
	switch len(missing) {
	case 0:
		return nil
	case 1:
		const format = "the module requires the variable %s, which a manifest does not give: " +
			"set TF_VAR_%[1]s in the environment"
		return fault.Invalid(format, missing[0])
	}
	const format = "the module requires the variables %s, which a manifest does not give: " +
		"set TF_VAR_%s in the environment"
	return fault.Invalid(format, strings.Join(missing, ", "), strings.Join(missing, ", TF_VAR_"))
}

// sources are the variables that are set one by one, and the files that may set more.
type sources struct{ names, files []string }

func sourcesIn(args, env []string) sources {
	var found sources
	found.addArguments(args)
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		name, isVariable := strings.CutPrefix(key, "TF_VAR_")
		switch {
		case isVariable:
			found.names = append(found.names, name)
		case key == "TF_CLI_ARGS" || strings.HasPrefix(key, "TF_CLI_ARGS_"):
			found.addArguments(shellWords(value))
		}
	}
	return found
}

func (s *sources) addArguments(args []string) {
	for i, argument := range args {
		flag, value, hasValue := strings.Cut(argument, "=")
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		switch flag {
		case "-var", "--var":
			name, _, _ := strings.Cut(value, "=")
			s.names = append(s.names, name)
		case "-var-file", "--var-file":
			s.files = append(s.files, value)
		}
	}
}

// shellWords splits text at the spaces that are neither quoted nor escaped.
func shellWords(text string) []string {
	var words []string
	var word strings.Builder
	var quote rune
	isEscaped := false
	for _, letter := range text + " " {
		switch {
		case isEscaped:
			word.WriteRune(letter)
			isEscaped = false
		case letter == '\\' && quote != '\'':
			isEscaped = true
		case quote != 0 && letter == quote:
			quote = 0
		case quote == 0 && (letter == '"' || letter == '\''):
			quote = letter
		case quote != 0 || !unicode.IsSpace(letter):
			word.WriteRune(letter)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}
