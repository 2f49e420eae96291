package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish FILE...",
		Short: "Upload your own components and plugins to a hosted source",
		Long: `Upload your own components and plugins to a hosted source.

A file is published under its own name. With --component, it is an executable,
which is compressed and named as a component for --platform.`,
		Example: "planton-mirror publish --source acme/components --tag v0.6.30 " +
			"--component KubernetesNamespace --platform linux/arm64 ./program\n" +
			"planton-mirror publish --source acme/pulumi-widget --tag v1.0.0 " +
			"pulumi-resource-widget-v1.0.0-linux-amd64.tar.gz",
		Args: cobra.MinimumNArgs(1),
	}
	var to destination
	cmd.Flags().StringVar(&to.source, "source", "", "The hosted source, as OWNER/REPO.")
	cmd.Flags().StringVar(&to.tag, "tag", "", "The release.")
	cmd.Flags().StringVar(&to.kind, "component", "", "The kind that the file deploys.")
	cmd.Flags().StringVar(&to.platform, "platform", "", "Its OS/ARCH, if not this machine's.")
	return connected(cmd, func(ctx context.Context, s session) error {
		for _, path := range s.args {
			name, err := to.nameOf(path)
			if err != nil {
				return fault.Invalid("%w (see --source and --tag)", err)
			}
			r, err := s.publish(ctx, name, path)
			if err != nil {
				return err
			}
			if err := show(s, r, fmt.Sprintf("Published %s %s", r.Name, r.Content.Digest)); err != nil {
				return err
			}
		}
		return nil
	})
}

// destination is the flags that name what is published.
type destination struct{ source, tag, kind, platform string }

func (d destination) nameOf(path string) (artifact.Name, error) {
	if d.kind == "" {
		return artifact.NewName(d.source, d.tag, filepath.Base(path))
	}
	component, err := componentname.OfKind(d.kind)
	if err != nil {
		return artifact.Name{}, err
	}
	on, err := platform.Parse(d.platform)
	if err != nil {
		return artifact.Name{}, err
	}
	names, err := componentname.Candidates(d.source, d.tag, component, on)
	if err != nil {
		return artifact.Name{}, err
	}
	return names[0], nil
}

func (s session) publish(ctx context.Context, name artifact.Name, path string) (artifact.Record, error) {
	blob, err := verify.File(path)
	if err != nil {
		return artifact.Record{}, fault.Invalid("%w", err)
	}
	file, err := os.Open(path)
	if err != nil {
		return artifact.Record{}, err
	}
	defer file.Close()
	body := &metered{r: file, status: s.status, what: name.Asset(), total: blob.Size}
	route := "/v1/records/" + remote.NamePath(name)
	if assetkind.Of(name).Gzipped() && !strings.HasSuffix(path, ".gz") {
		packed := gzipped(verify.Reader(body, blob))
		defer packed.Close()
		return remote.Send[artifact.Record](ctx, s.mirror, http.MethodPut, route, packed)
	}
	route += fmt.Sprintf("?digest=%s&size=%d", blob.Digest, blob.Size)
	return remote.Send[artifact.Record](ctx, s.mirror, http.MethodPut, route, body)
}

// gzipped compresses r as it is read.
func gzipped(r io.Reader) io.ReadCloser {
	packed, w := io.Pipe()
	go func() {
		z := gzip.NewWriter(w)
		if _, err := io.Copy(z, r); err != nil {
			w.CloseWithError(err) // only a whole file gets gzip's checksum
			return
		}
		w.CloseWithError(z.Close())
	}()
	return packed
}
