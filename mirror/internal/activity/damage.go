package activity

import (
	"context"
	"maps"
	"path"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// damagePrefix notes the content in which some replica has met damage, so that every replica knows, also after
	// a restart. A note is only a reason to look: the objects themselves say whether it still holds.
	damagePrefix = "damaged/"
	// damageAction marks the audit entry of a damaged object. Adding one makes its content a suspect.
	damageAction = "damage"
)

// Suspect notes that an object of this content is damaged.
func (l *Log) Suspect(content artifact.Digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.suspects[content] = true
}

// Suspects returns the content that was found damaged and has not been cleared.
func (l *Log) Suspects(ctx context.Context) (map[artifact.Digest]bool, error) {
	suspects := l.unsavedSuspects()
	keys, err := store.Keys(ctx, l.store, damagePrefix, "")
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		content, err := artifact.ParseDigest(path.Base(key))
		if err == nil {
			suspects[content] = true
		}
	}
	return suspects, nil
}

// Clear forgets a suspicion, once all of the content's objects have been found sound.
func (l *Log) Clear(ctx context.Context, content artifact.Digest) error {
	l.forgetSuspect(content)
	return l.store.Delete(ctx, damagePrefix+content.Hex())
}

// SaveSuspects writes the notes that the store does not have yet.
func (l *Log) SaveSuspects(ctx context.Context) error {
	for content := range l.unsavedSuspects() {
		if err := store.PutJSON(ctx, l.store, damagePrefix+content.Hex(), struct{}{}); err != nil {
			return err
		}
		l.forgetSuspect(content)
	}
	return nil
}

func (l *Log) unsavedSuspects() map[artifact.Digest]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.suspects)
}

func (l *Log) forgetSuspect(content artifact.Digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.suspects, content)
}
