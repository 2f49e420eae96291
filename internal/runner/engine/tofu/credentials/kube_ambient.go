package credentials

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// The variables of the kubernetes, helm and kubectl providers.
const (
	pathVariable    = "KUBE_CONFIG_PATH"
	pathsVariable   = "KUBE_CONFIG_PATHS"
	hostVariable    = "KUBE_HOST"
	clusterVariable = "KUBE_CTX_CLUSTER"
	// Only the kubectl provider reads these three, and it takes each for one file.
	usualVariable   = "KUBECONFIG"
	kubectlVariable = "KUBE_CONFIG"
	loadVariable    = "KUBE_LOAD_CONFIG_FILE"
)

// ambientCluster points the providers at the cluster that this machine's settings name.
func (b *builder) ambientCluster() error {
	named := ""
	if b.in.KubeContext != "" {
		named = "the context " + b.in.KubeContext
	}
	needed, err := b.settleModule(named)
	if err != nil || !needed.file {
		return err
	}
	for _, name := range []string{hostVariable, clusterVariable} {
		if named != "" && os.Getenv(name) != "" {
			return fault.Refused("%s is set, and would beat %s: unset it, or name no context", name, named)
		}
	}
	paths, err := ambientFiles()
	if err != nil {
		return err
	}
	context := cmp.Or(b.in.KubeContext, os.Getenv(contract.KubeContextVariable))
	if len(paths) == 0 {
		return b.withoutFile(context != "" || !needed.context || os.Getenv(clusterVariable) != "")
	}
	if len(paths) > 1 && usesAny(b.in.Module, "kubectl") {
		return fault.Refused("the module's kubectl provider reads only one kubeconfig, and %d are named: "+
			"set %s to the one that has the cluster", len(paths), pathVariable)
	}
	b.useFiles(paths...)
	if !needed.context || os.Getenv(hostVariable) != "" {
		return nil
	}
	return b.useContext(context, paths)
}

// useFiles leaves only one variable of the two, since the kubernetes and helm providers rank them differently.
func (b *builder) useFiles(paths ...string) {
	list := strings.Join(paths, string(filepath.ListSeparator))
	b.env[usualVariable] = list
	if len(paths) == 1 {
		b.env[pathVariable] = list
	} else {
		b.env[pathsVariable] = list
	}
	b.superseded = append(b.superseded, pathVariable, pathsVariable, kubectlVariable, loadVariable)
}

// useContext names even the current context, so that a change of that during the run has no effect.
func (b *builder) useContext(context string, paths []string) error {
	var files []kubeconfig
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return fault.Invalid("read the kubeconfig: %w", err)
		}
		file, err := parseKubeconfig(text, path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	all := merge(b.env[usualVariable], files...)
	if cluster := os.Getenv(clusterVariable); cluster != "" {
		return all.checkCluster(cluster)
	}
	b.isCurrent = context == ""
	context = cmp.Or(context, all.current)
	if err := all.checkContext(context); err != nil {
		return err
	}
	b.cluster = all.clusters[all.contexts[context].Cluster].Server
	b.env[contract.KubeContextVariable] = context
	b.noticef("Using the Kubernetes context %q of %s", context, all.label)
	return nil
}

func (b *builder) withoutFile(namesContext bool) error {
	const nameOne = "set " + usualVariable + ", or pass --provider-config"
	switch {
	case namesContext:
		return fault.Invalid("a Kubernetes context is named, but there is no kubeconfig to find it in: " + nameOne)
	case os.Getenv(hostVariable) != "":
		b.noticef("Using the Kubernetes cluster at %s", hostVariable)
	case b.isInPod():
		b.noticef("Using this pod's own Kubernetes cluster, since no other is named")
	default:
		return fault.Invalid("the module needs a Kubernetes cluster, and there is no %s: %s", usualKubeconfig, nameOne)
	}
	return nil
}

const podToken = "/var/run/secrets/kubernetes.io/serviceaccount/token"

// isInPod asks what the providers do. Where they get a no, they go to localhost.
func (b *builder) isInPod() bool {
	hasAddress := os.Getenv("KUBERNETES_SERVICE_HOST") != "" && os.Getenv("KUBERNETES_SERVICE_PORT") != ""
	return hasAddress && machine.Exists(b.podToken)
}

// ambientFiles returns the kubeconfigs that exist, with absolute paths. It fails if some are named and none does.
func ambientFiles() ([]string, error) {
	one, several := os.Getenv(pathVariable), os.Getenv(pathsVariable)
	switch {
	case one != "" && several != "" && one != several:
		const format = "%s and %s are both set, and the providers differ on which counts: unset one"
		return nil, fault.Invalid(format, pathVariable, pathsVariable)
	case one != "":
		return filesNamedBy(pathVariable)
	case several != "":
		return filesNamedBy(pathsVariable)
	case os.Getenv(hostVariable) != "":
		return nil, nil // a file that was not asked for would lend that host its credentials
	case os.Getenv(kubectlVariable) != "":
		return filesNamedBy(kubectlVariable)
	case os.Getenv(usualVariable) != "":
		return filesNamedBy(usualVariable)
	}
	return existing(usualKubeconfig)
}

func filesNamedBy(variable string) ([]string, error) {
	list := os.Getenv(variable)
	paths, err := existing(filepath.SplitList(list)...)
	if err == nil && len(paths) == 0 {
		return nil, fault.Invalid("%s is %.300q, and there is no such file: correct it", variable, list)
	}
	return paths, err
}

// existing passes over a file that is missing, as kubectl does, but not over one that is out of reach.
func existing(paths ...string) (found []string, err error) {
	for _, path := range paths {
		if rest, isAtHome := strings.CutPrefix(filepath.ToSlash(path), "~/"); isAtHome {
			home, err := os.UserHomeDir()
			if err != nil {
				continue // a pod may have none
			}
			path = filepath.Join(home, rest)
		}
		if _, err := os.Stat(path); os.IsNotExist(err) {
			continue
		}
		path, err = filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found, nil
}
