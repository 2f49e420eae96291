// Package sets takes manifests that depend on each other through an operation. One manifest is a set of one.
package sets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Set is read, then checked for an operation, and then run.
type Set struct {
	job    deploy.Job
	report report.Reporter
	reader *deploy.Reader

	// members are in the order in which they were named, and each one's index is its node in the graph.
	members []*member
	// broken are the files that could not be read.
	broken     []manifest.Broken
	isOneByOne bool

	// These are set by load.
	byKey   map[key]*member
	outside map[key]*member
	graph   graph.Graph
	// hints counts the near misses that have been looked for.
	hints int
}

// member is a manifest of the set, or a resource outside it that one refers to.
type member struct {
	node            int
	kind, env, name string
	key             key
	// manifest is nil for one outside. Its resource is then nil too, until its state has been found.
	manifest *manifest.Manifest
	resource *deploy.Resource
	about    deploy.Description
	// state says where that is.
	state string

	// isPicked says that the operation is for it. Others are only read from.
	isPicked bool
	// links are its references as written. settled are the same, each followed to where its value is.
	links, settled []*link
	problems       []error

	// One outside has its outputs, or else why they are lost. hint suggests a member that may have been meant.
	outputs outputs
	lost    error
	hint    string
}

func (m *member) isOutside() bool { return m.manifest == nil }

// isSound reports whether its manifest has been built.
func (m *member) isSound() bool { return m.about.Effective.Edited != nil }

func (m *member) label() string {
	return strings.TrimPrefix(m.env+"/"+m.kind+"/"+m.name, "/")
}

func (m *member) complain(err error) {
	if err != nil {
		m.problems = append(m.problems, err)
	}
}

// key tells resources apart as upstream does.
type key struct{ kind, env, slug string }

func keyOf(kind, env, name string) key {
	// A name with no Latin letter or digit has no slug.
	return key{kind: spelling.Fold(kind), env: env, slug: cmp.Or(contract.Slug(name), name)}
}

// Read reads the manifests of a job. p is under no lock yet.
func Read(ctx context.Context, p *project.Project, job deploy.Job) (*Set, error) {
	p = p.Reporting(p.Report.Once())
	s := &Set{job: job, report: p.Report, reader: deploy.NewReader(p, job)}
	found, err := manifest.ReadSet(ctx, job.Manifest, p.Sources.All, p.Uplink.OpenURL)
	if err != nil {
		return nil, err
	}
	if len(found.Foreign) > 0 && p.Sources.Incomplete() != nil {
		const format = "ask the mirror whether %s is of one of its sources: %w"
		return nil, fmt.Errorf(format, found.Foreign[0].Where(), p.Sources.Incomplete())
	}
	for _, notice := range found.Notices {
		p.Report.Notice(notice)
	}
	s.broken = found.Broken
	s.isOneByOne = found.IsOneByOne
	for _, m := range found.Manifests {
		s.members = append(s.members, &member{manifest: m, kind: m.Kind, isPicked: true})
	}
	if s.size() == 0 {
		return nil, fault.Invalid("no manifest found: name one with -f, " +
			"or a folder of files whose apiVersion is in a source's domain")
	}
	if s.size() == 1 && len(s.broken) == 1 {
		return nil, s.broken[0].Err
	}
	return s, nil
}

func (s *Set) size() int { return len(s.members) + len(s.broken) }

// Len counts the manifests.
func (s *Set) Len() int { return len(s.members) }

// IsAlone reports whether one manifest was named, and not a folder that happens to have one.
func (s *Set) IsAlone() bool { return s.isOneByOne && s.size() == 1 }

// SoundFiles returns the files that have no problem, if each was named and has one manifest.
func (s *Set) SoundFiles() (files []string) {
	for _, m := range s.members {
		if s.isOneByOne && len(m.problems) == 0 {
			files = append(files, m.manifest.Where())
		}
	}
	return files
}

// each works on members side by side. What they share is fetched once, and a few things at a time.
func each(members []*member, do func(*member)) {
	var group sync.WaitGroup
	for _, m := range members {
		group.Go(func() { do(m) })
	}
	group.Wait()
}

func (s *Set) picked() []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !m.isPicked })
}
