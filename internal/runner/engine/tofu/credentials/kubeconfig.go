package credentials

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// kubeconfig is the part of such a file that is read or written here.
type kubeconfig struct {
	APIVersion     string         `yaml:"apiVersion"`
	Kind           string         `yaml:"kind"`
	CurrentContext string         `yaml:"current-context"`
	Contexts       []namedContext `yaml:"contexts"`
	Clusters       []namedCluster `yaml:"clusters"`
	Users          []namedUser    `yaml:"users"`
}

type namedContext struct {
	Name    string      `yaml:"name"`
	Context kubeContext `yaml:"context"`
}

type kubeContext struct {
	Cluster string `yaml:"cluster"`
	User    string `yaml:"user"`
}

type namedCluster struct {
	Name    string      `yaml:"name"`
	Cluster kubeCluster `yaml:"cluster"`
}

type kubeCluster struct {
	Server    string `yaml:"server"`
	Authority string `yaml:"certificate-authority-data"`
}

type namedUser struct {
	Name string   `yaml:"name"`
	User kubeUser `yaml:"user"`
}

type kubeUser struct {
	Token    string   `yaml:"token,omitempty"`
	Password string   `yaml:"password,omitempty"`
	Key      string   `yaml:"client-key-data,omitempty"`
	Exec     kubeExec `yaml:"exec"`
}

type kubeExec struct {
	APIVersion      string         `yaml:"apiVersion"`
	InteractiveMode string         `yaml:"interactiveMode"`
	Command         string         `yaml:"command"`
	Args            []string       `yaml:"args"`
	Env             []kubeVariable `yaml:"env"`
}

type kubeVariable struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}

func parseKubeconfig(text []byte, label string) (kubeconfig, error) {
	var k kubeconfig
	if yaml.Unmarshal(text, &k) != nil { // its error may quote a secret
		return k, fault.Invalid("%s is not a kubeconfig: see what 'kubectl config view' says of it", label)
	}
	return k, nil
}

func (k kubeconfig) secrets() (secrets []string) {
	for _, named := range k.Users {
		secrets = append(secrets, named.User.Token, named.User.Password, named.User.Key)
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// merged is several kubeconfigs as the providers see them: of two entries with one name, the first counts.
type merged struct {
	// label says where they are from.
	label    string
	current  string
	contexts map[string]kubeContext
	clusters map[string]kubeCluster
}

func merge(label string, files ...kubeconfig) merged {
	m := merged{label: label, contexts: map[string]kubeContext{}, clusters: map[string]kubeCluster{}}
	for _, file := range slices.Backward(files) {
		if file.CurrentContext != "" {
			m.current = file.CurrentContext
		}
		for _, named := range file.Contexts {
			m.contexts[named.Name] = named.Context
		}
		for _, named := range file.Clusters {
			m.clusters[named.Name] = named.Cluster
		}
	}
	return m
}

// checkContext fails unless a context leads to a server. Where it leads
// nowhere, the providers do not fail: they go to the pod's own cluster, or to localhost.
func (m merged) checkContext(name string) error {
	all := strings.Join(slices.Sorted(maps.Keys(m.contexts)), ", ")
	context, exists := m.contexts[name]
	switch {
	case len(m.contexts) == 0:
		return fault.Invalid("%s has no contexts, so it names no cluster: add one, or use another file", m.label)
	case name == "":
		return fault.Invalid("%s has no current context: pass --kube-context with one of %.300s", m.label, all)
	case !exists:
		return fault.Invalid("%s has no context %q: pass --kube-context with one of %.300s", m.label, name, all)
	}
	return m.checkCluster(context.Cluster)
}

func (m merged) checkCluster(name string) error {
	if m.clusters[name].Server == "" {
		return fault.Invalid("%s has no server for the cluster %q: add it, or pass another --kube-context",
			m.label, name)
	}
	return nil
}
