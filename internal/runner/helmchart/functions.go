package helmchart

import (
	"encoding/json"
	"maps"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// functions are those that Helm gives a template, but for include and tpl. None reaches outside the process.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	unmarshalYAML := func(text []byte, into any) error { return yaml.Unmarshal(text, into) }
	maps.Copy(all, template.FuncMap{
		"getHostByName": func(string) string { return "" },
		"lookup":        func(_, _, _, _ string) table { return table{} },
		"required":      required,
		"fail":          func(message string) (string, error) { return "", refusal(message) },
		"toYaml":        toYAML,
		"mustToYaml":    mustToYAML,
		"toYamlPretty":  toPrettyYAML,
		"toToml":        toTOML,
		"mustToToml":    mustToTOML,
		"fromYaml":      tableReader(unmarshalYAML),
		"fromJson":      tableReader(json.Unmarshal),
		"fromToml":      tableReader(toml.Unmarshal),
		"fromYamlArray": listReader(unmarshalYAML),
		"fromJsonArray": listReader(json.Unmarshal),
	})
	return all
}

// refusal is the message of a chart's own fail or required. It may hold values.
type refusal string

func (refusal) Error() string { return "the chart refuses its values" }

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, refusal(message)
	}
	return value, nil
}

func mustToYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

// toYAML gives nothing for what has no YAML, and lets the template go on.
func toYAML(value any) string {
	text, _ := mustToYAML(value)
	return text
}

func toPrettyYAML(value any) string {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return ""
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func mustToTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func toTOML(value any) string {
	text, err := mustToTOML(value)
	if err != nil {
		return err.Error()
	}
	return text
}

// tableReader makes a function that parses a map, and reports a failure under its key Error.
func tableReader(unmarshal func([]byte, any) error) func(string) table {
	return func(text string) table {
		parsed := table{}
		if err := unmarshal([]byte(text), &parsed); err != nil {
			return table{"Error": err.Error()}
		}
		return parsed
	}
}

// listReader makes a function that parses a list, and reports a failure as its only item.
func listReader(unmarshal func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		parsed := []any{}
		if err := unmarshal([]byte(text), &parsed); err != nil {
			return []any{err.Error()}
		}
		return parsed
	}
}
