package web

import (
	"context"
	"encoding/base64"
	"errors"
	"html/template"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/input"
)

// schemaPatience allows for a binary that must first be rebuilt from deltas.
const schemaPatience = 20 * time.Second

// kindInput is what a kind's manifest is made of.
type kindInput struct {
	// Kind is in its own spelling. It is empty if there is no schema, and Missing then says why.
	Kind, Missing string
	Table         input.Table
	Starter       input.Starter
}

// StarterURL lets a browser save the manifest.
func (k kindInput) StarterURL() template.URL {
	return template.URL("data:application/yaml;base64," + base64.StdEncoding.EncodeToString([]byte(k.Starter.YAML)))
}

// inputKey has the kind too: a catalog has many, and the same binary under another name is not that kind.
type inputKey struct {
	name    artifact.Name
	content artifact.Digest
	kind    string
}

// inputOf reads a kind's schema from the first of its holders that has one. It fetches nothing.
func (s *Site) inputOf(
	ctx context.Context, v Visit, src source.Source, tag, kind string, binaries []holdings.Item,
) kindInput {
	var holders []artifact.Record
	for _, asset := range []string{contract.DescriptorsAsset(kind), contract.CatalogBundle} {
		name, _ := artifact.NewName(src.Name, tag, asset) // no record has the zero name
		if item, err := s.view(v).Named(name); err == nil && item.Refusal == nil {
			holders = append(holders, item.Record)
		}
	}
	holders = append(holders, recordsOf(binaries)...)

	ctx, cancel := context.WithTimeout(ctx, schemaPatience)
	defer cancel()
	result := kindInput{Missing: "The mirror does not hold this kind's schema yet. It comes with the first " +
		"planton command that reads a manifest of the kind."}
	var unreadBinary error
	for _, holder := range holders {
		read, err := s.readInput(ctx, holder, src, kind)
		switch {
		case err != nil && assetkind.Of(holder.Name).Runs():
			unreadBinary = err
		case err != nil:
			result.Missing = whyUnread(err)
		case read.Kind != "":
			return read
		default:
			result = read
		}
	}
	if unreadBinary != nil { // it may have the schema that the others lack
		result.Missing = whyUnread(unreadBinary)
	}
	return result
}

// readInput fails only if the bytes cannot be had. What they say is kept, whatever it is.
func (s *Site) readInput(
	ctx context.Context, holder artifact.Record, src source.Source, kind string,
) (kindInput, error) {
	key := inputKey{name: holder.Name, content: holder.Content.Digest, kind: kind}
	if kept, ok := s.inputs.Get(key); ok {
		return kept, nil
	}
	select {
	case s.readingSchema <- struct{}{}:
		defer func() { <-s.readingSchema }()
	case <-ctx.Done():
		return kindInput{}, ctx.Err()
	}
	if kept, ok := s.inputs.Get(key); ok {
		return kept, nil
	}
	f, err := s.opts.Blobs.OpenContent(ctx, holder.Content)
	if err != nil {
		return kindInput{}, err
	}
	defer f.Close()
	read, err := describeInput(f.Name(), holder.Name, src, kind)
	if err != nil {
		read = kindInput{Missing: "Its schema cannot be used: " + err.Error() + "."}
	}
	if err == nil || fault.Known(err) { // any other is the disk's, and may pass
		s.inputs.Put(key, read, forever)
	}
	return read, nil
}

func describeInput(path string, holder artifact.Name, src source.Source, kind string) (kindInput, error) {
	s, err := loadSchema(path, holder, kind)
	if err != nil {
		return kindInput{}, err
	}
	if s == nil {
		return kindInput{Missing: "No protobuf schema was found in the binary. It takes its manifest as it is."}, nil
	}
	var apiVersion string
	if src.Domain != "" {
		apiVersion = src.Domain + "/v1"
	}
	starter, err := input.Start(s, holder.Tag(), apiVersion)
	if err != nil {
		starter = input.Starter{Problems: []string{err.Error()}} // the fields are still worth showing
	}
	return kindInput{Kind: s.Kind(), Table: input.Describe(s), Starter: starter}, nil
}

func loadSchema(path string, holder artifact.Name, kind string) (*schema.Schema, error) {
	switch holder.Asset() {
	case contract.DescriptorsAsset(kind):
		return schema.LoadDerived(path, kind)
	case contract.CatalogBundle:
		return schema.Bundle{Path: path, Tag: holder.Tag()}.Load("", kind)
	}
	return schema.Load(path, "", kind)
}

// whyUnread says why some content could not be looked into. It names nothing of the store.
func whyUnread(err error) string {
	switch {
	case errors.Is(err, fault.ErrInvalid):
		return "It cannot be read: " + err.Error() + "."
	case errors.Is(err, artifact.ErrAbsent):
		return "Its bytes are no longer in the store, as after gc. This returns once they are fetched or imported."
	case errors.Is(err, artifact.ErrCorrupt):
		return "Its bytes are damaged in the store. This returns once they are repaired."
	}
	return "The store did not give its bytes in time. Reload to try again."
}
