package credentials

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// givenName is that of the context, cluster and user in a kubeconfig that is written here.
const givenName = "planton"

// givenCluster points the providers at the cluster of a configuration, and at no other.
func (b *builder) givenCluster(cloud contract.Cloud, c config) error {
	way, values, err := b.read(cloud, c)
	if err != nil {
		return err
	}
	if _, err := b.settleModule("the provider configuration"); err != nil {
		return err
	}
	text, context, err := b.givenKubeconfig(way, values)
	if err != nil {
		return err
	}
	path, err := b.secretFile("planton-kubeconfig", text)
	if err != nil {
		return err
	}
	b.useFiles(path)
	b.env[contract.KubeContextVariable] = context
	b.rivals = append(b.rivals, cloud.Rivals...)
	return nil
}

func (b *builder) givenKubeconfig(way contract.SignIn, values []value) (text []byte, context string, err error) {
	parts := map[string]string{}
	for _, v := range values {
		parts[v.field.Setting] = v.text
	}
	if whole := parts[contract.KubeConfig]; whole != "" {
		context, err = b.contextIn([]byte(whole))
		return []byte(whole), context, err
	}

	cluster, err := clusterAt(parts[contract.KubeServer], parts[contract.KubeAuthority])
	if err != nil {
		return nil, "", err
	}
	if b.in.KubeCredentialCommand == "" {
		return nil, "", fault.Invalid("a token for %s takes the planton command, and its path is not known: "+
			"set %s to it", way.Name, contract.KubeCommandVariable)
	}
	if b.in.KubeContext != "" {
		b.noticef("The context %q is not used, since the provider configuration names the cluster", b.in.KubeContext)
	}
	exec := kubeExec{
		APIVersion:      "client.authentication.k8s.io/v1",
		InteractiveMode: "Never",
		Command:         b.in.KubeCredentialCommand,
		Args:            []string{"kube-exec-credential"},
		Env:             execVariables(way, values),
	}
	text, err = yaml.Marshal(kubeconfig{
		APIVersion:     "v1",
		Kind:           "Config",
		CurrentContext: givenName,
		Contexts:       []namedContext{{Name: givenName, Context: kubeContext{Cluster: givenName, User: givenName}}},
		Clusters:       []namedCluster{{Name: givenName, Cluster: cluster}},
		Users:          []namedUser{{Name: givenName, User: kubeUser{Exec: exec}}},
	})
	return text, givenName, err
}

// contextIn returns the context to use in a kubeconfig that was given whole.
func (b *builder) contextIn(text []byte) (string, error) {
	const label = "the provider configuration's kube_config"
	file, err := parseKubeconfig(text, label)
	if err != nil {
		return "", err
	}
	b.secrets = append(b.secrets, file.secrets()...)
	context := cmp.Or(b.in.KubeContext, file.CurrentContext)
	return context, merge(label, file).checkContext(context)
}

// clusterAt takes an endpoint with or without its scheme, as the clouds give it.
func clusterAt(endpoint, authority string) (kubeCluster, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	authority = strings.TrimSpace(authority)
	if _, err := base64.StdEncoding.DecodeString(authority); err != nil {
		return kubeCluster{}, fault.Invalid("the provider configuration's cluster_ca_data is not base64: " +
			"give it as a kubeconfig has it")
	}
	return kubeCluster{Server: endpoint, Authority: authority}, nil
}

// execVariables are added to the environment of the command that gets a token.
func execVariables(way contract.SignIn, values []value) (variables []kubeVariable) {
	env := map[string]string{}
	// Given a credential, the command must not inherit another, or a part of one.
	if slices.ContainsFunc(values, func(v value) bool { return v.field.Secret }) {
		for _, field := range way.Fields {
			for _, name := range field.Env {
				env[name] = ""
			}
		}
	}
	for _, pair := range way.Env {
		name, text, _ := strings.Cut(pair, "=")
		env[name] = text
	}
	for _, v := range values {
		for _, name := range v.field.Env {
			env[name] = v.text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, kubeVariable{Name: name, Value: env[name]})
	}
	return variables
}
