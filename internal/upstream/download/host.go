package download

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	httpsPort = "443"
	// maxHost leaves room for a port in the first word of a source.
	maxHost = 90
)

var hostName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// ParseHost reads HOST[:PORT], and returns it as [Address.Host] does.
func ParseHost(text string) (host string, ok bool) {
	name, port, hasPort := strings.Cut(strings.ToLower(text), ":")
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxHost || !hostName.MatchString(name) {
		return "", false
	}
	if !hasPort {
		return name, true
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", false
	}
	port = strconv.FormatUint(number, 10)
	if port == httpsPort {
		return name, true
	}
	return name + ":" + port, true
}

// Hostname returns a parsed host without its port.
func Hostname(host string) string {
	name, _, _ := strings.Cut(host, ":")
	return name
}

// registryHost returns the host that clients connect to for a registry. Only Docker Hub's differs from its name.
func registryHost(host string) string {
	if host == "docker.io" || host == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return host
}
