package contract

func oci() Cloud {
	return Cloud{
		Name: "oci", Providers: names("oci"), Selector: "authentication_type",
		Fields: []CredentialField{
			{Path: "region", Env: names("OCI_REGION"), Rivals: names("TF_VAR_region")},
		},
		Ways: []SignIn{
			{Name: "api_key", Env: names("OCI_AUTH=ApiKey"), Fields: []CredentialField{
				{Path: "api_key.tenancy_ocid", Required: true, Env: names("OCI_TENANCY_OCID")},
				{Path: "api_key.user_ocid", Required: true, Env: names("OCI_USER_OCID")},
				{Path: "api_key.fingerprint", Required: true, Env: names("OCI_FINGERPRINT")},
				{Path: "api_key.private_key", Secret: true, Env: names("OCI_PRIVATE_KEY")},
				{Path: "api_key.private_key_path", Form: FileName, Env: names("OCI_PRIVATE_KEY_PATH")},
				{Path: "api_key.private_key_password", Secret: true, Env: names("OCI_PRIVATE_KEY_PASSWORD")},
			}},
			{Name: "security_token", Env: names("OCI_AUTH=SecurityToken"), Fields: []CredentialField{
				{Path: "security_token.config_file_profile", Required: true, Env: names("OCI_CONFIG_FILE_PROFILE")},
				{Path: "security_token.private_key_password", Secret: true, Env: names("OCI_PRIVATE_KEY_PASSWORD")},
			}},
			{Name: "instance_principal", Env: names("OCI_AUTH=InstancePrincipal")},
			{Name: "resource_principal", Env: names("OCI_AUTH=ResourcePrincipal")},
			{Name: "oke_workload_identity", Env: names("OCI_AUTH=OKEWorkloadIdentity")},
		},
		Rivals: names(
			"TF_VAR_auth", "TF_VAR_tenancy_ocid", "TF_VAR_user_ocid", "TF_VAR_fingerprint", "TF_VAR_private_key",
			"TF_VAR_private_key_path", "TF_VAR_private_key_password", "TF_VAR_config_file_profile",
		),
	}
}

func openstack() Cloud {
	return Cloud{
		Name: "openstack", Providers: names("openstack"),
		Fields: []CredentialField{
			{Path: "auth_url", Env: names("OS_AUTH_URL")},
			{Path: "region", Env: names("OS_REGION_NAME")},
			{
				Path: "tenant_name",
				Env:  names("OS_TENANT_NAME"), Rivals: names("OS_TENANT_ID", "OS_PROJECT_ID", "OS_PROJECT_NAME"),
			},
			{
				Path: "tenant_id",
				Env:  names("OS_TENANT_ID"), Rivals: names("OS_TENANT_NAME", "OS_PROJECT_ID", "OS_PROJECT_NAME"),
			},
			{Path: "user_domain_name", Env: names("OS_USER_DOMAIN_NAME"), Rivals: names("OS_USER_DOMAIN_ID")},
			{Path: "user_domain_id", Env: names("OS_USER_DOMAIN_ID"), Rivals: names("OS_USER_DOMAIN_NAME")},
			{
				Path: "project_domain_name",
				Env:  names("OS_PROJECT_DOMAIN_NAME"), Rivals: names("OS_PROJECT_DOMAIN_ID"),
			},
			{
				Path: "project_domain_id",
				Env:  names("OS_PROJECT_DOMAIN_ID"), Rivals: names("OS_PROJECT_DOMAIN_NAME"),
			},
			{Path: "insecure", Env: names("OS_INSECURE")},
			{Path: "cacert_file", Form: FileName, Env: names("OS_CACERT")},
			{Path: "endpoint_type", Env: names("OS_ENDPOINT_TYPE")},
		},
		Ways: []SignIn{
			{Name: "password", Fields: []CredentialField{
				{Path: "password.user_name", Required: true, Env: names("OS_USERNAME")},
				{Path: "password.password", Secret: true, Required: true, Env: names("OS_PASSWORD")},
			}},
			{Name: "application_credential", Fields: []CredentialField{
				{Path: "application_credential.id", Env: names("OS_APPLICATION_CREDENTIAL_ID")},
				{Path: "application_credential.name", Env: names("OS_APPLICATION_CREDENTIAL_NAME")},
				{
					Path: "application_credential.secret", Secret: true, Required: true,
					Env: names("OS_APPLICATION_CREDENTIAL_SECRET"),
				},
			}},
			{Name: "token", Fields: []CredentialField{
				{Path: "token.token", Secret: true, Required: true, Env: names("OS_TOKEN")},
			}},
		},
		Rivals: names("OS_CLOUD", "OS_AUTH_TOKEN", "OS_USER_ID"),
	}
}

func scaleway() Cloud {
	return Cloud{
		Name: "scaleway", Providers: names("scaleway"),
		Fields: []CredentialField{
			{Path: "project_id", Env: names("SCW_DEFAULT_PROJECT_ID"), Variables: names("scaleway_project_id")},
			{
				Path: "organization_id",
				Env:  names("SCW_DEFAULT_ORGANIZATION_ID"), Variables: names("scaleway_organization_id"),
			},
			{Path: "region", Env: names("SCW_DEFAULT_REGION")},
			{Path: "zone", Env: names("SCW_DEFAULT_ZONE")},
		},
		Ways: []SignIn{
			{Name: "keys", Fields: []CredentialField{
				{
					Path: "access_key", Required: true,
					Env: names("SCW_ACCESS_KEY"), Variables: names("scaleway_access_key"),
				},
				{
					Path: "secret_key", Secret: true, Required: true,
					Env: names("SCW_SECRET_KEY"), Variables: names("scaleway_secret_key"),
				},
			}},
		},
		Rivals: names("SCW_PROFILE"),
	}
}

func hetzner() Cloud {
	return Cloud{
		Name: "hetznercloud", Providers: names("hcloud"),
		Fields: []CredentialField{
			{Path: "endpoint", Env: names("HCLOUD_ENDPOINT")},
			{Path: "endpoint_hetzner", Env: names("HETZNER_ENDPOINT")},
			{Path: "poll_interval", Setting: "poll_interval"},
			{Path: "poll_function", Setting: "poll_function"},
		},
		Ways: []SignIn{
			{Name: "token", Fields: []CredentialField{
				{
					Path: "token", Secret: true, Required: true,
					Env: names("HCLOUD_TOKEN"), Variables: names("hcloud_token"),
				},
			}},
		},
	}
}

func digitalOcean() Cloud {
	return Cloud{
		Name: "digitalocean", Providers: names("digitalocean"),
		Fields: []CredentialField{
			// The provider has no region: each spec has its own.
			{Path: "default_region"},
			{
				Path: "spaces_access_id", Needs: "spaces_secret_key",
				Env: names("SPACES_ACCESS_KEY_ID"), Variables: names("spaces_access_id"),
			},
			{
				Path: "spaces_secret_key", Secret: true, Needs: "spaces_access_id",
				Env: names("SPACES_SECRET_ACCESS_KEY"), Variables: names("spaces_secret_key"),
			},
		},
		Ways: []SignIn{
			{Name: "token", Fields: []CredentialField{
				{
					Path: "api_token", Secret: true, Required: true,
					Env: names("DIGITALOCEAN_TOKEN"), Variables: names("digitalocean_token"),
				},
			}},
		},
		Rivals: names("DIGITALOCEAN_ACCESS_TOKEN"),
	}
}

func civo() Cloud {
	return Cloud{
		Name: "civo", Providers: names("civo"),
		Fields: []CredentialField{
			{Path: "default_region", Env: names("CIVO_REGION")},
			{Path: "object_store_access_id", For: "aws"},
			{Path: "object_store_secret_key", Secret: true, For: "aws"},
		},
		Ways: []SignIn{
			{Name: "token", Fields: []CredentialField{
				{Path: "api_token", Secret: true, Required: true, Env: names("CIVO_TOKEN")},
			}},
		},
	}
}
