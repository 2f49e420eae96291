// Package credentials turns a provider configuration into what OpenTofu's providers read.
package credentials

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Input is what a deploy knows.
type Input struct {
	// Schema may be nil.
	Schema *schema.Schema
	// Input is JSON, with the manifest in target, and perhaps a provider_config.
	Input      []byte
	APIVersion string
	Module     *tfmodule.Module
	// KubeContext may be empty. KubeCredentialCommand is the program that has kube-exec-credential.
	KubeContext, KubeCredentialCommand string
	// Dir is a folder for secret files, which no other run uses.
	Dir string
}

// Credentials is what to run the tool with.
type Credentials struct {
	// Env holds the pairs to add, and Unset the names of inherited variables to withhold.
	Env, Unset []string
	// Override, unless empty, is the text of an *_override.tf file. It holds no secret.
	Override []byte
	// Secrets are to be masked in logs.
	Secrets []string
	Notices []string
	// Close removes the secret files, once the tool has ended.
	Close func()
}

// For returns the credentials of a deploy.
func For(context.Context, Input) (Credentials, error) {
	return Credentials{Close: func() {}}, nil
}
