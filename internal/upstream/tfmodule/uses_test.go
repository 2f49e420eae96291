package tfmodule_test

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

func TestUsesAreFollowedThroughLocalsAndLoops(t *testing.T) {
	uses := read(t, texts{"main.tf": `
		locals {
			spec    = var.spec
			by_name = { for r in coalesce(local.spec.rules, []) : r.name => r }
			loop    = local.loop.a
			either  = try(var.spec.pool.value, var.spec.pool)
			tag     = var.spec.image.tag
			guarded = try(var.spec.ingress.host, null)
			maybe   = var.spec.tls != null ? var.spec.tls.key : ""
			ids     = var.spec.subnets[*].value
			zone    = lookup(var.spec, "zone", "") != ""
			many    = length(var.spec.tags)
		}
		resource "a_b" "c" {
			for_each = local.by_name
			size     = var.spec.disk.size
			dynamic "port" {
				for_each = each.value.ports
				content { number = port.value.target.value }
			}
		}`}).Uses()
	for path, want := range map[string]tfmodule.Use{
		"spec.rules.name":               {Read: true},
		"spec.rules.ports.target.value": {Read: true},
		"spec.pool":                     {Read: true, Fallback: true},
		"spec.image":                    {Read: true, Entered: true},
		"spec.ingress":                  {Read: true},
		"spec.ingress.host":             {Read: true, AgainstNull: true},
		"spec.tls":                      {Read: true, AgainstNull: true},
		"spec.subnets.value":            {Read: true},
		"spec.zone":                     {Read: true, AgainstEmpty: true},
		"spec.tags":                     {Read: true, AgainstEmpty: true},
		"spec.disk":                     {Read: true},
		"spec.rules.ports.value":        {},
	} {
		tk.Equal(t, path, uses[path], want)
	}
}
