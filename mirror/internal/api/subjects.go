package api

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// warningFor says if a block or a pin matches nothing. It stands even so: either may come before the asset does.
func (a *API) warningFor(r *request, e wire.Event) string {
	if e.Lifted || e.Kind != wire.Block && e.Kind != wire.Pin {
		return ""
	}
	const unknown = "it is not known whether %s matches anything: %v"
	if err := a.current(r); err != nil {
		return fmt.Sprintf(unknown, e.Subject, err)
	}
	matches, err := a.Catalog.Matches(e.Subject)
	if err != nil {
		return fmt.Sprintf(unknown, e.Subject, err)
	}
	if matches {
		return ""
	}
	return fmt.Sprintf("%s matches nothing that the mirror holds, so the %s counts only if that arrives "+
		"('un%[2]s' lifts it)%[3]s", e.Subject, e.Kind, a.Catalog.Hint(e.Subject))
}

// checkInForce refuses to lift a decision that is not there.
func checkInForce(d *catalog.Decisions, e wire.Event) error {
	if _, ok := d.Get(e.Kind, e.Subject); ok {
		return nil
	}
	var subjects []string
	for _, other := range d.InForce(e.Kind) {
		subjects = append(subjects, other.Subject)
	}
	return fault.Absent("no %s is in force for %s ('planton-mirror decisions' lists those that are)%s",
		e.Kind, e.Subject, spelling.Hint(e.Subject, subjects))
}

// tokenID returns the id of the one token in force that has this id or name.
func tokenID(d *catalog.Decisions, text string) (string, error) {
	if _, ok := d.Get(wire.Token, text); ok {
		return text, nil
	}
	name := strings.TrimPrefix(text, "token:") // as the audit log writes it
	var ids, known []string
	for _, e := range d.InForce(wire.Token) {
		known = append(known, e.Subject, e.Grant.Name)
		if e.Grant.Name == name {
			ids = append(ids, e.Subject)
		}
	}
	switch len(ids) {
	case 0:
		return "", fault.Absent("no token in force has the id or name %.100q ('token ls' lists them)%s",
			text, spelling.Hint(name, known))
	case 1:
		return ids[0], nil
	}
	return "", fault.Invalid("%d tokens are named %s, so revoke by id; oldest first, they are %s",
		len(ids), name, strings.Join(ids, ", "))
}
