package main

import (
	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/kubecred"
)

// kubeCredentialCommand is no method of app: it runs in a provider's environment, and reads no settings.
func kubeCredentialCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "kube-exec-credential",
		Short: "Print a token for an EKS, GKE or AKS cluster",
		Long: "Print a token for an EKS, GKE or AKS cluster, as a Kubernetes ExecCredential.\n" +
			"The kubeconfig that a component writes runs this command, and passes all of its input in variables.",
		Example: "PLANTON_KUBE_CREDENTIAL_PROVIDER=gcp_gke planton kube-exec-credential",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			credential, err := kubecred.Plugin{}.Credential(cmd.Context())
			if err != nil {
				return err
			}
			return cli.PrintJSON(credential)
		},
	}
}
