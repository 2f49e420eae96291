package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// openStack readies the workspace for an operation on the stack, which it makes if
// it is missing and create is set. It returns the job's arguments as Pulumi must get them.
func (d *deployment) openStack(ctx context.Context, w *workspace, create bool) ([]string, error) {
	flags, err := parseStackFlags(d.job.Args)
	if err != nil {
		return nil, err
	}
	if create {
		if err := d.makeStateDir(); err != nil {
			return nil, err
		}
	}
	state, err := d.readState(ctx, w.dir)
	if create && errors.Is(err, artifact.ErrAbsent) {
		state, err = d.createStack(ctx, w, flags, nil)
	}
	if err != nil {
		return nil, err
	}
	if err := d.adoptEncryption(w, flags, state); err != nil {
		return nil, err
	}
	if d.job.KeepInput { // for plain pulumi, afterwards
		out, err := d.quietly(ctx, w.dir, "stack", "select", "--stack", d.stack.String())
		if err != nil {
			return nil, d.cannotOpen(out, err)
		}
	}
	if flags.configFile != "" {
		return append(flags.rest, "--config-file", d.configCopyPath(w, flags)), nil
	}
	return flags.rest, nil
}

// initStack makes the stack. If it exists, the job must agree with its encryption.
func (d *deployment) initStack(ctx context.Context, w *workspace) error {
	flags, err := parseStackFlags(d.job.Args)
	if err != nil {
		return err
	}
	if err := d.makeStateDir(); err != nil {
		return err
	}
	state, err := d.readState(ctx, w.dir)
	switch {
	case errors.Is(err, artifact.ErrAbsent):
		state, err = d.createStack(ctx, w, flags, flags.rest)
	case err == nil:
		d.Noticef("The stack %s already exists", d.stack)
		err = d.checkPassphrase(state)
	}
	if err != nil {
		return err
	}
	return d.adoptEncryption(w, flags, state)
}

// makeStateDir makes the folder of a file:// backend, which Pulumi does not.
func (d *deployment) makeStateDir() error {
	dir, ok := project.StateDir(d.backend)
	if !ok {
		return nil
	}
	_, err := os.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return nil // Pulumi reports any other trouble
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	d.Noticef("Created %s for Pulumi's state", dir)
	return nil
}

// createStack makes the stack and returns its state. Another machine may make it
// at the same moment, so the state need not be what was asked for.
func (d *deployment) createStack(
	ctx context.Context, w *workspace, flags stackFlags, initArgs []string,
) (stateSecrets, error) {
	provider, err := d.proposeEncryption(w, flags)
	if err != nil {
		return stateSecrets{}, err
	}
	args := []string{"stack", "init", "--stack", d.stack.String()}
	if provider != "" {
		args = append(args, "--secrets-provider", provider)
	}
	out, err := d.quietly(ctx, w.dir, slices.Concat(args, initArgs)...)
	if err == nil {
		d.Noticef("Created the stack %s in %s", d.stack, httpget.Redact(d.backend))
	} else if !strings.Contains(out, "already exists") {
		return stateSecrets{}, d.cannotOpen(out, err)
	}
	return d.readState(ctx, w.dir)
}

func (d *deployment) cannotOpen(printed string, err error) error {
	return fmt.Errorf("pulumi cannot open the stack %s: %s", d.stack, cmp.Or(strings.TrimSpace(printed), err.Error()))
}

// stateSecrets is the field secrets_providers of a stack's state. Type is empty if there is none.
type stateSecrets struct {
	Type  string `json:"type"`
	State struct {
		Salt         string `json:"salt"`
		URL          string `json:"url"`
		EncryptedKey string `json:"encryptedkey"`
	} `json:"state"`
}

// readState returns how the stack's state is encrypted, or [artifact.ErrAbsent] if there is no stack.
// An export decrypts nothing, so it needs no passphrase or key. It is large and
// private, so it only passes through a pipe.
func (d *deployment) readState(ctx context.Context, dir string) (stateSecrets, error) {
	export, stdout := io.Pipe()
	var stderr bytes.Buffer
	cmd := exec.Command(d.pulumi.Path, "stack", "export", "--stack", d.stack.String())
	cmd.Dir = dir
	cmd.Env = d.env
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	exited := make(chan error, 1)
	go func() {
		exited <- supervise(ctx, cmd)
		stdout.Close()
	}()
	state, scanErr := scanExport(export)
	_, _ = io.Copy(io.Discard, export) // the pipe ends only with EOF

	err := <-exited
	switch {
	case ctx.Err() != nil:
		return stateSecrets{}, ctx.Err()
	case err != nil && strings.Contains(stderr.String(), "no stack named"):
		return stateSecrets{}, fault.Absent("there is no stack %s in %s; plan, apply or init would create it",
			d.stack, httpget.Redact(d.backend))
	case err != nil:
		return stateSecrets{}, d.cannotOpen(stderr.String(), err)
	case scanErr != nil:
		return stateSecrets{}, fmt.Errorf("cannot tell how the stack %s is encrypted: %w; "+
			"check that 'pulumi stack export' prints its state and nothing else", d.stack, scanErr)
	}
	return state, nil
}

// scanExport reads an exported state as far as its secrets provider, which Pulumi writes before the resources.
func scanExport(export io.Reader) (stateSecrets, error) {
	decoder := json.NewDecoder(export)
	for _, name := range []string{"deployment", "secrets_providers"} {
		found, err := seekField(decoder, name)
		if err != nil || !found {
			return stateSecrets{}, err
		}
	}
	var state stateSecrets
	err := decoder.Decode(&state)
	return state, err
}

// seekField enters the object that comes next, and stops before the value of one field. A null has no fields.
func seekField(decoder *json.Decoder, name string) (found bool, err error) {
	start, err := decoder.Token()
	if err != nil || start == nil {
		return false, err
	}
	if start != json.Delim('{') {
		return false, errors.New("the export is not a JSON object")
	}
	for {
		key, err := decoder.Token()
		if err != nil || key == json.Delim('}') {
			return false, err
		}
		if key == name {
			return true, nil
		}
		if err := skipValue(decoder); err != nil {
			return false, err
		}
	}
}

// skipValue passes over the next value without holding all of it.
func skipValue(decoder *json.Decoder) error {
	depth := 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
}

// stackFlags are those of Pulumi's arguments that bear on encryption, and the rest.
type stackFlags struct {
	secretsProvider string
	configFile      string
	rest            []string
}

// parseStackFlags takes --secrets-provider out of the arguments because plan may
// create a stack, and 'pulumi preview' has no such flag.
func parseStackFlags(args []string) (stackFlags, error) {
	var flags stackFlags
	values := map[string]*string{"--secrets-provider": &flags.secretsProvider, "--config-file": &flags.configFile}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		target := values[name]
		switch {
		case target == nil:
			flags.rest = append(flags.rest, args[i])
		case joined:
			*target = value
		case i+1 == len(args):
			return stackFlags{}, fault.Invalid("%s has no value: give it one, or drop it", name)
		default:
			i++
			*target = args[i]
		}
	}
	if flags.secretsProvider == defaultProvider {
		flags.secretsProvider = ""
	}
	return flags, nil
}
