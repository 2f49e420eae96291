package tofu

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// initialise runs tofu's init, unless that has been done here with the same module, providers and backend.
func (x *execution) initialise(ctx context.Context) error {
	if x.backend.IsS3() && !x.cli.LocksS3() {
		x.engine.report.Noticef("The state is not locked: %s %s cannot do that in S3 alone, and 1.10 can",
			x.cli.Tool, x.cli.Version)
	}
	if x.task.LeavesBackend() {
		x.leaveBackend()
	}
	if err := x.makeStateDir(); err != nil {
		return err
	}
	if x.task.Reconfigure || x.hasOwnInit() || !x.workspace.IsInitialised(x.stamp()) {
		if err := x.initAfresh(ctx); err != nil {
			return err
		}
	}
	return cache.ExplainDisk(x.workspace.Offer(x.providers, x.engine.providers.Root()))
}

// hasOwnInit reports whether the user has a say in init. What that does is not kept: it may
// hold a password, and would otherwise steer later runs on this machine and on no other.
func (x *execution) hasOwnInit() bool {
	hasFlags := x.task.Operation == engine.Init && len(x.args.flags) > 0
	return hasFlags || x.backend.HasGiven() || os.Getenv("TF_CLI_ARGS_init") != ""
}

func (x *execution) initAfresh(ctx context.Context) error {
	x.workspace.Forget()
	failed := x.runInit(ctx)
	if failed == nil {
		x.workspace.NoteInitialised(x.stamp())
		return nil
	}
	if ctx.Err() != nil || !x.workspace.HasBackend() {
		return x.showFailure(failed)
	}
	// The backend is open, so what init lacks may be the providers that the state names.
	if !x.engine.UsesProgram(x.task.Operation) {
		return nil // those are not needed, and any other cause is met again
	}
	return x.initWithFormerProviders(ctx, failed)
}

// makeStateDir makes the folder of a local state private, which tofu would not.
func (x *execution) makeStateDir() error {
	file, isLocal := x.backend.File()
	if !isLocal || !x.engine.UsesProgram(x.task.Operation) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return fmt.Errorf("make the folder for the state: %w", err)
	}
	return nil
}

// stamp stands for all that init's work depends on.
func (x *execution) stamp() artifact.Digest {
	parts := []string{x.cli.Path, x.cli.Version}
	parts = append(parts, x.backend.Settings(x.cli.LocksS3())...)
	for _, provider := range x.providers {
		parts = append(parts, provider.Dir, provider.H1)
	}
	for _, name := range slices.Sorted(maps.Keys(x.module.Files)) {
		parts = append(parts, name, verify.Bytes(x.module.Files[name].Data).Digest.Hex())
	}
	return verify.Bytes([]byte(strings.Join(parts, "\x00"))).Digest
}

// runInit is quiet, since all that it says of providers and lock files is about planton's own.
func (x *execution) runInit(ctx context.Context) *failure {
	if err := x.workspace.OfferToInit(x.providers, x.engine.providers.Root()); err != nil {
		return &failure{err: cache.ExplainDisk(err)}
	}
	args := []string{"init", "-input=false", "-no-color", "-reconfigure"}
	for _, setting := range x.backend.Settings(x.cli.LocksS3()) {
		args = append(args, "-backend-config="+setting)
	}
	if x.task.Operation == engine.Init {
		args = append(args, x.args.flags...)
	}
	_, failed := x.quietly(ctx, args...)
	return failed
}

// initWithFormerProviders adds those that the module has dropped, and without which their resources cannot be deleted.
func (x *execution) initWithFormerProviders(ctx context.Context, first *failure) error {
	state, failed := x.quietly(ctx, "state", "pull")
	if failed != nil {
		return x.showFailure(first)
	}
	former := x.formerProviders(state)
	if len(former) == 0 {
		return x.showFailure(first)
	}
	for _, address := range former {
		provider, err := x.fetchProvider(ctx, tfmodule.Requirement{Provider: address})
		if err != nil {
			return fmt.Errorf("the state has resources of %s, which the module no longer uses: %w", address, err)
		}
		x.providers = append(x.providers, provider)
	}
	if failed := x.runInit(ctx); failed != nil {
		return x.showFailure(failed)
	}
	return nil
}

var providerInState = regexp.MustCompile(`provider\["([^"]+)"\]`)

// formerProviders returns those that a state names and the module does not.
func (x *execution) formerProviders(state []byte) (former []tofudist.Provider) {
	var parsed struct {
		Resources []struct{ Provider string }
	}
	_ = json.Unmarshal(state, &parsed) // what is no state names none
	isKnown := func(provider tofudist.Provider) bool {
		isIt := func(p providers.Installed) bool { return p.Package.Provider == provider }
		return slices.ContainsFunc(x.providers, isIt) || slices.Contains(former, provider)
	}
	for _, resource := range parsed.Resources {
		match := providerInState.FindStringSubmatch(resource.Provider)
		if match == nil || strings.HasPrefix(match[1], "terraform.io/builtin/") {
			continue
		}
		provider, err := tofudist.ParseProvider(match[1], "")
		if err != nil || isKnown(provider) {
			continue
		}
		// tofu takes over what Terraform has deployed, with its own builds of the same providers.
		if provider.Host == tofudist.TerraformRegistry {
			provider.Host = tofudist.RegistryOf(x.cli.Tool)
		}
		if !isKnown(provider) {
			former = append(former, provider)
		}
	}
	return former
}
