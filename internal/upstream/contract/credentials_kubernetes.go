package contract

// The Setting of a Kubernetes field is one of these parts of a kubeconfig.
const (
	KubeServer    = "server"
	KubeAuthority = "certificate-authority-data"
	// KubeConfig is the whole of it. Only parts of that are secret.
	KubeConfig = "kubeconfig"
)

// kubernetes becomes a kubeconfig. Each Env is for the command in that which gets a token, and not for the providers.
func kubernetes() Cloud {
	return Cloud{
		Name: CloudKubernetes, Providers: names("kubernetes", "helm", "kubectl"), Selector: "provider",
		Ways: []SignIn{
			{Name: "gcp_gke", Env: names("PLANTON_KUBE_CREDENTIAL_PROVIDER=gcp_gke"), Fields: []CredentialField{
				{Path: "gcp_gke.cluster_endpoint", Required: true, Setting: KubeServer},
				{Path: "gcp_gke.cluster_ca_data", Required: true, Setting: KubeAuthority},
				{
					Path: "gcp_gke.service_account_key", Secret: true, Excludes: "gcp_gke.access_token",
					Env: names("PLANTON_GKE_SERVICE_ACCOUNT_KEY"),
				},
				{
					Path: "gcp_gke.service_account_key_base64", Secret: true, Form: Base64,
					Env: names("PLANTON_GKE_SERVICE_ACCOUNT_KEY"),
				},
				{Path: "gcp_gke.access_token", Secret: true, Env: names("GOOGLE_OAUTH_ACCESS_TOKEN")},
			}},
			{Name: "aws_eks", Env: names("PLANTON_KUBE_CREDENTIAL_PROVIDER=aws_eks"), Fields: []CredentialField{
				{Path: "aws_eks.cluster_endpoint", Required: true, Setting: KubeServer},
				{Path: "aws_eks.cluster_ca_data", Required: true, Setting: KubeAuthority},
				{Path: "aws_eks.cluster_name", Required: true, Env: names("PLANTON_EKS_CLUSTER_NAME")},
				{Path: "aws_eks.region", Required: true, Env: names("PLANTON_EKS_REGION")},
				{Path: "aws_eks.access_key_id", Needs: "aws_eks.secret_access_key", Env: names("AWS_ACCESS_KEY_ID")},
				{
					Path: "aws_eks.secret_access_key", Secret: true, Needs: "aws_eks.access_key_id",
					Env: names("AWS_SECRET_ACCESS_KEY"),
				},
				{
					Path: "aws_eks.session_token", Secret: true, Needs: "aws_eks.access_key_id",
					Env: names("AWS_SESSION_TOKEN"),
				},
			}},
			{Name: "azure_aks", Env: names("PLANTON_KUBE_CREDENTIAL_PROVIDER=azure_aks"), Fields: []CredentialField{
				{Path: "azure_aks.cluster_endpoint", Required: true, Setting: KubeServer},
				{Path: "azure_aks.cluster_ca_data", Required: true, Setting: KubeAuthority},
				{Path: "azure_aks.tenant_id", Env: names("PLANTON_AKS_TENANT_ID")},
				{Path: "azure_aks.client_id", Needs: "azure_aks.client_secret", Env: names("PLANTON_AKS_CLIENT_ID")},
				{
					Path: "azure_aks.client_secret", Secret: true, Needs: "azure_aks.client_id",
					Env: names("PLANTON_AKS_CLIENT_SECRET"),
				},
				{
					Path: "azure_aks.access_token", Secret: true, Excludes: "azure_aks.client_secret",
					Env: names("PLANTON_AKS_ACCESS_TOKEN"),
				},
			}},
			{Name: "digital_ocean_doks", Fields: []CredentialField{
				{Path: "digital_ocean_doks.kube_config", Required: true, Setting: KubeConfig},
			}},
			{Name: "self_managed", Fields: []CredentialField{
				{Path: "self_managed.kube_config", Required: true, Setting: KubeConfig},
			}},
		},
		Rivals: names(
			"KUBE_HOST", "KUBE_TOKEN", "KUBE_USER", "KUBE_USERNAME", "KUBE_PASSWORD", "KUBE_INSECURE",
			"KUBE_TLS_SERVER_NAME", "KUBE_CLIENT_CERT_DATA", "KUBE_CLIENT_KEY_DATA", "KUBE_CLUSTER_CA_CERT_DATA",
			"KUBE_CTX", "KUBE_CTX_AUTH_INFO", "KUBE_CTX_CLUSTER", "HELM_KUBEAPISERVER", "HELM_KUBECONTEXT",
			"HELM_KUBETOKEN", "HELM_KUBEASUSER", "HELM_KUBEASGROUPS", "HELM_KUBECAFILE",
			"HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "HELM_KUBETLS_SERVER_NAME",
		),
	}
}
