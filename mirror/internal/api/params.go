package api

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// param returns a path parameter, unescaped. The router works on the raw path
// only when that differs from the decoded one.
func (r *request) param(key string) string {
	value := r.echo.Param(key)
	if r.URL.RawPath != "" {
		if plain, err := url.PathUnescape(value); err == nil {
			return plain
		}
	}
	return value
}

func (r *request) source() (ident.Source, error) {
	src, err := ident.ParseSource(r.param("owner") + "/" + r.param("repo"))
	return src, invalid(err)
}

func (r *request) tag() (ident.Tag, error) {
	tag, err := ident.ParseTag(r.param("tag"))
	return tag, invalid(err)
}

func (r *request) name() (artifact.Name, error) {
	name, err := artifact.NewName(r.param("owner")+"/"+r.param("repo"), r.param("tag"), r.param("asset"))
	return name, invalid(err)
}

func (r *request) query(key string) string {
	if r.URL.RawQuery == "" {
		return ""
	}
	return r.echo.QueryParam(key)
}

func (r *request) flag(key string) bool { return r.query(key) == "true" }

// count reads a number from 1 to most.
func (r *request) count(key string, fallback, most int) (int, error) {
	text := r.query(key)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fault.Invalid("%s must be from 1 to %d", key, most)
	}
	return n, nil
}

func (r *request) duration(key string, fallback time.Duration) (time.Duration, error) {
	text := r.query(key)
	if text == "" {
		return fallback, nil
	}
	var d units.Duration
	if err := d.UnmarshalText([]byte(text)); err != nil {
		return 0, fault.Invalid("%s: %w", key, err)
	}
	return d.Value(), nil
}

// digest returns zero if the query has none.
func (r *request) digest(key string) (artifact.Digest, error) {
	var digest artifact.Digest
	err := digest.UnmarshalText([]byte(r.query(key)))
	return digest, invalid(err)
}

func (r *request) engine() (contract.Engine, error) {
	engine := contract.Engine(cmp.Or(r.query("engine"), string(contract.Pulumi)))
	if !slices.Contains(contract.Engines, engine) {
		return "", fault.Invalid("engine must be pulumi or terraform")
	}
	return engine, nil
}

// accepts reports whether Accept-Encoding names an encoding, with a weight above zero.
func (r *request) accepts(encoding string) bool {
	for item := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, params, _ := strings.Cut(item, ";")
		if strings.EqualFold(strings.TrimSpace(name), encoding) {
			weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(params), "q="), 64)
			return err != nil || weight > 0
		}
	}
	return false
}

// invalid marks a parser's error, if there is one, as the caller's mistake.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid("%w", err)
}
