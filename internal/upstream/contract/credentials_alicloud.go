package contract

func alicloud() Cloud {
	return Cloud{
		Name: "alicloud", Providers: names("alicloud"), Selector: "authentication_type",
		Fields: []CredentialField{
			{Path: "region", Env: names("ALIBABA_CLOUD_REGION"), Rivals: names("ALICLOUD_REGION")},
			{Path: "account_id", Env: names("ALIBABA_CLOUD_ACCOUNT_ID"), Rivals: names("ALICLOUD_ACCOUNT_ID")},
			{Path: "account_type", Env: names("ALIBABA_CLOUD_ACCOUNT_TYPE")},
		},
		Ways: []SignIn{
			{Name: "static_credentials", Fields: []CredentialField{
				{Path: "static_credentials.access_key", Required: true, Env: names("ALIBABA_CLOUD_ACCESS_KEY_ID")},
				{
					Path: "static_credentials.secret_key", Secret: true, Required: true,
					Env: names("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
				},
			}},
			{Name: "sts_token", Fields: []CredentialField{
				{Path: "sts_token.access_key", Required: true, Env: names("ALIBABA_CLOUD_ACCESS_KEY_ID")},
				{
					Path: "sts_token.secret_key", Secret: true, Required: true,
					Env: names("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
				},
				{
					Path: "sts_token.security_token", Secret: true, Required: true,
					Env: names("ALIBABA_CLOUD_SECURITY_TOKEN"),
				},
			}},
			{Name: "ecs_role", Fields: []CredentialField{
				{Path: "ecs_role.ecs_role_name", Required: true, Env: names("ALIBABA_CLOUD_ECS_METADATA")},
			}},
			{Name: "assume_role", Fields: []CredentialField{
				{Path: "assume_role.access_key", Required: true, Env: names("ALIBABA_CLOUD_ACCESS_KEY_ID")},
				{
					Path: "assume_role.secret_key", Secret: true, Required: true,
					Env: names("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
				},
				{
					Path: "assume_role.role_arn", Required: true,
					Env: names("ALIBABA_CLOUD_ROLE_ARN"), Setting: "assume_role.role_arn",
				},
				{
					Path: "assume_role.session_name",
					Env:  names("ALIBABA_CLOUD_ROLE_SESSION_NAME"), Setting: "assume_role.session_name",
				},
				{Path: "assume_role.session_expiration", Setting: "assume_role.session_expiration"},
				{Path: "assume_role.policy", Setting: "assume_role.policy"},
				{Path: "assume_role.external_id", Setting: "assume_role.external_id"},
			}},
			{Name: "assume_role_with_oidc", Fields: []CredentialField{
				{
					Path: "assume_role_with_oidc.oidc_provider_arn", Required: true,
					Env: names("ALIBABA_CLOUD_OIDC_PROVIDER_ARN"), Setting: "assume_role_with_oidc.oidc_provider_arn",
				},
				{
					Path: "assume_role_with_oidc.role_arn", Required: true,
					Env: names("ALIBABA_CLOUD_ROLE_ARN"), Setting: "assume_role_with_oidc.role_arn",
				},
				{Path: "assume_role_with_oidc.oidc_token", Secret: true, Env: names("ALIBABA_CLOUD_OIDC_TOKEN")},
				{
					Path: "assume_role_with_oidc.oidc_token_file", Form: FileName,
					Env: names("ALIBABA_CLOUD_OIDC_TOKEN_FILE"),
				},
				{
					Path: "assume_role_with_oidc.session_name",
					Env:  names("ALIBABA_CLOUD_ROLE_SESSION_NAME"), Setting: "assume_role_with_oidc.role_session_name",
				},
				{
					Path:    "assume_role_with_oidc.session_expiration",
					Setting: "assume_role_with_oidc.session_expiration",
				},
				{Path: "assume_role_with_oidc.policy", Setting: "assume_role_with_oidc.policy"},
			}},
			{Name: "shared_credentials", Fields: []CredentialField{
				{
					Path: "shared_credentials.credentials_file", Form: FileName,
					Env: names("ALIBABA_CLOUD_CREDENTIALS_FILE"),
				},
				{Path: "shared_credentials.profile", Env: names("ALIBABA_CLOUD_PROFILE")},
			}},
			{Name: "sidecar_credentials", Fields: []CredentialField{
				{
					Path: "sidecar_credentials.credentials_uri", Required: true,
					Env: names("ALIBABA_CLOUD_CREDENTIALS_URI"),
				},
			}},
		},
		Rivals: names(
			"ALICLOUD_ACCESS_KEY", "ALICLOUD_SECRET_KEY", "ALICLOUD_SECURITY_TOKEN", "ALIBABACLOUD_ACCESS_KEY_ID",
			"ALIBABACLOUD_ACCESS_KEY_SECRET", "ALIBABACLOUD_SECURITY_TOKEN", "ALICLOUD_ECS_ROLE_NAME",
			"ALICLOUD_PROFILE", "ALICLOUD_SHARED_CREDENTIALS_FILE", "ALICLOUD_CREDENTIALS_URI",
			"ALICLOUD_ASSUME_ROLE_ARN", "ALICLOUD_ASSUME_ROLE_SESSION_NAME",
		),
	}
}
