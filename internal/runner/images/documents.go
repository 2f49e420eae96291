package images

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	// Kubernetes reads with this version, which lets a key repeat, as keys do in many charts.
	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// parseDocuments reads a series of JSON values, or else of YAML documents.
func parseDocuments(text []byte) ([]any, error) {
	documents, err := decodeAll(json.NewDecoder(bytes.NewReader(text)).Decode)
	if err == nil {
		return documents, nil
	}
	documents, err = decodeAll(yamlv2.NewDecoder(bytes.NewReader(text)).Decode)
	if err == nil {
		return documents, nil
	}
	// The parser's own message may quote a secret.
	line := regexp.MustCompile(`^yaml: (line \d+):`).FindStringSubmatch(err.Error())
	if line == nil {
		return nil, fault.Invalid("document %d is not valid YAML", len(documents)+1)
	}
	return nil, fault.Invalid("%s is not valid YAML", line[1])
}

// decodeAll returns the documents up to the end, or up to the first that is wrong.
func decodeAll(decode func(any) error) ([]any, error) {
	var documents []any
	for {
		var document any
		err := decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return documents, err
		}
		documents = append(documents, withTextKeys(document))
	}
}

// withTextKeys gives YAML's maps the type that JSON's have.
func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[fmt.Sprint(key)] = withTextKeys(field)
		}
		return fields
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item)
		}
	}
	return value
}
