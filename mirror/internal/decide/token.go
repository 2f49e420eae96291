package decide

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

var tokenName = regexp.MustCompile(`^[\w.@-]{1,64}$`)

// IssueToken makes a token for a grant. The token itself is in the answer, and nowhere else.
func (d *Decider) IssueToken(ctx context.Context, by Actor, grant wire.Grant) (wire.NewToken, error) {
	grant.Sources = inLowerCase(grant.Sources)
	if err := checkGrant(grant); err != nil {
		return wire.NewToken{}, err
	}
	token, e := auth.Issue(grant)
	e.Reason = grant.Name
	if _, err := d.record(ctx, by, e); err != nil {
		return wire.NewToken{}, err
	}
	return wire.NewToken{ID: e.Subject, Token: token}, nil
}

func inLowerCase(patterns []string) []string {
	lower := slices.Clone(patterns)
	for i, pattern := range patterns {
		lower[i] = strings.ToLower(pattern)
	}
	return lower
}

func checkGrant(grant wire.Grant) error {
	if !tokenName.MatchString(grant.Name) || !grant.Scope.Allows(wire.Read) {
		return fault.Invalid("a token needs a name of letters, digits and . _ - @, " +
			"and the scope read, publish or admin")
	}
	if grant.Scope == wire.Admin && len(grant.Sources) > 0 {
		return fault.Invalid("an admin token cannot be limited by source, since it can issue others")
	}
	if err := glob.Check(grant.Sources); err != nil {
		return err
	}
	return serverconfig.CheckSourcePatterns(grant.Sources)
}

// tokenID returns the id of the one token in force that has this id or name.
func tokenID(current *catalog.Decisions, text string) (string, error) {
	if _, ok := current.Get(wire.Token, text); ok {
		return text, nil
	}
	name := strings.TrimPrefix(text, auth.TokenCallerPrefix) // as the audit log writes it
	var ids, known []string
	for _, e := range current.InForce(wire.Token) {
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
