package activity

import (
	"context"
	"errors"
	"maps"
	"path"
	"time"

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
	since, err := l.SuspectsSince(ctx)
	if err != nil {
		return nil, err
	}
	suspects := map[artifact.Digest]bool{}
	for content := range since {
		suspects[content] = true
	}
	return suspects, nil
}

// SuspectsSince is Suspects, with when each was noted.
func (l *Log) SuspectsSince(ctx context.Context) (map[artifact.Digest]time.Time, error) {
	since := map[artifact.Digest]time.Time{}
	for content := range l.unsavedSuspects() {
		since[content] = l.clock.Now()
	}
	for note, err := range l.store.List(ctx, damagePrefix, "") {
		if err != nil {
			return nil, err
		}
		content, err := artifact.ParseDigest(path.Base(note.Key))
		if err == nil {
			since[content] = note.Modified
		}
	}
	return since, nil
}

// Clear forgets a suspicion, once all of the content's objects have been found sound.
func (l *Log) Clear(ctx context.Context, content artifact.Digest) error {
	l.forgetSuspect(content)
	return l.store.Delete(ctx, damagePrefix+content.Hex())
}

// SaveSuspects writes the notes that the store does not have yet.
func (l *Log) SaveSuspects(ctx context.Context) error {
	for content := range l.unsavedSuspects() {
		key := damagePrefix + content.Hex()
		_, err := l.store.Stat(ctx, key)
		if errors.Is(err, artifact.ErrAbsent) { // one that is there says when the damage was first met
			err = store.PutJSON(ctx, l.store, key, struct{}{})
		}
		if err != nil {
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
