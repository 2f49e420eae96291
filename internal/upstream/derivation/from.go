package derivation

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

const fromPrefix = "derived from "

// From returns the From of a record that was derived from input. It has all that a block or a rule can name,
// so that those still reach the result where the input is not held, or no longer is.
func From(input artifact.Record) string {
	return fmt.Sprintf("%s%s %s %s", fromPrefix, input.Name, input.Content.Digest, input.Original.Digest)
}

// InputOf reverses [From]. The result has only a name and digests.
func InputOf(r artifact.Record) (artifact.Record, bool) {
	rest, isDerived := strings.CutPrefix(r.From, fromPrefix)
	if !isDerived {
		return artifact.Record{}, false
	}
	words := strings.Fields(rest)
	if len(words) != 3 {
		return artifact.Record{}, false
	}
	name, nameErr := artifact.ParseName(words[0])
	content, contentErr := artifact.ParseDigest(words[1])
	original, originalErr := artifact.ParseDigest(words[2])
	input := artifact.Record{
		Name:     name,
		Content:  artifact.Blob{Digest: content},
		Original: artifact.Blob{Digest: original},
	}
	return input, nameErr == nil && contentErr == nil && originalErr == nil
}
