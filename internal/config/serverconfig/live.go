package serverconfig

import "sync/atomic"

// Live holds the configuration in force, which a reload replaces whole.
type Live struct{ current atomic.Pointer[Config] }

// NewLive starts with c.
func NewLive(c *Config) *Live {
	l := &Live{}
	l.current.Store(c)
	return l
}

// Now returns the configuration of this moment. The caller must not change it.
func (l *Live) Now() *Config { return l.current.Load() }

// Replace puts c in force.
func (l *Live) Replace(c *Config) { l.current.Store(c) }
