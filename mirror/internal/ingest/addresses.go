package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// Download returns the record of what an address gives, fetching it if need be. The caller has checked the policy.
// The work goes on when ctx ends, so that a caller who tries again may find the answer.
func (in *Ingest) Download(ctx context.Context, r download.Request) (wire.Download, error) {
	name, isFixed := r.Address.FixedName()
	if !isFixed {
		return in.follow(ctx, r)
	}
	held, err := in.catalog.Lookup(ctx, name)
	if !errors.Is(err, artifact.ErrAbsent) {
		return wire.Download{Record: held}, err
	}
	if in.supply.Offline() {
		in.activity.WantDownload(r)
		return wire.Download{}, supply.NotHeld(r.Address)
	}
	err = in.group.Share(ctx, fmt.Sprint("download ", r.Address, " ", r.Index), func(ctx context.Context) error {
		return in.fetchFixed(ctx, r, name)
	})
	if err != nil {
		return wire.Download{}, err
	}
	held, err = in.catalog.Lookup(ctx, name)
	return wire.Download{Record: held}, err
}

func (in *Ingest) fetchFixed(ctx context.Context, r download.Request, name artifact.Name) error {
	o := order{name: name, address: r.Address, form: Original}
	var err error
	if parent := in.supply.Parent(); parent != nil {
		_, err = parent.Download(ctx, r) // it checks a chart, and then has the name
		in.supply.note(ctx, in.supply.aboutAddress(r.Address), err)
		err = FromOrigin(err)
	} else {
		o.listed, err = in.listedDigest(ctx, r)
	}
	if err != nil {
		return err
	}
	return in.await(ctx, o)
}

func (in *Ingest) await(ctx context.Context, o order) error {
	fill, err := in.start(o)
	if err != nil {
		return err
	}
	_, err = fill.Wait(ctx)
	return err
}

// addressOf returns where a download that is held came from, or zero.
func (in *Ingest) addressOf(ctx context.Context, name artifact.Name) download.Address {
	if !download.IsName(name) {
		return download.Address{}
	}
	held, _ := in.catalog.Lookup(ctx, name) // with no record there is no address
	address, _ := download.AddressOf(held)
	return address
}

// fromAddress stages a name from its origin.
func (in *Ingest) fromAddress(ctx context.Context, o order) (*Staged, error) {
	// The address may be from an imported record, which must not open a way to its host.
	if err := in.policy.CheckAddress(policy.Operator, o.address); err != nil {
		return nil, err
	}
	staged, _, err := in.stageAnswer(ctx, downloader.Question{Address: o.address})
	if err != nil {
		return nil, err
	}
	if staged.Record.Name != o.name {
		staged.Discard()
		return nil, fault.Absent("%s has moved on to other bytes", o.address)
	}
	if err := checkListed(staged, o.address, o.listed); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

func (in *Ingest) stageAnswer(ctx context.Context, q downloader.Question) (*Staged, download.Validators, error) {
	answer, err := in.downloader.Open(ctx, q)
	if err != nil {
		return nil, download.Validators{}, err
	}
	defer answer.Body.Close()
	if err := in.limits.CheckSize(answer.Size); err != nil {
		return nil, download.Validators{}, err
	}
	// Its name may depend on its bytes, but how they are checked does not.
	staged, err := in.Stage(ctx, answer.Name(artifact.Digest{}), metered{answer.Body, in.metrics})
	if err != nil {
		return nil, download.Validators{}, err
	}
	staged.Record.Name = answer.Name(staged.Record.Content.Digest)
	staged.Record.From = answer.From.String()
	staged.Record.Verified = q.Address.Kind() == download.OCIChart
	return staged, answer.Validators, nil
}

// checkListed holds staged bytes to the digest that an index lists, unless that is zero.
func checkListed(staged *Staged, address download.Address, listed artifact.Digest) error {
	if listed.IsZero() {
		return nil
	}
	entry := helmrepo.Entry{URL: address, Digest: listed}
	if err := entry.Check(staged.Record.Content.Digest); err != nil {
		return err
	}
	staged.Record.Verified = true
	return nil
}

// parentActor marks the rules that are the parent's.
const parentActor = "parent"

// LearnParentHosts keeps the parent's rules for downloads in the store, so that listing them never waits for it.
func (in *Ingest) LearnParentHosts(ctx context.Context) error {
	sources, err := remote.Peek[wire.Sources](ctx, in.supply.Parent(), "/v1/sources")
	if err != nil {
		return err
	}
	d, err := in.catalog.Decisions()
	if err != nil {
		return err
	}
	var changes []wire.Event
	listed := map[string]bool{}
	for _, rule := range sources.AllowedHosts {
		listed[rule.String()] = true
		if _, known := d.Get(wire.Host, rule.String()); !known {
			changes = append(changes, wire.Event{Kind: wire.Host, Subject: rule.String(), Actor: parentActor})
		}
	}
	for _, e := range d.InForce(wire.Host) {
		if e.Actor == parentActor && !listed[e.Subject] {
			changes = append(changes, wire.Event{Kind: wire.Host, Subject: e.Subject, Actor: parentActor, Lifted: true})
		}
	}
	for _, e := range changes {
		if _, err := in.catalog.Decide(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
