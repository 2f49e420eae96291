package contract

func aws() Cloud {
	return Cloud{
		Name: CloudAWS, Providers: names("aws"), Ambient: true,
		Fields: []CredentialField{
			{Path: "account_id"},
			{Path: "region", Env: names(AWSRegionVariable)},
			{
				Path: "assume_role_chain", Form: Blocks,
				Setting: "assume_role",
				Arguments: names(
					"role_arn", "session_name", "external_id", "duration", "policy", "policy_arns", "tags",
					"transitive_tag_keys", "source_identity",
				),
			},
			{Path: "default_tags.tags", Form: Mapping, Setting: "default_tags.tags"},
			{Path: "endpoints", Form: Block, Setting: "endpoints"},
			{Path: "max_retries", Setting: "max_retries"},
			{Path: "retry_mode", Setting: "retry_mode"},
		},
		Ways: []SignIn{
			{Name: "keys", Fields: []CredentialField{
				{Path: "access_key_id", Required: true, Env: names("AWS_ACCESS_KEY_ID")},
				{Path: "secret_access_key", Secret: true, Required: true, Env: names("AWS_SECRET_ACCESS_KEY")},
				{Path: "session_token", Secret: true, Env: names("AWS_SESSION_TOKEN")},
			}},
			// The variables are for an s3 backend. Only the block has a duration.
			{Name: "web_identity", Fields: []CredentialField{
				{
					Path: "web_identity.web_identity_token", Secret: true, Required: true, Form: InFile,
					Env:     names("AWS_WEB_IDENTITY_TOKEN_FILE"),
					Setting: "assume_role_with_web_identity.web_identity_token_file",
				},
				{
					Path: "web_identity.role_arn", Required: true,
					Env: names("AWS_ROLE_ARN"), Setting: "assume_role_with_web_identity.role_arn",
				},
				{
					Path: "web_identity.session_name",
					Env:  names("AWS_ROLE_SESSION_NAME"), Setting: "assume_role_with_web_identity.session_name",
				},
				{Path: "web_identity.duration", Setting: "assume_role_with_web_identity.duration"},
				{
					Path: "web_identity.chained_assume_roles", Form: Blocks,
					Setting: "assume_role", Arguments: names("role_arn", "session_name", "external_id", "duration"),
				},
			}},
		},
		Rivals: names(
			"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SECURITY_TOKEN",
		),
	}
}

func gcp() Cloud {
	return Cloud{
		Name: CloudGCP, Providers: names("google", "google-beta"), Ambient: true,
		Ways: []SignIn{
			{Name: "key", Fields: []CredentialField{
				{
					Path: "service_account_key", Secret: true, Required: true,
					Env: names(GoogleCredentialsVariable), Variables: names("provider_config.service_account_key"),
				},
			}},
			{Name: "encoded_key", Fields: []CredentialField{
				{
					Path: "service_account_key_base64", Secret: true, Required: true, Form: Base64,
					Env: names(GoogleCredentialsVariable), Variables: names("provider_config.service_account_key"),
				},
			}},
			{Name: "token", Fields: []CredentialField{
				{Path: "access_token", Secret: true, Required: true, Env: names("GOOGLE_OAUTH_ACCESS_TOKEN")},
			}},
			{Name: "web_identity", Fields: []CredentialField{
				{Path: GoogleIdentityToken, Secret: true, Required: true, Form: InFile},
				{Path: GoogleIdentityAudience, Required: true},
				{Path: GoogleIdentityAccount, Required: true},
			}},
		},
		Rivals: names("GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"),
	}
}

func azure() Cloud {
	return Cloud{
		Name: "azure", Providers: names("azurerm", "azuread", "azapi"), Ambient: true,
		Fields: []CredentialField{
			{
				Path:      "client_id",
				Env:       names("ARM_CLIENT_ID"),
				Rivals:    names("ARM_CLIENT_ID_FILE_PATH"),
				Variables: names("provider_config.client_id"),
			},
			{Path: "tenant_id", Env: names("ARM_TENANT_ID"), Variables: names("provider_config.tenant_id")},
			{
				Path: "subscription_id",
				Env:  names("ARM_SUBSCRIPTION_ID"), Variables: names("provider_config.subscription_id"),
			},
		},
		Ways: []SignIn{
			{Name: "secret", Fields: []CredentialField{
				{
					Path: "client_secret", Secret: true, Required: true, Needs: "client_id",
					Env: names("ARM_CLIENT_SECRET"), Variables: names("provider_config.client_secret"),
				},
			}},
			{Name: "web_identity", Env: names("ARM_USE_OIDC=true"), Fields: []CredentialField{
				{
					Path: "web_identity.web_identity_token", Secret: true, Required: true, Needs: "client_id",
					Env: names("ARM_OIDC_TOKEN"),
				},
			}},
		},
		Rivals: names(
			"ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_SECRET_FILE_PATH",
			"ARM_OIDC_TOKEN_FILE_PATH", "ARM_USE_OIDC", "ARM_USE_MSI", "ARM_USE_AKS_WORKLOAD_IDENTITY",
		),
	}
}
