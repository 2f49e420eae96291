package lockfile

import "github.com/planton-mirror/planton-mirror/internal/base/platform"

// PinsFor is Pins for platforms that the lock must all cover. None means all that it has.
func (l *Lock) PinsFor(platforms []platform.Platform) ([]Pin, error) {
	var names []string
	for _, on := range platforms {
		if err := l.Covers(on.String()); err != nil {
			return nil, err
		}
		names = append(names, on.String())
	}
	return l.Pins(names), nil
}
