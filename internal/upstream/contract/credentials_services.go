package contract

func cloudflare() Cloud {
	return Cloud{
		Name: "cloudflare", Providers: names("cloudflare"), Selector: "auth_scheme",
		Fields: []CredentialField{
			// As AWS_ variables, these would replace an s3 backend's keys.
			{Path: "r2.access_key_id", For: "aws", Variables: names("r2_access_key_id")},
			{Path: "r2.secret_access_key", Secret: true, For: "aws", Variables: names("r2_secret_access_key")},
			{Path: "r2.endpoint", For: "aws", Variables: names("r2_endpoint")},
		},
		Ways: []SignIn{
			{Name: "api_token", Fields: []CredentialField{
				{Path: "api_token", Secret: true, Required: true, Env: names("CLOUDFLARE_API_TOKEN")},
			}},
			{Name: "legacy_api_key", Fields: []CredentialField{
				{Path: "api_key", Secret: true, Required: true, Env: names("CLOUDFLARE_API_KEY")},
				{Path: "email", Required: true, Env: names("CLOUDFLARE_EMAIL")},
			}},
		},
		Rivals: names("CLOUDFLARE_API_USER_SERVICE_KEY"),
	}
}

func auth0() Cloud {
	return Cloud{
		Name: "auth0", Providers: names("auth0"),
		Ways: []SignIn{
			{Name: "client", Fields: []CredentialField{
				{
					Path: "domain", Required: true,
					Env: names("AUTH0_DOMAIN"), Variables: names("auth0_credential.domain"),
				},
				{
					Path: "client_id", Required: true,
					Env: names("AUTH0_CLIENT_ID"), Variables: names("auth0_credential.client_id"),
				},
				{
					Path: "client_secret", Secret: true, Required: true,
					Env: names("AUTH0_CLIENT_SECRET"), Variables: names("auth0_credential.client_secret"),
				},
			}},
		},
		Rivals: names("AUTH0_API_TOKEN", "AUTH0_CLI_LOGIN", "AUTH0_CLIENT_ASSERTION_PRIVATE_KEY"),
	}
}

func atlas() Cloud {
	return Cloud{
		Name: "atlas", Providers: names("mongodbatlas", "atlasmongodb"),
		Ways: []SignIn{
			{Name: "keys", Fields: []CredentialField{
				{
					Path: "public_key", Required: true,
					Env:       names("MONGODB_ATLAS_PUBLIC_KEY"),
					Variables: names("mongodbatlas_credential.public_key", "atlasmongodb_credential.public_key"),
				},
				{
					Path: "private_key", Secret: true, Required: true,
					Env:       names("MONGODB_ATLAS_PRIVATE_KEY"),
					Variables: names("mongodbatlas_credential.private_key", "atlasmongodb_credential.private_key"),
				},
			}},
		},
		Rivals: names(
			"MONGODB_ATLAS_PUBLIC_API_KEY", "MONGODB_ATLAS_PRIVATE_API_KEY", "MONGODB_ATLAS_CLIENT_ID",
			"MONGODB_ATLAS_CLIENT_SECRET", "MONGODB_ATLAS_ACCESS_TOKEN",
		),
	}
}

func confluent() Cloud {
	return Cloud{
		Name: "confluent", Providers: names("confluent"),
		Ways: []SignIn{
			{Name: "keys", Fields: []CredentialField{
				{
					Path: "api_key", Required: true,
					Env: names("CONFLUENT_API_KEY", "CONFLUENT_CLOUD_API_KEY"), Variables: names("confluent_api_key"),
				},
				{
					Path: "api_secret", Secret: true, Required: true,
					Env:       names("CONFLUENT_API_SECRET", "CONFLUENT_CLOUD_API_SECRET"),
					Variables: names("confluent_api_secret"),
				},
			}},
		},
	}
}

func snowflake() Cloud {
	return Cloud{
		Name: "snowflake", Providers: names("snowflake"),
		Fields: []CredentialField{
			{Path: "account", Env: names("SNOWFLAKE_ACCOUNT"), Variables: names("snowflake_credential.account")},
			{Path: "region", Env: names("SNOWFLAKE_REGION"), Variables: names("snowflake_credential.region")},
		},
		Ways: []SignIn{
			{Name: "password", Fields: []CredentialField{
				{
					Path: "username", Required: true,
					Env:       names("SNOWFLAKE_USERNAME", "SNOWFLAKE_USER"),
					Variables: names("snowflake_credential.username"),
				},
				{
					Path: "password", Secret: true, Required: true,
					Env: names("SNOWFLAKE_PASSWORD"), Variables: names("snowflake_credential.password"),
				},
			}},
		},
		Rivals: names(
			"SNOWFLAKE_AUTHENTICATOR", "SNOWFLAKE_PRIVATE_KEY", "SNOWFLAKE_PRIVATE_KEY_PATH", "SNOWFLAKE_TOKEN",
			"SNOWFLAKE_PROFILE",
		),
	}
}

func openFGA() Cloud {
	return Cloud{
		Name: "openfga", Providers: names("openfga"), Ambient: true,
		Fields: []CredentialField{
			{Path: "api_url", Env: names("FGA_API_URL")},
		},
		Ways: []SignIn{
			{Name: "token", Fields: []CredentialField{
				{Path: "api_token", Secret: true, Required: true, Env: names("FGA_API_TOKEN")},
			}},
			{Name: "client", Fields: []CredentialField{
				{Path: "client_id", Required: true, Env: names("FGA_CLIENT_ID")},
				{Path: "client_secret", Secret: true, Required: true, Env: names("FGA_CLIENT_SECRET")},
				{Path: "api_token_issuer", Env: names("FGA_API_TOKEN_ISSUER")},
				{Path: "api_scopes", Env: names("FGA_API_SCOPES")},
				{Path: "api_audience", Env: names("FGA_API_AUDIENCE")},
			}},
		},
	}
}

func stripe() Cloud {
	return Cloud{
		Name: "stripe", Providers: names("stripe"), Selector: "mode",
		Fields: []CredentialField{
			{Path: "stripe_account", Env: names("STRIPE_ACCOUNT")},
		},
		Ways: []SignIn{
			{Name: "test", Fields: []CredentialField{
				{
					Path: "api_key", Secret: true, Required: true, Prefixes: names("sk_test_", "rk_test_"),
					Env: names("STRIPE_API_KEY"),
				},
			}},
			{Name: "live", Fields: []CredentialField{
				{
					Path: "api_key", Secret: true, Required: true, Prefixes: names("sk_live_", "rk_live_"),
					Env: names("STRIPE_API_KEY"),
				},
			}},
		},
		Rivals: names("STRIPE_ACCOUNT"),
	}
}
