package project

import (
	"os"
	"slices"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// folders finds the settings and the lock of each folder. One command reads each file once, however large its set.
type folders struct {
	connection *Connection

	mu       sync.Mutex
	repoFile map[string]string // by folder
	settings map[string]*clientconfig.Config
	locks    map[string]*pins.Pins
	misnamed []string // the files that have had their notice
}

func newFolders(c *Connection) *folders {
	return &folders{
		connection: c,
		repoFile:   map[string]string{},
		settings:   map[string]*clientconfig.Config{"": c.config},
		locks:      map[string]*pins.Pins{},
	}
}

func (f *folders) settingsOf(dir string) (*clientconfig.Config, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path, err := f.nearestRepoFile(dir)
	if err == nil && path == "" {
		path, err = f.nearestRepoFile("")
	}
	if err != nil {
		return nil, err
	}
	if cfg, ok := f.settings[path]; ok {
		return cfg, nil
	}
	cfg, err := f.connection.config.WithRepoFile(path)
	if err != nil {
		return nil, err
	}
	// A shell that is set up for one environment would otherwise take another's state there in silence.
	pulumis := os.Getenv("PULUMI_BACKEND_URL")
	if cfg.IsFromRepo("backend-url") && pulumis != "" && pulumis != cfg.BackendURL {
		f.connection.report.Noticef("For Pulumi's state, PULUMI_BACKEND_URL beats the backend-url of %s", path)
	}
	f.settings[path] = cfg
	return cfg, nil
}

// nearestRepoFile takes an empty dir for the current folder.
func (f *folders) nearestRepoFile(dir string) (string, error) {
	if path, ok := f.repoFile[dir]; ok {
		return path, nil
	}
	path, err := f.connection.config.FindRepoFile(dir)
	if err != nil {
		return "", err
	}
	f.repoFile[dir] = path
	for _, other := range f.connection.config.FindMisnamed(dir) {
		if !slices.Contains(f.misnamed, other) {
			f.misnamed = append(f.misnamed, other)
			f.connection.report.Noticef("The settings in %s are not read: rename it to planton.yaml", other)
		}
	}
	return path, nil
}

func (f *folders) pinsOf(dir string) (*pins.Pins, error) {
	cfg := f.connection.config
	path := pins.Search{File: cfg.LockFile, Dir: dir}.Path()
	f.mu.Lock()
	defer f.mu.Unlock()
	if pinned, ok := f.locks[path]; ok {
		return pinned, nil
	}
	pinned, err := pins.Open(pins.Search{File: path}, cfg.Locked)
	if err != nil {
		return nil, err
	}
	f.locks[path] = pinned
	return pinned, nil
}
