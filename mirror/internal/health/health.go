// Package health says what is wrong with a mirror, for as long as it lasts.
package health

// Monitor gathers that.
type Monitor struct{}
