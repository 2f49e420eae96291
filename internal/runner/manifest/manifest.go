// Package manifest reads a manifest from wherever the user points, and turns it
// into the stack input that a component expects.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Input says where a manifest comes from. The first of the four sources that is set wins.
type Input struct {
	StackInput            string
	Manifest              string // a path, "-" or a URL
	InputDir              string
	KustomizeDir, Overlay string

	ProviderConfig string
	Set            []string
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
	// Path is its file, if [Input.Manifest] named one.
	Path             string
	Kind, APIVersion string

	input  *yamldoc.Node // the stack input's top level
	target *yamldoc.Node
	set    []string
	// verbatim marks a whole stack input, which gets no defaults.
	verbatim bool
}

// Identity is what tells a resource from others of its kind. Org and Env may be empty.
type Identity struct{ Org, Env, Name string }

// Identity reads the manifest's metadata.
func (m *Manifest) Identity() Identity {
	metadata := m.target.Get("metadata")
	return Identity{Org: metadata.Get("org").Text, Env: metadata.Get("env").Text, Name: metadata.Get("name").Text}
}

// OpenURL starts a download.
type OpenURL func(ctx context.Context, url string) (io.ReadCloser, error)

// Read loads the manifest and the provider's configuration.
func Read(ctx context.Context, in Input, open OpenURL) (*Manifest, error) {
	m, err := readSource(ctx, in, open)
	if err != nil {
		return nil, err
	}
	if m.target.Kind != yamldoc.Map {
		const format = "%s: a manifest is a mapping with apiVersion, kind, metadata and spec; found %s"
		return nil, fault.Invalid(format, m.target.Position, m.target.Kind)
	}
	if m.target.Get("kind").Kind != yamldoc.Scalar {
		const format = "%s: the manifest has no kind, such as 'kind: KubernetesNamespace'"
		return nil, fault.Invalid(format, m.target.Position)
	}
	m.Kind = m.target.Get("kind").Text
	m.APIVersion = cmp.Or(m.target.Get("apiVersion").Text, m.target.Get("api_version").Text)
	m.set = in.Set
	if m.input == nil {
		target := yamldoc.Field{Position: m.target.Position, Key: "target", Value: m.target}
		m.input = &yamldoc.Node{Kind: yamldoc.Map, Fields: []yamldoc.Field{target}}
	}
	if err := m.addProviderConfig(in.ProviderConfig); err != nil {
		return nil, err
	}
	return m, nil
}

func readSource(ctx context.Context, in Input, open OpenURL) (*Manifest, error) {
	switch {
	case in.StackInput != "" && len(in.Set) > 0:
		return nil, fault.Invalid("--iac-input (or --stack-input) reaches the component as it is, " +
			"so --set cannot apply: edit the file, or use -f")
	case in.StackInput != "":
		return readWholeInput(ctx, in.StackInput, open)
	case in.Manifest != "":
		target, dir, err := readFrom(ctx, in.Manifest, open)
		if dir == "" {
			return &Manifest{target: target}, err
		}
		return &Manifest{target: target, Dir: dir, Path: in.Manifest}, err
	case in.InputDir != "":
		target, dir, err := readFrom(ctx, filepath.Join(in.InputDir, "target.yaml"), open)
		return &Manifest{target: target, Dir: dir}, err
	case in.KustomizeDir != "" && in.Overlay != "":
		target, err := kustomize(filepath.Join(in.KustomizeDir, "overlays", in.Overlay))
		return &Manifest{target: target, Dir: in.KustomizeDir}, err
	case in.KustomizeDir != "" || in.Overlay != "":
		return nil, fault.Invalid("--kustomize-dir and --overlay go together")
	}
	return nil, fault.Invalid("name a manifest with -f FILE, --iac-input, --input-dir, " +
		"or --kustomize-dir and --overlay")
}

func readWholeInput(ctx context.Context, location string, open OpenURL) (*Manifest, error) {
	input, dir, err := readFrom(ctx, location, open)
	if err != nil {
		return nil, err
	}
	target := input.Get("target")
	if target.Kind != yamldoc.Map {
		const format = "%s: a whole input holds the manifest under target; for a plain manifest use -f"
		return nil, fault.Invalid(format, input.Position)
	}
	return &Manifest{input: input, target: target, Dir: dir, verbatim: true}, nil
}

func readFrom(ctx context.Context, location string, open OpenURL) (doc *yamldoc.Node, dir string, err error) {
	if location == "-" {
		doc, err = yamldoc.Read("stdin", os.Stdin)
		return doc, "", err
	}
	if !strings.HasPrefix(location, "https://") && !strings.HasPrefix(location, "http://") {
		doc, err = yamldoc.ReadFile(location)
		return doc, filepath.Dir(location), err
	}
	body, err := open(ctx, location)
	if err != nil {
		return nil, "", fmt.Errorf("download the manifest: %w", err)
	}
	defer body.Close()
	doc, err = yamldoc.Read(httpget.Redact(location), body)
	return doc, "", err
}

func (m *Manifest) addProviderConfig(path string) error {
	if path == "" {
		return nil
	}
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return err
	}
	if doc.Kind != yamldoc.Map {
		// Going on would deploy with whatever credentials the machine happens to have.
		return fault.Invalid("%s: a provider configuration is a mapping; found %s", doc.Position, doc.Kind)
	}
	isEarlier := func(f yamldoc.Field) bool { return spelling.Same(f.Key, "providerconfig") }
	given := yamldoc.Field{Position: doc.Position, Key: "provider_config", Value: doc}
	m.input.Fields = append(slices.DeleteFunc(m.input.Fields, isEarlier), given)
	return nil
}
