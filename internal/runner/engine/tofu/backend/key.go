package backend

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
)

// completeLocal makes the path of a local state absolute. Given to tofu, a relative one would lie in the workspace.
func completeLocal(b Backend, q Question) (Backend, error) {
	from := ""
	if q.Key == "" {
		from = q.ManifestDir
	}
	if path, ok := b.givenValue("path"); ok {
		b.Key, from = path, ""
	}
	b.given = slices.DeleteFunc(slices.Clone(b.given), isSetting("path"))
	if len(b.given) > 0 {
		return b, fault.Invalid("a local backend takes only path=FILE from --backend-config: remove the rest")
	}
	if b.Key == "" {
		return b, fault.Invalid("the backend is local, and planton keeps no state in its cache: name the file with " +
			"backend.key in the manifest or with --backend-key, or a folder with --backend-url file://DIR")
	}
	if !filepath.IsAbs(b.Key) {
		b.Key = child.Absolute(filepath.Join(from, b.Key))
	}
	return b, nil
}

// derivedKey returns [STACK/][ORG/]ENV/KIND/NAME.tfstate. Existing states depend on it, so it never changes.
func derivedKey(q Question) (string, error) {
	id := q.Identity
	if id.Name == "" {
		return "", fault.Invalid("the manifest has no metadata.name to call its state by: " +
			"give it one, or pass --backend-key")
	}
	words := append(strings.Split(q.Stack, "/"), id.Org, cmp.Or(id.Env, "default"), q.Kind, id.Name+".tfstate")
	var parts []string
	for _, word := range words {
		switch {
		case word == "":
		case strings.Trim(word, ".") == "":
			parts = append(parts, "%2E"+word) // so that it is a name, and no way out of the folder
		default:
			parts = append(parts, url.QueryEscape(word))
		}
	}
	return strings.Join(parts, "/"), nil
}

// former carries on with the state that upstream's CLI has left. With a backend named, a run would start afresh there.
func (f Finder) former(q Question, named Backend) (Backend, error) {
	if f.Config.BackendURL == "" && named.Bucket == "" && (named.Type == "" || named.Type == local) {
		return Backend{Type: local, Key: q.Former}, nil
	}
	file := q.Former
	q.Former = ""
	meant, err := f.Find(q)
	if err != nil {
		return Backend{}, err
	}
	const format = "upstream's CLI has a state for this resource, which the one at %s would pass over: " +
		"move %s there, or name no backend to go on with it"
	return Backend{}, fault.Refused(format, meant, file)
}
