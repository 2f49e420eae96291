package download

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Rule is HOST[:PORT][/PATH]. It allows all that is at or below the path, over HTTPS or in an OCI registry.
type Rule struct{ host, path string }

// ParseRule reads a rule. It may have the scheme in front, and a slash at the end.
func ParseRule(text string) (Rule, error) {
	bare := strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "oci://")
	hostText, below, _ := strings.Cut(strings.TrimSuffix(bare, "/"), "/")
	host, ok := ParseHost(hostText)
	host = registryHost(host)
	if ok && below == "" {
		return Rule{host: host}, nil
	}
	address, err := Parse("https://" + host + "/" + below)
	if !ok || err != nil || strings.ContainsAny(below, "*#") {
		const format = "%.80q is not HOST[/PATH]: write, with no wildcard, charts.example.com or github.com/OWNER/REPO"
		return Rule{}, fault.Invalid(format, text)
	}
	return Rule{host: host, path: address.path}, nil
}

func (r Rule) String() string { return r.host + r.path }

func (r Rule) allows(a Address) bool {
	return a.host == r.host && strings.HasPrefix(a.path+"/", r.path+"/")
}

// MarshalText implements [encoding.TextMarshaler].
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Rule) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRule(string(text))
	return err
}

// Allowlist is where a mirror takes downloads from. An empty one allows nothing.
type Allowlist []Rule

// Allows reports whether any rule does.
func (l Allowlist) Allows(a Address) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.allows(a) })
}

// Check fails, with the setting that would help, unless an address is allowed.
func (l Allowlist) Check(a Address) error {
	if l.Allows(a) {
		return nil
	}
	const format = "the mirror takes no downloads from %s: to allow that, start it with --allow-host %s"
	return fault.New(fault.ErrDenied, format, a, RuleFor(a))
}

// Hosts returns the hosts that any rule names, sorted.
func (l Allowlist) Hosts() (hosts []string) {
	for _, r := range l {
		hosts = append(hosts, r.host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// RuleFor returns the narrowest rule that allows an address and its other versions.
func RuleFor(a Address) Rule {
	if a.IsOCI() {
		return Rule{host: a.host, path: a.path}
	}
	fixedPart := a.path
	if version := a.Version(); version != "" {
		fixedPart, _, _ = strings.Cut(fixedPart, version)
	}
	folder, _ := path.Split(fixedPart)
	return Rule{host: a.host, path: strings.TrimSuffix(folder, "/")}
}

// AllowsURL is Allows for where a redirect leads, which may have a signature in its query.
func (l Allowlist) AllowsURL(u *url.URL) bool {
	host, _ := ParseHost(u.Host) // no rule has the empty host
	if slices.Contains(l, Rule{host: host}) {
		return true
	}
	return isPlainPath(u) && l.Allows(Address{scheme: httpsScheme, host: host, path: u.Path})
}

// HostOfSource returns the host that a source of downloads is at.
func HostOfSource(source string) string {
	owner, _, _ := strings.Cut(source, "/")
	return strings.ReplaceAll(owner, "_", ":")
}

// ParseAllowlist reads each rule.
func ParseAllowlist(texts []string) (Allowlist, error) {
	var list Allowlist
	for _, text := range texts {
		rule, err := ParseRule(text)
		if err != nil {
			return nil, err
		}
		list = append(list, rule)
	}
	return list, nil
}
