// Package manifest reads a manifest from wherever the user points, and turns it
// into the stack input that a component expects.
package manifest

import (
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Input says where a manifest comes from. The first of the four sources that is set wins.
type Input struct {
	StackInput string
	Manifest   string // a path, "-" or a URL; for a set also a folder
	// Further are more like Manifest, which make a set.
	Further               []string
	InputDir              string
	KustomizeDir, Overlay string

	ProviderConfig string
	Set            []string
	// SetEnv and SetFile give fields secret values: PATH=VARIABLE, and PATH=FILE.
	SetEnv, SetFile []string
}

// Overruled returns the flag of the source that wins, and those of any others that are set.
func (in Input) Overruled() (winner string, losers []string) {
	flags := []string{"--iac-input", "--manifest", "--input-dir", "--kustomize-dir"}
	for i, value := range []string{in.StackInput, in.Manifest, in.InputDir, in.KustomizeDir + in.Overlay} {
		switch {
		case value == "":
		case winner == "":
			winner = flags[i]
		default:
			losers = append(losers, flags[i])
		}
	}
	return winner, losers
}

// Manifest is what was read. It is never changed, and so may be built any number of times, at once.
type Manifest struct {
	// Dir is the folder that it came from, or empty.
	Dir string
	// Anchor is where its relative paths start. That is Dir, or for overlays/NAME the folder that holds those.
	Anchor string
	// Path is its file, if [Input.Manifest] named one.
	Path             string
	Kind, APIVersion string

	input  *yamldoc.Node // the stack input's top level
	target *yamldoc.Node
	set    []string
	// secrets are shared by every copy, so that a pipe is read once.
	secrets *secretInputs
	// sharesFile says that there are other documents beside it.
	sharesFile bool
	// verbatim marks a whole stack input, which gets no defaults.
	verbatim bool
}

// Identity is what tells a resource from others of its kind. Org and Env may be empty.
type Identity struct{ Org, Env, Name string }

// At returns where it starts.
func (m *Manifest) At() yamldoc.Position { return m.target.Position }

// Where names its file, and its line if that has other documents.
func (m *Manifest) Where() string {
	if m.sharesFile {
		return m.At().String()
	}
	return m.target.File
}

// Identity reads the manifest's metadata.
func (m *Manifest) Identity() Identity {
	metadata := m.target.Get("metadata")
	return Identity{Org: metadata.Get("org").Text, Env: metadata.Get("env").Text, Name: metadata.Get("name").Text}
}
