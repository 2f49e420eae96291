// Package credentials turns a provider configuration into what OpenTofu's providers read.
package credentials

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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
	// Cluster is the server of the kubeconfig's context, if this machine's kubeconfig is used.
	// IsCurrent says that nothing named that context.
	Cluster   string
	IsCurrent bool
	// Close removes the secret files, once the tool has ended.
	Close func()
}

// For returns the credentials of a deploy, and makes no request. It fails if a part of the configuration
// cannot be passed on, or if the module is for Kubernetes and its cluster is in doubt.
func For(_ context.Context, in Input) (Credentials, error) {
	return gather(in, podToken)
}

func gather(in Input, podToken string) (Credentials, error) {
	b := &builder{
		podToken: podToken,
		in:       in,
		env:      map[string]string{},
		objects:  map[string]map[string]cty.Value{},
		override: newOverride(in.Module),
	}
	if err := b.build(); err != nil {
		b.close()
		return Credentials{}, err
	}
	return b.result(), nil
}

// builder gathers the parts of Credentials.
type builder struct {
	in Input
	// podToken is the file that only a pod has.
	podToken string

	env map[string]string
	// objects are the module's variables that take several fields, by name.
	objects map[string]map[string]cty.Value
	// rivals are withheld with a notice, and superseded without: what those said has been taken into account.
	rivals, superseded []string
	override           *override
	secrets, notices   []string
	removers           []func()

	cluster   string
	isCurrent bool
}

func (b *builder) build() error {
	input, err := yamldoc.Read("the input", bytes.NewReader(yamldoc.Portable(b.in.Input)))
	if err != nil {
		return err
	}
	if err := b.passRegistryLogins(input); err != nil {
		return err
	}
	config, err := configIn(input)
	if err != nil {
		return err
	}
	cloud, isKnown := cloudOf(b.in)
	switch {
	case config.isAbsent(), !isKnown && !isSet(config.root):
	case !isKnown:
		return fault.Refused("planton does not know how to pass the provider configuration of this kind to " +
			"OpenTofu: leave it out and set the provider's own variables, or upgrade planton")
	case cloud.Name == contract.CloudKubernetes:
		return b.givenCluster(cloud, config)
	default:
		if err := b.pass(cloud, config); err != nil {
			return err
		}
	}
	if region := regionOf(input); region != "" && cloud.Name == contract.CloudAWS {
		b.env[contract.AWSRegionVariable] = region
	}
	return b.ambientCluster()
}

func (b *builder) secretFile(name string, data []byte) (string, error) {
	path, remove, err := machine.SecretFile(b.in.Dir, name, data)
	if err != nil {
		return "", fmt.Errorf("pass on the provider configuration: %w", err)
	}
	b.removers = append(b.removers, remove)
	return path, nil
}

func (b *builder) noticef(format string, args ...any) {
	b.notices = append(b.notices, fmt.Sprintf(format, args...))
}

func (b *builder) close() {
	for _, remove := range b.removers {
		remove()
	}
}

func (b *builder) result() Credentials {
	for name, attributes := range b.objects {
		// The tool reads an object as an expression, in which ${ must be escaped.
		b.env[variablePrefix+name] = string(hclwrite.TokensForValue(cty.ObjectVal(attributes)).Bytes())
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		env = append(env, name+"="+b.env[name])
	}
	rivals := b.inherited(b.rivals)
	if len(rivals) > 0 {
		b.noticef("Withholding %s, since the provider configuration says how to sign in", strings.Join(rivals, ", "))
	}
	return Credentials{
		Env:       env,
		Unset:     append(rivals, b.inherited(b.superseded)...),
		Override:  b.override.bytes(),
		Secrets:   b.secrets,
		Notices:   b.notices,
		Cluster:   b.cluster,
		IsCurrent: b.isCurrent,
		Close:     sync.OnceFunc(b.close),
	}
}

// inherited returns those of some variables that a child would have from this process.
func (b *builder) inherited(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, isSet := os.LookupEnv(name)
		_, isReplaced := b.env[name]
		return !isSet || isReplaced
	})
}
