package pulumi

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// maskedEvents returns a writer for what Pulumi prints with --json, which has the outputs in it
// even with --suppress-outputs. Call done when Pulumi has exited.
func maskedEvents(to io.Writer, sensitive schema.SensitiveOutputs) (_ io.Writer, done func()) {
	events, w := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		// Pulumi must never be left waiting to write, and what cannot be masked is not shown.
		defer io.Copy(io.Discard, events) //nolint:errcheck // the pipe ends only with EOF
		decoder := json.NewDecoder(events)
		encoder := json.NewEncoder(to)
		encoder.SetEscapeHTML(false)
		for {
			var event json.RawMessage
			if decoder.Decode(&event) != nil || encoder.Encode(maskOutputs(event, "", sensitive)) != nil {
				return
			}
		}
	}()
	return w, func() {
		w.Close()
		<-finished
	}
}

// maskOutputs hides the sensitive members of every object called outputs. key is the one that value stands under.
func maskOutputs(value json.RawMessage, key string, sensitive schema.SensitiveOutputs) json.RawMessage {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case bytes.HasPrefix(value, []byte("{")) && json.Unmarshal(value, &object) == nil:
		for name, member := range object {
			object[name] = maskOutputs(member, name, sensitive)
			if key == "outputs" && sensitive.Has(name) {
				object[name] = json.RawMessage(strconv.Quote(mask.Text))
			}
		}
		value, _ = json.Marshal(object) // its members are JSON
	case bytes.HasPrefix(value, []byte("[")) && json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			list[i] = maskOutputs(item, "", sensitive)
		}
		value, _ = json.Marshal(list) // its items are JSON
	}
	return value
}
