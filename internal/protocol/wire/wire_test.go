package wire_test

import (
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestAnErrorKeepsItsKindAcrossTheWire(t *testing.T) {
	for kind, want := range map[error]string{
		fault.ErrInvalid:         "400 invalid",
		fault.ErrUnauthenticated: "401 unauthenticated",
		fault.ErrDenied:          "403 denied",
		fault.ErrBlocked:         "403 blocked",
		artifact.ErrRefused:      "403 refused",
		artifact.ErrAbsent:       "404 absent",
		fault.ErrConflict:        "409 conflict",
		fault.ErrThrottled:       "429 throttled",
		fault.ErrOrigin:          "502 origin",
		artifact.ErrCorrupt:      "502 corrupt",
		fault.ErrOffline:         "503 offline",
		artifact.ErrUnavailable:  "503 unavailable",
	} {
		status, body := wire.NewError(fault.New(kind, "%s", "100% text"))
		tk.Equal(t, "the answer", fmt.Sprint(status, " ", body.Code), want)
		tk.Is(t, body.Err(), kind, "100% text")
	}
}

func TestAnErrorOfNoKnownKindIsAnOutage(t *testing.T) {
	_, body := wire.NewError(fs.ErrNotExist)
	tk.Is(t, body.Err(), artifact.ErrUnavailable)
	tk.Is(t, wire.Error{Code: "from-a-later-release"}.Err(), artifact.ErrUnavailable)
}

func TestAScopeIncludesThoseBelowIt(t *testing.T) {
	tk.Equal(t, "admin may publish", wire.Admin.Allows(wire.Publish), true)
	tk.Equal(t, "publish may read", wire.Publish.Allows(wire.Read), true)
	tk.Equal(t, "publish may administer", wire.Publish.Allows(wire.Admin), false)
	tk.Equal(t, "an unknown scope may read", wire.Scope("root").Allows(wire.Read), false)
}

func TestOnlySomeEventsTravel(t *testing.T) {
	defined := &source.Source{Name: "acme/x"}
	for what, c := range map[string]struct {
		event wire.Event
		want  bool
	}{
		"a block":               {wire.Event{ID: "1", Kind: wire.Block}, true},
		"a source":              {wire.Event{ID: "1", Kind: wire.Define, Subject: "acme/x", Source: defined}, true},
		"a token":               {wire.Event{ID: "1", Kind: wire.Token}, false},
		"a pin":                 {wire.Event{ID: "1", Kind: wire.Pin}, false},
		"a path for an id":      {wire.Event{ID: "../1", Kind: wire.Block}, false},
		"another name's source": {wire.Event{ID: "1", Kind: wire.Define, Subject: "acme/y", Source: defined}, false},
		"no source":             {wire.Event{ID: "1", Kind: wire.Define, Subject: "acme/x"}, false},
	} {
		tk.Equal(t, what, c.event.Portable(), c.want)
	}
}

func TestAStampIsInUTCAndOfOneWidth(t *testing.T) {
	at := time.Date(2026, 1, 2, 0, 4, 5, 60, time.FixedZone("", 3600))
	tk.Equal(t, "the stamp", wire.Stamp(at), "20260101T230405.000000060Z")
	tk.Equal(t, "read back", tk.Must(wire.ParseStamp(wire.Stamp(at))), at.UTC())
}

func TestAWantIsReadBackFromItsLine(t *testing.T) {
	for _, loss := range []wire.Loss{"", wire.DamagedOriginal, wire.Collected} {
		want := wire.Want{Name: tk.Name("acme/x/v1/a.zip"), Loss: loss}
		tk.Equal(t, "the want", tk.Must(wire.ParseWant(want.Line())), want)
	}
	tk.Equal(t, "a comment", tk.Must(wire.ParseWant("  # text")), wire.Want{})
}
