package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Steering is the keys by which a manifest steers its own deploy, as one release sees them.
type Steering struct {
	place           contract.Place
	obeyed, ignored entries
	// misspelt are errors for the keys that are nearly steering keys.
	misspelt []error
	// state is the keys that say where a Terraform module's state is. They are nothing to a Pulumi deploy.
	state *Steering
}

// entry is a steering key as it was written.
type entry struct {
	key         contract.Key
	text, value string
	place       contract.Place
	at          yamldoc.Position
}

func (e entry) String() string {
	return fmt.Sprintf("the %s %s", strings.TrimSuffix(string(e.place), "s"), e.text)
}

// shown returns the value, without what may be secret in it.
func (e entry) shown() string {
	if strings.Contains(e.value, "://") {
		return httpget.Redact(e.value)
	}
	return e.value
}

type entries []entry

// Steering finds the manifest's steering keys, in the domain of its source and in those of the built-in ones.
func (m *Manifest) Steering(src source.Source, place contract.Place) Steering {
	s := m.findKeys(contract.Keys, src, place)
	state := m.findKeys(stateKeys(contract.StateFields, contract.TofuTool, contract.TerraformTool), src, place)
	s.state = &state
	return s
}

func (m *Manifest) findKeys(wanted []contract.Key, src source.Source, place contract.Place) Steering {
	keys := map[string]contract.Key{}
	for _, s := range source.NewSet(src) {
		for _, key := range wanted {
			keys[key.In(s.Domain)] = key
		}
	}
	s := Steering{place: place}
	for _, written := range []contract.Place{contract.Labels, contract.Annotations} {
		for _, f := range m.target.Get("metadata").Get(string(written)).Fields {
			key, steers := keys[f.Key]
			e := entry{key: key, text: f.Key, value: strings.TrimSpace(f.Value.Text), place: written, at: f.Position}
			switch {
			case e.value == "":
			case !steers:
				s.noteMisspelling(e, keys)
			case key.ReadFrom(written, place):
				s.obeyed = append(s.obeyed, e)
			default:
				s.ignored = append(s.ignored, e)
			}
		}
	}
	return s
}

// noteMisspelling compares a key with the steering keys that have the same part before the slash.
func (s *Steering) noteMisspelling(e entry, keys map[string]contract.Key) {
	prefix, name, _ := strings.Cut(e.text, "/")
	var names []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if known, ok := strings.CutPrefix(key, prefix+"/"); ok {
			names = append(names, known)
		}
	}
	if hint := spelling.Suggest(name, names); hint != "" {
		s.misspelt = append(s.misspelt, fault.Invalid("%s: %s steers nothing%s", e.at, e, hint))
	}
}

// ByAnnotations reports whether any annotation is obeyed.
func (s Steering) ByAnnotations() bool {
	return slices.ContainsFunc(s.obeyed, func(e entry) bool { return e.place == contract.Annotations })
}

// only returns the entries of the given keys.
func (all entries) only(keys ...contract.Key) entries {
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !slices.Contains(keys, e.key) })
}

// get returns a key's entry, or an empty one. Entries that disagree are an error, not a guess.
func (all entries) get(key contract.Key) (first entry, err error) {
	for i, e := range all.only(key) {
		if i == 0 {
			first = e
		} else if e.value != first.value {
			const format = "%s (%s) and %s (%s) disagree: remove one"
			return entry{}, fault.Invalid(format, first, first.shown(), e, e.shown())
		}
	}
	return first, nil
}
