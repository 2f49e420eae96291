package holdings

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// maxTerms bounds the work that one search can ask for.
const maxTerms = 12

var (
	versionSyntax = regexp.MustCompile(`^(v\d+|v?\d+\.\d+)[\w.+-]*$`)
	digestSyntax  = regexp.MustCompile(`^(?:sha256:([0-9a-f]{1,64})|(?:zh:)?([0-9a-f]{6,64}))$`)
	// moduleSyntax is a path whose first part is a host's name, or what is followed by a version.
	moduleSyntax = regexp.MustCompile(`^([\w-]+(\.[\w-]+)+/|stdlib$|[\w./-]+@[<>=v\dg])`)
	// linkSyntax is a link to an asset on GitHub, or on a mirror.
	linkSyntax = regexp.MustCompile(`([^/]+/[^/]+)/releases/download/([^?#]+)`)
	// hostLinkSyntax is a link to a release's file on a download host.
	hostLinkSyntax = regexp.MustCompile(contract.ReleasePath + `([^/]+)/([^?#]+)`)
)

// term is one word of a search. It may be read in several ways, and matches if any of them does.
type term struct {
	// folded is looked for in names. It is empty for a version.
	folded string
	// linked is the tag and the asset, folded, of a word that may be a link to a download host.
	linked string
	// version has no v, and digest is the start of one in hexadecimal.
	version, digest string
	// module is set for a word that may be a Go module, with or without bounds.
	module *sbom.Query
}

func parseTerms(text string) ([]term, error) {
	words := splitWords(text)
	var terms []term
	for _, word := range words[:min(len(words), maxTerms)] {
		t, err := parseTerm(word)
		if err != nil {
			return nil, err
		}
		terms = append(terms, t)
	}
	return terms, nil
}

// splitWords keeps a module and its bounds together, however they are spaced.
func splitWords(text string) []string {
	var words []string
	for word := range strings.FieldsSeq(text) {
		last := len(words) - 1
		switch {
		case last >= 0 && word[0] == '@':
			words[last] += word
		case last < 0 || !strings.Contains(words[last], "@"):
			words = append(words, word)
		case strings.TrimRight(words[last], "@,<>=") != words[last] || word[0] == ',':
			words[last] += word
		case word[0] == '<' || word[0] == '>':
			words[last] += "," + word
		default:
			words = append(words, word)
		}
	}
	return words
}

func parseTerm(word string) (term, error) {
	if link := linkSyntax.FindStringSubmatch(word); link != nil && !strings.Contains(word, "@") {
		return term{folded: fold(link[1] + link[2])}, nil
	}
	lower := strings.ToLower(word)
	if versionSyntax.MatchString(lower) {
		return term{version: strings.TrimPrefix(lower, "v")}, nil
	}
	t := term{folded: fold(word)}
	if link := hostLinkSyntax.FindStringSubmatch(word); link != nil {
		t.linked = fold(link[1] + contract.AssetAt(link[2]))
	}
	if digits := digestSyntax.FindStringSubmatch(lower); digits != nil {
		t.digest = digits[1] + digits[2]
	}
	if !moduleSyntax.MatchString(word) {
		return t, nil
	}
	module, err := sbom.ParseQuery(word)
	if err == nil {
		t.module = &module
	} else if strings.Contains(word, "@") && !strings.Contains(word, "@sha256:") {
		return term{}, err
	}
	return t, nil
}

// fold leaves out case and separators, so that KubernetesCronJob finds kubernetes-cron-job.
func fold(text string) string {
	return strings.Map(func(c rune) rune {
		switch c {
		case '-', '_', '/', '.', ':':
			return -1
		}
		return unicode.ToLower(c)
	}, text)
}

// candidate is a name's records, as a search reads them.
type candidate struct {
	records []artifact.Record
	// texts are its name, and for a download its URL, folded.
	texts [2]string
}

func candidateOf(records []artifact.Record) candidate {
	first := records[0]
	c := candidate{records: records}
	c.texts[0] = fold(first.Name.String())
	if download.IsName(first.Name) {
		c.texts[1] = fold(first.From)
	}
	return c
}

// matches leaves Go modules out.
func (t term) matches(c candidate) bool {
	if t.version != "" {
		return hasVersion(c.records[0].Name.Tag(), t.version)
	}
	if t.digest != "" && slices.ContainsFunc(c.records, t.matchesDigest) {
		return true
	}
	if t.linked != "" && strings.HasSuffix(c.texts[0], t.linked) {
		return true
	}
	return strings.Contains(c.texts[0], t.folded) || strings.Contains(c.texts[1], t.folded)
}

func (t term) matchesDigest(r artifact.Record) bool {
	return strings.HasPrefix(r.Content.Digest.Hex(), t.digest) || strings.HasPrefix(r.Original.Digest.Hex(), t.digest)
}

// hasVersion takes 0.3 for every 0.3.x, but 0.3.2 not for 0.3.26.
func hasVersion(tag, version string) bool {
	tag = strings.ToLower(tag[strings.LastIndexByte(tag, '/')+1:])
	rest, ok := strings.CutPrefix(strings.TrimPrefix(tag, "v"), version)
	endsInDigit := unicode.IsDigit(rune(version[len(version)-1]))
	return ok && (rest == "" || !endsInDigit || !unicode.IsDigit(rune(rest[0])))
}
