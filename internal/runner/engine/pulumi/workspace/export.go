package workspace

import (
	"encoding/json"
	"errors"
	"io"
)

// StateSecrets is the field secrets_providers of a stack's state. Type is empty if there is none.
type StateSecrets struct {
	Type  string `json:"type"`
	State struct {
		Salt         string `json:"salt"`
		URL          string `json:"url"`
		EncryptedKey string `json:"encryptedkey"`
	} `json:"state"`
}

// ScanExport reads an exported state as far as its secrets provider, which Pulumi writes before the resources.
func ScanExport(export io.Reader) (StateSecrets, error) {
	decoder := json.NewDecoder(export)
	for _, name := range []string{"deployment", "secrets_providers"} {
		found, err := seekField(decoder, name)
		if err != nil || !found {
			return StateSecrets{}, err
		}
	}
	var state StateSecrets
	err := decoder.Decode(&state)
	return state, err
}

// seekField enters the object that comes next, and stops before the value of one field. A null has no fields.
func seekField(decoder *json.Decoder, name string) (found bool, err error) {
	start, err := decoder.Token()
	if err != nil || start == nil {
		return false, err
	}
	if start != json.Delim('{') {
		return false, errors.New("the export is not a JSON object")
	}
	for {
		key, err := decoder.Token()
		if err != nil || key == json.Delim('}') {
			return false, err
		}
		if key == name {
			return true, nil
		}
		if err := skipValue(decoder); err != nil {
			return false, err
		}
	}
}

// skipValue passes over the next value without holding all of it.
func skipValue(decoder *json.Decoder) error {
	depth := 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
}
