package mask

import (
	"encoding/json"
	"slices"
	"strings"
)

// planLeads come before a value in tofu's plan: of an attribute, of a change, and of an element that comes or goes.
var planLeads = []string{"= ", "-> ", "+ ", "- "}

// publicKeys name the parts of a Google key that every plan for its project is full of.
var publicKeys = []string{"project_id", "client_email"}

// formsInPlan covers a secret that is a JSON document, which tofu takes apart and prints value by value.
// A value is masked only as a plan writes it, since it may as well be a user's name that an output has to give.
func formsInPlan(secret string) (forms []form) {
	for _, value := range textsIn(json.RawMessage(strings.TrimSpace(secret))) {
		if strings.Contains(value, "\n") {
			forms = append(forms, formsOf(value)...) // it is printed with no quotes, as a heredoc
			continue
		}
		if len(value) < minLength {
			continue
		}
		for _, lead := range planLeads {
			forms = append(forms, form{text: lead + `"` + quotes.Replace(value) + `"`, masked: lead + `"` + Text + `"`})
		}
		forms = append(forms, formsInPlan(value)...)
	}
	return forms
}

// textsIn returns the strings that a JSON object or array holds, at any depth. Anything else holds none.
func textsIn(document json.RawMessage) (texts []string) {
	for _, member := range membersOf(document) {
		var text string
		if json.Unmarshal(member, &text) == nil {
			texts = append(texts, text)
			continue
		}
		texts = append(texts, textsIn(member)...)
	}
	return texts
}

func membersOf(document json.RawMessage) (members []json.RawMessage) {
	if json.Unmarshal(document, &members) == nil {
		return members
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(document, &object) // what is no object has no members
	for key, member := range object {
		if !slices.Contains(publicKeys, key) {
			members = append(members, member)
		}
	}
	return members
}
