package credentials

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

const awsModule = `provider "aws" {}`

func TestWhatAConfigurationBecomes(t *testing.T) {
	for want, d := range map[string]deploy{
		"AWS_REGION=eu-west-1": {cloud: "aws", spec: `{"region": "eu-west-1"}`, env: []string{"AWS_PROFILE=mine"}},
		"AWS_REGION=us-east-1": {cloud: "aws", config: `{"region": "us-east-1"}`, env: []string{"AWS_PROFILE=mine"}},
		"AWS_ACCESS_KEY_ID=a AWS_REGION=spec AWS_SECRET_ACCESS_KEY=s -AWS_PROFILE -AWS_SESSION_TOKEN": {
			cloud: "aws", spec: `{"region": {"value": "spec"}}`,
			config: `{"accountId": "1", "accessKeyId": "a", "secret_access_key": "s", "region": "config"}`,
			env:    []string{"AWS_SESSION_TOKEN=stale", "AWS_PROFILE=mine", "AWS_ACCESS_KEY_ID=old"},
		},
		"GOOGLE_CREDENTIALS=key -GOOGLE_OAUTH_ACCESS_TOKEN": {
			cloud: "gcp", spec: `{"region": "not for AWS"}`, config: `{"serviceAccountKeyBase64": "a2V5"}`,
			env: []string{"GOOGLE_OAUTH_ACCESS_TOKEN=stale"},
		},
		`GOOGLE_CREDENTIALS=${x} TF_VAR_provider_config={` + "\n" + `  service_account_key = "$${x}"` + "\n}": {
			cloud: "gcp", config: `{"serviceAccountKey": "${x}"}`, module: `variable "provider_config" {}`,
		},
		"ARM_CLIENT_ID=c ARM_OIDC_TOKEN=t ARM_USE_OIDC=true -ARM_CLIENT_SECRET": {
			cloud: "azure", config: `{"clientId": "c", "webIdentity": {"webIdentityToken": "t"}}`,
			env: []string{"ARM_CLIENT_SECRET=stale"},
		},
		"HCLOUD_TOKEN=t TF_VAR_hcloud_token=t": {
			cloud: "hetzner-cloud", config: `{"token": "t"}`, module: `variable "hcloud_token" {}`,
		},
		"DIGITALOCEAN_TOKEN=t": {cloud: "digital-ocean", config: `{"apiToken": "t", "defaultRegion": "nyc3"}`},
		"CLOUDFLARE_API_KEY=k CLOUDFLARE_EMAIL=e -CLOUDFLARE_API_TOKEN": {
			cloud:  "cloudflare",
			config: `{"authScheme": "legacy_api_key", "apiKey": "k", "email": "e", "r2": {"accessKeyId": "a"}}`,
			env:    []string{"CLOUDFLARE_API_TOKEN=stale"},
		},
		"OCI_AUTH=InstancePrincipal -TF_VAR_auth": {
			cloud: "oci", config: `{"authenticationType": "instance_principal"}`, env: []string{"TF_VAR_auth=ApiKey"},
		},
		"OS_CACERT=HOME/ca.pem OS_INSECURE=true OS_TOKEN=t -OS_CLOUD": {
			cloud: "openstack", config: `{"token": {"token": "t"}, "insecure": true, "cacertFile": "ca.pem"}`,
			files: map[string]string{"ca.pem": ""}, env: []string{"OS_CLOUD=other"},
		},
		"STRIPE_API_KEY=rk_test_1": {cloud: "stripe", config: `{"apiKey": "rk_test_1", "mode": "test"}`},
		"CIVO_TOKEN=t":             {cloud: "acme", config: `{"apiToken": "t"}`, module: `resource "civo_vpc" "a" {}`},
	} {
		t.Run(d.cloud, func(t *testing.T) { tk.Equal(t, "the environment", envOf(d.run(t)), want) })
	}
}

func TestAConfigurationThatCannotBePassedOnWhole(t *testing.T) {
	const keys = `"accessKeyId": "a", "secretAccessKey": "hunter2"`
	const identity = `"webIdentity": {"webIdentityToken": "hunter2", "roleArn": "r"}`
	for want, d := range map[string]deploy{
		"sets sso.startUrl":       {cloud: "aws", config: `{` + identity + `, "sso": {"startUrl": "hunter2"}}`},
		"sets access_key_id":      {cloud: "aws", config: `{` + keys + `, "access_key_id": "b"}`},
		"lacks secret_access_key": {cloud: "aws", config: `{"accessKeyId": "hunter2"}`},
		"two ways":                {cloud: "aws", config: `{` + keys + `, ` + identity + `}`},
		"found a list":            {cloud: "aws", config: `{"region": ["hunter2"]}`},
		"is a mapping":            {cloud: "aws", config: `"hunter2"`},
		"lacks role_arn":          {cloud: "aws", module: awsModule, config: `{"assumeRoleChain": [{"policy": "p"}]}`},
		"assume_role_chain.mfa": {
			cloud: "aws", module: awsModule, config: `{"assumeRoleChain": [{"roleArn": "r", "mfa": "m"}]}`,
		},
		"has the key": {cloud: "aws", module: awsModule, config: `{"endpoints": {"s3 = 1\n": "u"}}`},
		"(main.tf:1) set max_retries": {
			cloud: "aws", module: `provider "aws" { max_retries = 1 }`, config: `{"maxRetries": 2}`,
		},
		"is not base64":            {cloud: "gcp", config: `{"serviceAccountKeyBase64": "{hunter2}"}`},
		"without client_id":        {cloud: "azure", config: `{"clientSecret": "hunter2"}`},
		"has no credentials":       {cloud: "scaleway", config: `{"accessKey": ""}`},
		"auth_scheme is none of":   {cloud: "cloudflare", config: `{"authScheme": "hunter2"}`},
		"must start with sk_test_": {cloud: "stripe", config: `{"apiKey": "sk_live_hunter2", "mode": "test"}`},
		"needs mode":               {cloud: "stripe", config: `{"apiKey": "sk_live_hunter2"}`},
		"would sign in as this machine": {
			cloud: "cloudflare", module: awsModule, config: `{"apiToken": "hunter2", "r2": {"accessKeyId": "a"}}`,
		},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := d.try(t)
			tk.Is(t, err, fault.ErrInvalid, want)
			tk.Lacks(t, fmt.Sprint(err), "hunter2")
		})
	}
}

func TestEmptyCredentialsDoNotBecomeTheMachinesInSilence(t *testing.T) {
	c := deploy{cloud: "aws", config: `{"accessKeyId": "", "secretAccessKey": ""}`}.run(t)
	tk.Contains(t, fmt.Sprint(c.Notices), "this machine's are used")
	tk.Equal(t, "notices with no configuration", len(deploy{cloud: "aws"}.run(t).Notices), 0)
}

func TestTheConfigurationOfAnUnknownCloudIsRefused(t *testing.T) {
	_, err := deploy{cloud: "acme", config: `{"token": "t"}`}.try(t)
	tk.Is(t, err, artifact.ErrRefused, "does not know how")
}

func TestAWebIdentityAndItsRolesReachEveryBlock(t *testing.T) {
	c := deploy{
		cloud: "aws", module: `provider "aws" { alias = "other" }`, env: []string{"AWS_ACCESS_KEY_ID=old"},
		config: `{"webIdentity": {"webIdentityToken": "hunter2", "roleArn": "first", "duration": "1h"},
			"assumeRoleChain": [{"roleArn": "second", "policyArns": ["p"]}, {"roleArn": "third"}],
			"defaultTags": {"tags": {"Cost Centre": "${x}"}}, "endpoints": {"s3": "u"}, "maxRetries": 0}`,
	}.run(t)
	token := valueOf(c, "AWS_WEB_IDENTITY_TOKEN_FILE")
	settings := `assume_role_with_web_identity { web_identity_token_file = "` + token + `" role_arn = "first" ` +
		`duration = "1h" } assume_role { role_arn = "second" policy_arns = ["p"] } ` +
		`assume_role { role_arn = "third" } default_tags { tags = { "Cost Centre" = "$${x}" } } ` +
		`endpoints { s3 = "u" } max_retries = "0" }`
	want := `provider "aws" { alias = "other" ` + settings + ` provider "aws" { ` + settings
	tk.Equal(t, "the override", overrideOf(c), want)
	tk.Equal(t, "the token", fileAt(c, "AWS_WEB_IDENTITY_TOKEN_FILE"), "hunter2")
	tk.Equal(t, "secrets", fmt.Sprint(c.Secrets), "[hunter2]")
	tk.Contains(t, fmt.Sprint(c.Notices), "Withholding AWS_ACCESS_KEY_ID")
}

func TestGooglesWebIdentityBecomesAnExternalAccount(t *testing.T) {
	c := deploy{
		cloud:  "gcp",
		config: `{"webIdentity": {"webIdentityToken": "hunter2", "audience": "//pool", "serviceAccountEmail": "a@b"}}`,
	}.run(t)
	tk.Contains(t, envOf(c), `"audience":"//pool"`, "/a@b:generateAccessToken", `{"file":"HOME/secrets/`)
	tk.Lacks(t, envOf(c), "hunter2")
}

func TestEverySecretGoesSomewhereAndNoneIntoAnOverride(t *testing.T) {
	for _, cloud := range contract.Clouds() {
		for _, way := range cloud.Ways {
			for _, field := range slices.Concat(cloud.Fields, way.Fields) {
				label := cloud.Name + " " + field.Path
				looksSecret := slices.ContainsFunc([]string{"secret", "secret_key", "token", "password"},
					func(word string) bool { return strings.HasSuffix(field.Path, word) })
				tk.Equal(t, label+" is unmasked", looksSecret && !field.Secret, false)
				if field.Secret && field.Form != contract.InFile {
					tk.Equal(t, label+" has the setting", field.Setting, "")
					tk.Equal(t, label+" is dropped", len(field.Env) == 0 && field.For == "", false)
				}
			}
		}
	}
}
