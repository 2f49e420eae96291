package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestYesAndNoAreTextInYAML12(t *testing.T) {
	text := clean + "  extra: {night: off, sure: true, day: 2026-09-14, mode: 0o17}\n"
	for c, want := range map[contract.Contract]string{
		contract.Labelled: `"extra":{"day":"2026-09-14","mode":15,"night":false,"sure":true}`,
		contract.Current:  `"extra":{"day":"2026-09-14","mode":15,"night":"off","sure":true}`,
	} {
		e := tk.Must(buildBy(t, Recipe{Schema: siteSchema(t), Contract: c}, text))
		tk.Contains(t, string(e.Target), want)
	}
}

func TestWhatOnlyTheCurrentContractRefuses(t *testing.T) {
	s := siteSchema(t)
	for text, words := range map[string][]string{
		clean + "  indexed: no\n":             {":7: spec.indexed", "expected true or false"},
		clean + "  footer: {<<: {text: x}}\n": {":7: ", "no << merge"},
		"apiVersion: example.planton.dev/v1\n" + clean: {":1: apiVersion",
			"write 'apiVersion: example.planton.dev/v1alpha1'"},
	} {
		_, err := buildBy(t, Recipe{Schema: s, Contract: contract.Current}, text)
		tk.Is(t, err, fault.ErrInvalid, words...)
		_, err = buildBy(t, Recipe{Schema: s, Contract: contract.Labelled}, text)
		tk.OK(t, err)
	}
}

func TestSensitiveValuesAreMasked(t *testing.T) {
	recipe := Recipe{Schema: siteSchema(t), Contract: contract.Current}
	e := tk.Must(buildBy(t, recipe, clean+"  quotaBytes: 7\n  sampleRate: 0.5\n", "spec.password=hunter2"))
	tk.Contains(t, string(e.Input), `"password":"hunter2"`)
	tk.Equal(t, "the masked manifest", string(e.Masked), strings.Replace(string(e.Target), "hunter2", "[secret]", 1))
	tk.Equal(t, "the secrets", fmt.Sprint(e.Secrets), "[hunter2]")
}
