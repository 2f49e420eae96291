package pulumi

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// checkCluster makes sure that a Kubernetes provider in a state goes where the user means. In another cluster it
// would find its resources gone, and report success. Only the program passes a context on, so named, which may be
// empty, cannot change where it goes.
func checkCluster(provider savedResource, named string, reporter report.Reporter) error {
	in := provider.Inputs
	if in.text("renderYamlToDirectory") != "" {
		return nil
	}
	if context := in.text("context"); context != "" {
		if named != "" && named != context {
			return fault.Refused("the stack was deployed with the Kubernetes context %q, "+
				"and Pulumi will use no other: drop --kube-context", context)
		}
		reporter.Noticef("Using the Kubernetes context %q, which the state names", context)
		return nil
	}
	kubeconfig := in.text("kubeconfig")
	isSecret := strings.HasPrefix(string(in["kubeconfig"]), "{")
	if isSecret || strings.Contains(kubeconfig, "\n") || strings.HasPrefix(kubeconfig, "{") {
		if named != "" {
			return fault.Refused("the state has a kubeconfig of its own, which Pulumi will use: drop --kube-context")
		}
		reporter.Notice("Using the kubeconfig that the state holds")
		return nil
	}
	return checkCurrentContext(cmp.Or(kubeconfig, os.Getenv("KUBECONFIG"), "~/.kube/config"), named)
}

// checkCurrentContext has the user name the current context of some kubeconfigs, for a state that names no cluster.
func checkCurrentContext(paths, named string) error {
	current := currentContext(paths)
	switch {
	case current == "" && named == "" && os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return nil // a pod has only its own cluster
	case current == "":
		return fault.Invalid("the stack goes to the current Kubernetes context of %s, and there is none: "+
			"put a kubeconfig there, with the stack's cluster as its current context", paths)
	case named == "":
		return fault.Refused("the state does not say which Kubernetes cluster it is in, and Pulumi would use the "+
			"current context of %s: if that is the one, pass --kube-context %s", paths, pins.ShellWord(current))
	case named != current:
		return fault.Refused("with no program, Pulumi can use only the current context of %s, which is %q: "+
			"run 'kubectl config use-context %s' first", paths, current, pins.ShellWord(named))
	}
	return nil
}

// currentContext returns that of the first file which has one, as kubectl does.
func currentContext(paths string) string {
	for _, path := range filepath.SplitList(paths) {
		if rest, isAtHome := strings.CutPrefix(path, "~/"); isAtHome {
			home, _ := os.UserHomeDir() // with none, there is no such file
			path = filepath.Join(home, rest)
		}
		doc, err := yamldoc.ReadFile(path)
		if err == nil && doc.Get("current-context").Text != "" {
			return doc.Get("current-context").Text
		}
	}
	return ""
}
