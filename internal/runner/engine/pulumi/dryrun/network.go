package dryrun

import (
	"errors"
	"net/http"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

const unknownURL = "the URL of a file depends on a value that is known only at deploy time"

var errNotCarried = errors.New("it cannot be carried")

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
	if request.Method != http.MethodGet || request.Header.Get("Authorization") != "" {
		seen.addGap("the program calls %s for more than a public file", request.URL.Host)
		return errNotCarried
	}
	if strings.Contains(request.URL.String(), survey.Unknown) {
		seen.addGap(unknownURL)
		return errNotCarried
	}
	address, err := download.Parse(request.URL.String())
	if err != nil {
		seen.addGap("%v", err)
		return err
	}
	file, err := get(request.Context(), address)
	if err != nil {
		add(seen, &seen.failures, err)
		return err
	}
	seen.update(func(found *survey.Findings) { found.AddFile(address.String()) })
	return x.SendFile(file.Path)
}
