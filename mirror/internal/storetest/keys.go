package storetest

import (
	"os"
	"strings"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// These go behind the replica's back: no hook sees them.

// Keys lists the store below prefix.
func (r *Replica) Keys(prefix string) []string {
	return tk.Must(store.Keys(r.t.Context(), r.disk, prefix, ""))
}

// Read returns what is under a key.
func (r *Replica) Read(key string) string { return string(tk.Must(os.ReadFile(r.disk.Path(key)))) }

// Write puts text under a key.
func (r *Replica) Write(key, text string) {
	r.t.Helper()
	tk.OK(r.t, r.disk.Put(r.t.Context(), key, strings.NewReader(text), int64(len(text))))
	now := r.Clock.Now()
	tk.OK(r.t, os.Chtimes(r.disk.Path(key), now, now))
}

// Damage changes the first byte under a key.
func (r *Replica) Damage(key string) {
	r.t.Helper()
	data := []byte(r.Read(key))
	data[0] ^= 0xFF
	r.Write(key, string(data))
}

// Remove deletes a key.
func (r *Replica) Remove(key string) {
	r.t.Helper()
	tk.OK(r.t, os.Remove(r.disk.Path(key)))
}
