// Package sources gathers the definitions of sources that one command works with.
package sources

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Sources are the local definitions, then the mirror's, then those that
// bundles brought, then the built-in ones. The mirror is asked once, on first use.
type Sources struct {
	config *clientconfig.Config
	uplink *uplink.Uplink
	cache  *cache.Cache

	mirrors func() (wire.Sources, error)
	load    func() (source.Set, error)

	mu    sync.Mutex
	added source.Set
}

// New makes no request.
func New(cfg *clientconfig.Config, link *uplink.Uplink, files *cache.Cache) *Sources {
	s := &Sources{config: cfg, uplink: link, cache: files}
	s.mirrors = sync.OnceValues(s.fromMirror)
	s.load = sync.OnceValues(s.gather)
	return s
}

// All returns every definition. Earlier ones win.
func (s *Sources) All() source.Set {
	set, _ := s.load() // see Incomplete
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(set, s.added)
}

// Get returns the definition of OWNER/REPO.
func (s *Sources) Get(name string) source.Source { return s.All().Get(name) }

// AllowedHosts returns where the mirror answers for downloads. It is empty with no mirror, or an older one.
func (s *Sources) AllowedHosts() download.Allowlist {
	answer, _ := s.mirrors() // see Incomplete
	return answer.AllowedHosts
}

// Incomplete returns why the mirror's sources are missing from All, if they are.
func (s *Sources) Incomplete() error {
	_, err := s.load()
	return err
}

// Add defines a source for the rest of the command.
func (s *Sources) Add(src source.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added = slices.DeleteFunc(s.added, func(other source.Source) bool { return other.Name == src.Name })
	s.added = append(s.added, src)
}

func (s *Sources) gather() (_ source.Set, incomplete error) {
	fromMirror, incomplete := s.mirrors()
	// The first that fits a manifest wins, so the order must not depend on which bundle came first.
	imported := s.cache.Decisions().Sources()
	slices.SortFunc(imported, func(a, b source.Source) int { return strings.Compare(a.Name, b.Name) })
	foreign := slices.Concat(fromMirror.Sources, imported)
	foreign = slices.DeleteFunc(foreign, func(src source.Source) bool { return src.Validate() != nil })
	return source.NewSet(slices.Concat(s.config.Sources, foreign)...), incomplete
}

// fromMirror returns the mirror's list, or when there is no answer the last one that it gave.
func (s *Sources) fromMirror() (wire.Sources, error) {
	mirrors := verify.Bytes([]byte(strings.Join(s.config.Mirror, ",")))
	keptFile := s.config.Path("sources", mirrors.Digest.Hex()[:16]+".json")
	kept, _ := os.ReadFile(keptFile) // there may be none
	patience := uplink.Quickly
	if kept == nil {
		patience *= 10 // with nothing to fall back on, a slow answer beats a guess at the source
	}
	answer, err := uplink.Ask(context.Background(), s.uplink, patience, askSources)
	if err == nil {
		if fresh, _ := json.Marshal(answer); !bytes.Equal(fresh, kept) {
			_ = atomicfile.WriteUnsynced(keptFile, 0o644, fresh) // the home may be read-only
		}
		return answer, nil
	}
	var last wire.Sources
	if json.Unmarshal(kept, &last) != nil && s.uplink.Mirror != nil {
		return wire.Sources{}, err
	}
	return last, nil
}

func askSources(ctx context.Context, mirror *remote.Mirror) (wire.Sources, error) {
	return remote.Peek[wire.Sources](ctx, mirror, "/v1/sources")
}
