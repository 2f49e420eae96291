package tofudist

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
)

// ZipHash returns tofu's zh: hash, which is of a provider's zip.
func ZipHash(zip artifact.Digest) string { return "zh:" + zip.Hex() }

// FilesHash returns tofu's h1: hash, which is of a provider's files. A tree has all that it takes, so none is read.
func FilesHash(files tree.Tree) string {
	sum := sha256.New()
	for _, m := range files.Members {
		if m.IsFile() {
			fmt.Fprintf(sum, "%s  %s\n", m.Digest.Hex(), m.Path)
		}
	}
	return "h1:" + base64.StdEncoding.EncodeToString(sum.Sum(nil))
}
