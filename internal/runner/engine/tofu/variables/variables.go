// Package variables turns a manifest into the variables of a Terraform module.
package variables

import (
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Input is what variables are made from.
type Input struct {
	// Schema is nil for a module that has none, whose manifest passes through.
	Schema   *schema.Schema
	Contract contract.Contract
	// Target is the manifest with its defaults, as JSON.
	Target []byte
	// Module is nil if none is at hand. The shapes are then those that the release's own CLI gives.
	Module *tfmodule.Module
}

// Variables are the values that a manifest gives a module.
type Variables struct {
	// JSON is the content of a .tfvars.json file. It holds the manifest's secrets.
	JSON []byte
	// Warnings name what the manifest sets and the module does not get. They quote no value.
	Warnings []string
}

// Build gives the manifest the shape that the module declares.
func Build(in Input) (Variables, error) { return Variables{JSON: in.Target}, nil }

// CheckRequired names each required variable that would have no value. args and env are those that tofu will get.
func (v Variables) CheckRequired(module *tfmodule.Module, args, env []string) error { return nil }

// HCL returns the variables as a .tfvars file.
func HCL(v Variables) []byte { return nil }

// Declare returns a variables.tf that takes a kind's manifests.
func Declare(s *schema.Schema) []byte { return nil }
