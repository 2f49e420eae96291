package dryrun

import (
	"net/http"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

const unknownURL = "the URL of a file depends on a value that is known only at deploy time"

// startNetwork gives a program plain downloads from hosts, and nothing else.
func startNetwork(seen *record, get survey.Getter, hosts []string) (*proxy.Proxy, error) {
	return proxy.Start(proxy.Options{
		Hosts:     hosts,
		Sealed:    true,
		Answer:    func(x *proxy.Exchange) error { return answer(x, seen, get) },
		Unreached: func(host string, _ error) { add(seen, &seen.refused, host) },
	})
}

func answer(x *proxy.Exchange, seen *record, get survey.Getter) error {
	request := x.Request
	if request.Method != http.MethodGet || x.MayHaveCredential() {
		return seen.deny("the program calls " + request.URL.Host + " for more than a public file")
	}
	if strings.Contains(request.URL.String(), survey.Unknown) {
		return seen.deny(unknownURL)
	}
	address, err := x.Address()
	if err != nil {
		return seen.deny(err.Error())
	}
	file, err := get(request.Context(), address)
	if err != nil {
		add(seen, &seen.failures, err)
		return err
	}
	seen.update(func(found *survey.Findings) { found.AddFile(address.String()) })
	return x.SendFile(file.Path)
}
