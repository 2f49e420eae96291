//go:build unix

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/planton-mirror/planton-mirror/internal/test/script"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"planton-mirror": main}) }

func TestScript(t *testing.T) { script.Run(t) }
