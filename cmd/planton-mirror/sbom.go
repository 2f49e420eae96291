package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
)

func sbomCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sbom DIGEST|NAME",
		Short:   "Print a binary's Go modules as CycloneDX",
		Example: "planton-mirror sbom " + exampleName,
		Args:    cobra.ExactArgs(1),
	}
	return connected(cmd, func(ctx context.Context, s session) error {
		r, err := s.find(ctx, s.args[0])
		if err != nil {
			return err
		}
		document, err := remote.Get[json.RawMessage](ctx, s.mirror, remote.ContentPath(r, "/sbom"))
		if err != nil {
			return err
		}
		info, err := remote.Get[gobin.Info](ctx, s.mirror, remote.ContentPath(r, "/modules"))
		if err != nil {
			return err
		}
		if info.Go == "" {
			s.status.Notice("The document lists no modules: only Go components are read, and not archives.")
		}
		return cli.PrintJSON(document)
	})
}

// find returns the record of a name, or for a digest one that has only that.
func (s session) find(ctx context.Context, subject string) (artifact.Record, error) {
	digest, err := artifact.ParseDigest(subject)
	if err == nil {
		return artifact.Record{Content: artifact.Blob{Digest: digest}}, nil
	}
	name, err := artifact.ParseName(subject)
	if err != nil {
		return artifact.Record{}, fault.Invalid("%w, or give a digest", err)
	}
	r, err := s.mirror.Resolve(ctx, name, false)
	if !errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, fault.ErrOffline) {
		return r, err
	}
	held := s.someNames(ctx, url.Values{"source": {name.Source()}, "tag": {name.Tag()}})
	if len(held) == 0 {
		held = s.someNames(ctx, nil)
	}
	var candidates []string
	for _, other := range held {
		candidates = append(candidates, other.String())
	}
	return r, fmt.Errorf("%w%s", err, spelling.Hint(subject, candidates))
}
