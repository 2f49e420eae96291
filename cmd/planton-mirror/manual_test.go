package main

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/test/manual"
)

func TestManualIsCurrent(t *testing.T) {
	manual.Check(t, "docs/planton-mirror.md", manual.Commands(newRoot()))
	manual.Check(t, "docs/configuration.md", manual.Configuration())
}
