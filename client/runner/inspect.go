package runner

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Load returns the manifest as it would be deployed: JSON in camelCase, with Set and defaults applied.
func Load(ctx context.Context, c *client.Client, job Job) ([]byte, error) {
	d, err := inspect(ctx, c, job, false)
	if err != nil {
		return nil, err
	}
	d.warn(d.steering().Problems())
	if job.MaskSensitive {
		return d.effective.Masked, nil
	}
	return d.effective.Target, nil
}

// Validate reports every problem in the manifest, without starting Pulumi.
func Validate(ctx context.Context, c *client.Client, job Job) error {
	d, err := inspect(ctx, c, job, true)
	if err != nil {
		return err
	}
	problems := d.steering().Problems()
	if d.contract.Steering == contract.Annotations {
		return errors.Join(problems...)
	}
	// Such a manifest has always been valid for an older release, and deploys if a flag decides.
	d.warn(problems)
	return nil
}

// inspect builds a job's input without its program, if the release lets it.
func inspect(ctx context.Context, c *client.Client, job Job, rules bool) (*deployment, error) {
	d, err := open(ctx, c, job)
	if err != nil {
		return nil, err
	}
	d.schema, err = d.ReadSchema(ctx, d.ref, job.ModuleDir, false)
	if err != nil {
		return nil, err
	}
	return d, d.buildInput(rules)
}

func (d *deployment) warn(problems []error) {
	for _, problem := range problems {
		d.Noticef("%v", problem)
	}
}
