// Package manifest reads a manifest from wherever the user points, and turns it
// into the stack input that a component expects.
package manifest

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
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

// Manifest is what was read, once.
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

// OpenURL starts a download.
type OpenURL func(ctx context.Context, url string) (io.ReadCloser, error)

// Read loads the manifest and the provider's configuration.
func Read(ctx context.Context, in Input, open OpenURL) (m *Manifest, err error) {
	m = &Manifest{set: in.Set}
	switch {
	case in.StackInput != "" && len(in.Set) > 0:
		return nil, fault.Invalid("--iac-input (or --stack-input) reaches the component as it is, so --set cannot apply: edit the file, or use -f")
	case in.StackInput != "":
		if m.input, m.Dir, err = readFrom(ctx, in.StackInput, open); err == nil {
			m.target, m.verbatim = m.input.Get("target"), true
			if m.target.Kind != yamldoc.Map {
				err = fault.Invalid("%s: a whole input holds the manifest under target; for a plain manifest use -f", m.input.Position)
			}
		}
	case in.Manifest != "":
		m.target, m.Dir, err = readFrom(ctx, in.Manifest, open)
		if m.Dir != "" {
			m.Path = in.Manifest
		}
	case in.InputDir != "":
		m.target, m.Dir, err = readFrom(ctx, filepath.Join(in.InputDir, "target.yaml"), open)
	case in.KustomizeDir != "" && in.Overlay != "":
		m.Dir = in.KustomizeDir
		m.target, err = kustomize(filepath.Join(in.KustomizeDir, "overlays", in.Overlay))
	case in.KustomizeDir != "" || in.Overlay != "":
		err = fault.Invalid("--kustomize-dir and --overlay go together")
	default:
		err = fault.Invalid("name a manifest with -f FILE, --iac-input, --input-dir, or --kustomize-dir and --overlay")
	}
	if err != nil {
		return nil, err
	}
	if m.Kind, m.APIVersion = m.target.Get("kind").Text, cmp.Or(m.target.Get("apiVersion").Text, m.target.Get("api_version").Text); m.target.Kind != yamldoc.Map {
		return nil, fault.Invalid("%s: a manifest is a mapping with apiVersion, kind, metadata and spec; found %s", m.target.Position, m.target.Kind)
	} else if m.target.Get("kind").Kind != yamldoc.Scalar {
		return nil, fault.Invalid("%s: the manifest has no kind, such as 'kind: KubernetesNamespace'", m.target.Position)
	}
	if m.input == nil {
		m.input = &yamldoc.Node{Kind: yamldoc.Map, Fields: []yamldoc.Field{{Position: m.target.Position, Key: "target", Value: m.target}}}
	}
	return m, m.addProviderConfig(in.ProviderConfig)
}

func readFrom(ctx context.Context, location string, open OpenURL) (doc *yamldoc.Node, dir string, err error) {
	switch {
	case location == "-":
		doc, err = yamldoc.Read("stdin", os.Stdin)
	case strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://"):
		var body io.ReadCloser
		if body, err = open(ctx, location); err != nil {
			return nil, "", fmt.Errorf("download the manifest: %w", err)
		}
		defer body.Close()
		doc, err = yamldoc.Read(httpget.Redact(location), body)
	default:
		doc, err = yamldoc.ReadFile(location)
		dir = filepath.Dir(location)
	}
	return doc, dir, err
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
	m.input.Fields = slices.DeleteFunc(m.input.Fields, func(f yamldoc.Field) bool { return spelling.Fold(f.Key) == "providerconfig" })
	m.input.Fields = append(m.input.Fields, yamldoc.Field{Position: doc.Position, Key: "provider_config", Value: doc})
	return nil
}

// Effective is a manifest as it will be deployed, in JSON that a YAML parser reads the same way.
type Effective struct {
	// Input is all that the component gets, and Target the manifest in it.
	Input, Target []byte
	// Masked is Target without the values of sensitive fields, which are Secrets.
	Masked  []byte
	Secrets []string
}

// Secrets returns the values of the sensitive fields, whatever else is wrong with the manifest.
func (m *Manifest) Secrets(s *schema.Schema) []string {
	doc := s.NewDocument(contract.Contract{})
	doc.Read(m.input)
	return doc.Secrets()
}

// Recipe says how an input is built.
type Recipe struct {
	// Schema is nil for a program that has none, whose manifest passes through.
	Schema   *schema.Schema
	Contract contract.Contract
	// CreateParents is passed to [schema.Document.ApplyDefaults].
	CreateParents bool
	// Rules has the spec's rules checked, beside its types.
	Rules bool
}

// Build applies --set and defaults.
func (m *Manifest) Build(r Recipe) (Effective, error) {
	for _, flag := range m.set {
		if err := schema.Set(r.Schema, m.target, flag); err != nil {
			return Effective{}, err
		}
	}
	if r.Schema == nil {
		dialect := schema.Dialect(r.Contract)
		target := yamldoc.Portable(m.target.AppendJSON(nil, dialect))
		return Effective{Input: yamldoc.Portable(m.input.AppendJSON(nil, dialect)), Target: target, Masked: target}, nil
	}
	doc := r.Schema.NewDocument(r.Contract)
	doc.Read(m.input)
	var err error
	if !m.verbatim {
		err = doc.ApplyDefaults(r.CreateParents)
	}
	if err == nil && r.Rules {
		err = doc.Validate()
	}
	// The manifest's own problems may be the cause of any other.
	if problems := doc.Err(); problems != nil {
		return Effective{}, problems
	}
	if err != nil {
		return Effective{}, err
	}
	input, inputErr := doc.InputJSON()
	target, targetErr := doc.TargetJSON()
	masked, maskedErr := doc.MaskedJSON()
	return Effective{
		Input: yamldoc.Portable(input), Target: yamldoc.Portable(target), Masked: yamldoc.Portable(masked), Secrets: doc.Secrets(),
	}, errors.Join(inputErr, targetErr, maskedErr)
}
