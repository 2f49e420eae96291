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
)

// OpenURL starts a download.
type OpenURL func(ctx context.Context, url string) (io.ReadCloser, error)

// Read loads one manifest and the provider's configuration.
func Read(ctx context.Context, in Input, open OpenURL) (*Manifest, error) {
	manifests, err := readEach(ctx, in, open)
	if err != nil {
		return nil, err
	}
	if len(manifests) > 1 {
		const format = "%s: a second manifest starts here, and this command takes one: put it in a file of its own"
		return nil, fault.Invalid(format, manifests[1].Where())
	}
	return manifests[0], nil
}

// readEach returns the manifests of one file or overlay, of which there is at least one.
func readEach(ctx context.Context, in Input, open OpenURL) ([]*Manifest, error) {
	switch {
	case in.StackInput != "" && len(in.Set) > 0:
		return nil, fault.Invalid("--iac-input (or --stack-input) reaches the component as it is, " +
			"so --set cannot apply: edit the file, or use -f")
	case in.StackInput != "":
		return readWholeInput(ctx, in, open)
	case in.Manifest != "":
		return readLocation(ctx, in.Manifest, in, open)
	case in.InputDir != "":
		return readLocation(ctx, filepath.Join(in.InputDir, "target.yaml"), in, open)
	case in.KustomizeDir != "" && in.Overlay != "":
		return readOverlay(filepath.Join(in.KustomizeDir, "overlays", in.Overlay), in)
	case in.KustomizeDir != "" || in.Overlay != "":
		return nil, fault.Invalid("--kustomize-dir and --overlay go together")
	}
	return nil, fault.Invalid("name a manifest with -f FILE, --iac-input, --input-dir, " +
		"or --kustomize-dir and --overlay")
}

func readLocation(ctx context.Context, location string, in Input, open OpenURL) ([]*Manifest, error) {
	from, err := openLocation(ctx, location, open)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	docs, err := yamldoc.ReadAll(from.name, from)
	if err != nil {
		return nil, err
	}
	if len(docs) == 0 {
		docs = append(docs, &yamldoc.Node{Position: yamldoc.Position{File: from.name, Line: 1}})
	}
	like := Manifest{Dir: from.dir, Anchor: from.dir, secrets: newSecretInputs(in, from.url)}
	if from.dir != "" {
		like.Path = in.Manifest
	}
	return like.each(docs, in)
}

func readOverlay(dir string, in Input) ([]*Manifest, error) {
	docs, err := kustomize(dir)
	if err != nil {
		return nil, err
	}
	like := Manifest{Dir: dir, Anchor: cmp.Or(in.KustomizeDir, anchorOf(dir)), secrets: newSecretInputs(in, "")}
	return like.each(docs, in)
}

func readWholeInput(ctx context.Context, in Input, open OpenURL) ([]*Manifest, error) {
	from, err := openLocation(ctx, in.StackInput, open)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	input, err := yamldoc.Read(from.name, from)
	if err != nil {
		return nil, err
	}
	target := input.Get("target")
	if target.Kind != yamldoc.Map {
		const format = "%s: a whole input holds the manifest under target; for a plain manifest use -f"
		return nil, fault.Invalid(format, input.Position)
	}
	like := Manifest{
		input: input, Dir: from.dir, Anchor: from.dir, verbatim: true, secrets: newSecretInputs(in, from.url),
	}
	return like.each([]*yamldoc.Node{target}, in)
}

// opened is a file, standard input or a download. Only a file has a dir, and only a download a url.
type opened struct {
	io.ReadCloser
	name, dir, url string
}

func openLocation(ctx context.Context, location string, open OpenURL) (opened, error) {
	if location == "-" {
		return opened{ReadCloser: io.NopCloser(os.Stdin), name: "stdin"}, nil
	}
	if !isURL(location) {
		file, err := os.Open(location)
		if err != nil {
			return opened{}, fault.Invalid("%w", err)
		}
		return opened{ReadCloser: file, name: location, dir: filepath.Dir(location)}, nil
	}
	body, err := open(ctx, location)
	if err != nil {
		return opened{}, fmt.Errorf("download the manifest: %w", err)
	}
	return opened{ReadCloser: body, name: httpget.Redact(location), url: httpget.Redact(location)}, nil
}

func isURL(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// each makes a manifest like m of every document.
func (m Manifest) each(docs []*yamldoc.Node, in Input) ([]*Manifest, error) {
	m.set = in.Set
	m.sharesFile = len(docs) > 1
	providerConfig, err := readProviderConfig(in.ProviderConfig)
	if err != nil {
		return nil, err
	}
	var manifests []*Manifest
	var problems []error
	for _, doc := range docs {
		one := m
		problems = append(problems, one.take(doc, providerConfig))
		manifests = append(manifests, &one)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return manifests, nil
}

// take completes a manifest with its document. providerConfig may be nil.
func (m *Manifest) take(target, providerConfig *yamldoc.Node) error {
	if target.Kind != yamldoc.Map {
		const format = "%s: a manifest is a mapping with apiVersion, kind, metadata and spec; found %s"
		return fault.Invalid(format, target.Position, target.Kind)
	}
	if target.Get("kind").Kind != yamldoc.Scalar {
		return fault.Invalid("%s: the manifest has no kind, such as 'kind: KubernetesNamespace'", target.Position)
	}
	m.target = target
	m.Kind = target.Get("kind").Text
	m.APIVersion = cmp.Or(target.Get("apiVersion").Text, target.Get("api_version").Text)
	if m.input == nil {
		m.input = mapping(yamldoc.Field{Position: target.Position, Key: "target", Value: target})
	}
	if providerConfig != nil {
		isEarlier := func(f yamldoc.Field) bool { return spelling.Same(f.Key, "providerconfig") }
		given := yamldoc.Field{Position: providerConfig.Position, Key: "provider_config", Value: providerConfig}
		m.input.Fields = append(slices.DeleteFunc(m.input.Fields, isEarlier), given)
	}
	return nil
}

func mapping(fields ...yamldoc.Field) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Map, Fields: fields}
}

// readProviderConfig returns nil if path is empty.
func readProviderConfig(path string) (*yamldoc.Node, error) {
	if path == "" {
		return nil, nil
	}
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if doc.Kind != yamldoc.Map {
		// Going on would deploy with whatever credentials the machine happens to have.
		return nil, fault.Invalid("%s: a provider configuration is a mapping; found %s", doc.Position, doc.Kind)
	}
	return doc, nil
}
