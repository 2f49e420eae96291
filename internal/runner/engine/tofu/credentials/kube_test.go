package credentials

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const kubeModule = `provider "kubernetes" {}`

var podEnv = []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=1"}

func kubeconfigOf(name, server string) string {
	return fmt.Sprintf(`
current-context: %[1]s
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s}}]
clusters: [{name: %[1]s, cluster: {server: %[2]q, insecure-skip-tls-verify: true}}]
users: [{name: %[1]s, user: {token: token-of-%[1]s}}]`, name, server)
}

func selfManaged(kubeconfig string) string {
	return `{"provider": "self_managed", "selfManaged": {"kubeConfig": ` + strconv.Quote(kubeconfig) + `}}`
}

// onKubernetes gives a deploy a module, and several files that it may name.
func onKubernetes(d deploy) deploy {
	d.cloud = "kubernetes"
	if d.module == "" {
		d.module = kubeModule
	}
	if d.files == nil {
		d.files = map[string]string{
			".kube/config": kubeconfigOf("home", "https://home"),
			"a":            kubeconfigOf("a", "https://a"),
			"b":            kubeconfigOf("b", "https://b"),
			"serverless":   kubeconfigOf("s", ""),
			"undecided":    "contexts: [{name: u}]",
			"empty":        "",
			"broken":       "users: hunter2",
		}
	}
	return d
}

var noFiles = map[string]string{}

func TestWhichClusterIsMeant(t *testing.T) {
	const inA = "KUBECONFIG=HOME/a KUBE_CONFIG_PATH=HOME/a"
	const inBoth = "KUBECONFIG=HOME/a:HOME/b KUBE_CONFIG_PATHS=HOME/a:HOME/b"
	for name, c := range map[string]struct {
		deploy deploy
		want   string
	}{
		"the usual file, even in a pod": {
			deploy{env: podEnv, inPod: true},
			"KUBECONFIG=HOME/.kube/config KUBE_CONFIG_PATH=HOME/.kube/config KUBE_CTX=home",
		},
		"a relative path":   {deploy{env: []string{"KUBECONFIG=gone::a:HOME/a"}}, inA + " KUBE_CTX=a"},
		"several files":     {deploy{env: []string{"KUBECONFIG=a:b"}}, inBoth + " KUBE_CTX=a"},
		"the user's KUBE_*": {deploy{env: []string{"KUBE_CONFIG_PATHS=a:b", "KUBE_CTX=b"}}, inBoth + " KUBE_CTX=b"},
		"a named context": {
			deploy{env: []string{"KUBECONFIG=a:b", "KUBE_CTX=a"}, context: "b"}, inBoth + " KUBE_CTX=b",
		},
		"the providers' own variable first": {
			deploy{env: []string{"KUBECONFIG=b", "KUBE_CONFIG_PATHS=~/a"}}, inA + " KUBE_CTX=a -KUBE_CONFIG_PATHS",
		},
		"a host":            {deploy{env: []string{"KUBE_HOST=https://h", "KUBECONFIG=a"}}, ""},
		"only a pod":        {deploy{env: podEnv, inPod: true, files: noFiles}, ""},
		"the module's host": {deploy{module: `provider "kubernetes" { host = var.host }`}, ""},
		"no Kubernetes":     {deploy{module: awsModule, context: "gone", files: noFiles}, ""},
		"a configuration": {
			deploy{
				config: selfManaged(kubeconfigOf("given", "https://given")),
				env:    []string{"KUBE_HOST=h", "KUBE_TOKEN=t", "KUBE_CTX=a", "KUBE_CONFIG_PATHS=a:b"},
			},
			"KUBECONFIG=HOME/secrets/planton-kubeconfig KUBE_CONFIG_PATH=HOME/secrets/planton-kubeconfig " +
				"KUBE_CTX=given -KUBE_HOST -KUBE_TOKEN -KUBE_CONFIG_PATHS",
		},
	} {
		t.Run(name, func(t *testing.T) { tk.Equal(t, "the environment", envOf(onKubernetes(c.deploy).run(t)), c.want) })
	}
}

func TestAClusterInDoubtStopsTheRun(t *testing.T) {
	inPod := func(pair string) deploy { return deploy{env: append([]string{pair}, podEnv...), inPod: true} }
	for want, d := range map[string]deploy{
		"needs a Kubernetes cluster": {files: noFiles},
		"there is no ~/.kube/config": {files: noFiles, env: podEnv},
		"a Kubernetes context is":    {files: noFiles, env: podEnv, inPod: true, context: "a"},
		"no such file":               inPod("KUBECONFIG=gone"),
		"has no contexts":            inPod("KUBECONFIG=empty"),
		"has no current context":     inPod("KUBECONFIG=undecided"),
		"has no server":              inPod("KUBECONFIG=serverless"),
		`for the cluster "gone"`:     inPod("KUBE_CTX_CLUSTER=gone"),
		"is not a kubeconfig":        inPod("KUBECONFIG=broken"),
		"with one of home":           {context: "gone"},
		"are both set":               {env: []string{"KUBE_CONFIG_PATH=a", "KUBE_CONFIG_PATHS=b"}},
		"has no credentials":         {config: `{"selfManaged": {"kubeConfig": ""}}`},
		"lacks aws_eks.cluster_":     {config: `{"provider": "aws_eks", "awsEks": {}}`},
		"kube_config has no context": {config: selfManaged(kubeconfigOf("given", "https://given")), context: "a"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := onKubernetes(d).try(t)
			tk.Is(t, err, fault.ErrInvalid, want)
			tk.Lacks(t, fmt.Sprint(err), "hunter2")
		})
	}
}

func TestWhatWouldBeatTheNamedClusterIsRefused(t *testing.T) {
	given := selfManaged(kubeconfigOf("given", "https://given"))
	for want, d := range map[string]deploy{
		"KUBE_HOST is set":         {context: "home", env: []string{"KUBE_HOST=h"}},
		"host at main.tf:1":        {config: given, module: `provider "kubernetes" { host = "h" }`},
		"kubernetes at main.tf:1":  {config: given, module: `provider "helm" { kubernetes = var.cluster }`},
		"config_path at main.tf:1": {context: "home", module: `provider "helm" { kubernetes = {config_path = "p"} }`},
		"only one kubeconfig":      {env: []string{"KUBECONFIG=a:b"}, module: `provider "kubectl" {}`},
		"would beat KUBECONFIG": {
			env:    []string{"KUBECONFIG=a"},
			module: `provider "helm" { kubernetes = {config_path = "~/.kube/config", insecure = true} }`,
		},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := onKubernetes(d).try(t)
			tk.Is(t, err, artifact.ErrRefused, want)
		})
	}
}

func TestAModulesUsualPathIsOverridden(t *testing.T) {
	const path = `config_path = "~/.kube/config"`
	for module, want := range map[string]string{
		`provider "kubernetes" { ` + path + ` }`:              `provider "kubernetes" { config_path = null }`,
		`provider "helm" { kubernetes = {` + path + `} }`:     `provider "helm" { kubernetes = {} }`,
		"provider \"helm\" {\nkubernetes { " + path + " }\n}": `provider "helm" { kubernetes { } }`,
	} {
		t.Run(want, func(t *testing.T) {
			c := onKubernetes(deploy{module: module, env: []string{"KUBECONFIG=a"}}).run(t)
			tk.Equal(t, "the override", overrideOf(c), want)
			tk.Contains(t, envOf(c), "KUBE_CONFIG_PATH=HOME/a")
		})
	}
}

func TestACloudsClusterGetsItsTokenFromPlanton(t *testing.T) {
	const cluster = `"clusterEndpoint": "cluster", "clusterCaData": "Y2E="`
	for config, want := range map[string]string{
		`"gcpGke": {` + cluster + `, "serviceAccountKeyBase64": "a2V5"}`: "[{GOOGLE_OAUTH_ACCESS_TOKEN } " +
			"{PLANTON_GKE_SERVICE_ACCOUNT_KEY key} {PLANTON_KUBE_CREDENTIAL_PROVIDER gcp_gke}]",
		`"awsEks": {` + cluster + `, "clusterName": "n", "region": "r"}`: "[{PLANTON_EKS_CLUSTER_NAME n} " +
			"{PLANTON_EKS_REGION r} {PLANTON_KUBE_CREDENTIAL_PROVIDER aws_eks}]",
		`"azureAks": {` + cluster + `, "accessToken": "a: #b"}`: "[{PLANTON_AKS_ACCESS_TOKEN a: #b} " +
			"{PLANTON_AKS_CLIENT_ID } {PLANTON_AKS_CLIENT_SECRET } {PLANTON_AKS_TENANT_ID } " +
			"{PLANTON_KUBE_CREDENTIAL_PROVIDER azure_aks}]",
	} {
		t.Run(config[:8], func(t *testing.T) {
			c := onKubernetes(deploy{config: "{" + config + "}"}).run(t)
			k := tk.Must(parseKubeconfig([]byte(fileAt(c, pathVariable)), "the result"))
			tk.Equal(t, "the cluster", k.Clusters[0].Cluster, kubeCluster{Server: "https://cluster", Authority: "Y2E="})
			exec := k.Users[0].User.Exec
			tk.Equal(t, "the command", fmt.Sprint(exec.Command, exec.Args), "/bin/planton[kube-exec-credential]")
			tk.Equal(t, "its variables", fmt.Sprint(exec.Env), want)
			tk.Lacks(t, envOf(c), "PLANTON_")
		})
	}
}
