package main

import (
	"cmp"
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
		Use: "publish FILE...", Short: "Upload your own components and plugins to a hosted source", Args: cobra.MinimumNArgs(1),
		Long: "Upload your own components and plugins to a hosted source.\n\nA file is published under its own name. With --component, it is an executable,\nwhich is compressed and named as a component for --platform.",
		Example: "planton-mirror publish --source acme/components --tag v0.6.30 --component KubernetesNamespace --platform linux/arm64 ./program\n" +
			"planton-mirror publish --source acme/pulumi-widget --tag v1.0.0 pulumi-resource-widget-v1.0.0-linux-amd64.tar.gz",
	}
	src := cmd.Flags().String("source", "", "The hosted source, as OWNER/REPO.")
	tag := cmd.Flags().String("tag", "", "The release.")
	kind := cmd.Flags().String("component", "", "The kind that the file deploys.")
	platform := cmd.Flags().String("platform", "", "Its OS/ARCH, if not this machine's.")
	return connected(cmd, func(s session) error {
		for _, path := range s.args {
			name, err := artifact.NewName(*src, *tag, filepath.Base(path))
			if *kind != "" {
				name, err = componentName(*src, *tag, *kind, *platform)
			}
			if err != nil {
				return fault.Invalid("%w (see --source and --tag)", err)
			}
			r, err := publish(s, name, path)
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

func componentName(src, tag, kind, target string) (artifact.Name, error) {
	component, err := componentname.OfKind(kind)
	on, platformErr := platform.Parse(target)
	names, nameErr := componentname.Candidates(src, tag, component, on)
	if err = cmp.Or(err, platformErr, nameErr); err != nil {
		return artifact.Name{}, err
	}
	return names[0], nil
}

func publish(s session, name artifact.Name, path string) (r artifact.Record, err error) {
	blob, err := verify.File(path)
	if err != nil {
		return r, fault.Invalid("%w", err)
	}
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	var body io.Reader = &metered{Reader: file, status: s.status, what: name.Asset(), total: blob.Size}
	route := "/v1/records/" + remote.NamePath(name)
	if !assetkind.Of(name).Gzipped() || strings.HasSuffix(path, ".gz") {
		return remote.Send[artifact.Record](s, s.mirror, http.MethodPut, fmt.Sprintf("%s?digest=%s&size=%d", route, blob.Digest, blob.Size), body)
	}
	packed, w := io.Pipe()
	defer packed.Close()
	go func() {
		z := gzip.NewWriter(w)
		_, err := io.Copy(z, verify.Reader(body, blob))
		if err == nil {
			err = z.Close() // only a whole file gets gzip's checksum
		}
		w.CloseWithError(err)
	}()
	return remote.Send[artifact.Record](s, s.mirror, http.MethodPut, route, packed)
}
