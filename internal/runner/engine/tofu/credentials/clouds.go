package credentials

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// variablePrefix makes an environment variable the value of a module's variable.
const variablePrefix = "TF_VAR_"

// pass gives a configuration to its cloud's providers.
func (b *builder) pass(cloud contract.Cloud, c config) error {
	way, values, err := b.read(cloud, c)
	if err != nil {
		return err
	}
	for _, pair := range way.Env {
		name, text, _ := strings.Cut(pair, "=")
		b.env[name] = text
	}
	for _, v := range values {
		if err := b.passValue(cloud, v); err != nil {
			return err
		}
	}
	if way.Name == "" {
		// A job that lacks its secrets writes such a configuration too, and may have a role of its own.
		b.noticef("The provider configuration has no credentials, so this machine's are used")
		return nil
	}
	b.rivals = append(b.rivals, rivalsOf(cloud)...)
	if cloud.Name == contract.CloudGCP && c.has(contract.GoogleIdentityToken) {
		return b.passGoogleIdentity(values)
	}
	return nil
}

func (b *builder) passValue(cloud contract.Cloud, v value) error {
	for _, name := range v.field.Env {
		b.env[name] = v.text
	}
	b.rivals = append(b.rivals, v.field.Rivals...)
	isDeclared, err := b.passVariables(v)
	if err != nil {
		return err
	}
	if v.field.For != "" && !isDeclared && usesAny(b.in.Module, v.field.For) {
		const format = "the provider configuration sets %s, but the module has no variable for it, and its %s " +
			"provider would sign in as this machine: remove the field, and set that provider's own variables"
		return fault.Invalid(format, v.field.Path, v.field.For)
	}
	if v.field.Setting == "" {
		return nil
	}
	return b.override.set(cloud.Providers, v)
}

func (b *builder) passVariables(v value) (isDeclared bool, err error) {
	for _, path := range v.field.Variables {
		name, attribute, isObject := strings.Cut(path, ".")
		variable, ok := b.in.Module.Variable(name)
		if !ok {
			continue
		}
		if variable.Assigned {
			const format = "a .tfvars file of the module sets %s, which would beat the provider configuration's %s: " +
				"remove one of them"
			return true, fault.Invalid(format, name, v.field.Path)
		}
		isDeclared = true
		if !isObject {
			b.env[variablePrefix+name] = v.text
			continue
		}
		if b.objects[name] == nil {
			b.objects[name] = map[string]cty.Value{}
		}
		b.objects[name][attribute] = cty.StringVal(v.text)
	}
	return isDeclared, nil
}

// passRegistryLogins passes on the one credential that an input has beside its provider configuration.
func (b *builder) passRegistryLogins(input *yamldoc.Node) error {
	logins := at(input, contract.RegistryLogins)
	if logins == nil {
		return nil
	}
	b.secrets = append(b.secrets, logins.Text)
	field := contract.CredentialField{Path: contract.RegistryLogins, Variables: []string{contract.RegistryLogins}}
	isDeclared, err := b.passVariables(value{field: field, text: logins.Text})
	if !isDeclared {
		b.noticef("The input's %s is not used: the module has no such variable", contract.RegistryLogins)
	}
	return err
}

// rivalsOf returns every variable by which a cloud's providers may sign in.
func rivalsOf(cloud contract.Cloud) []string {
	rivals := slices.Clone(cloud.Rivals)
	for _, way := range cloud.Ways {
		for _, field := range way.Fields {
			rivals = append(rivals, field.Env...)
			for _, path := range field.Variables {
				name, _, _ := strings.Cut(path, ".")
				rivals = append(rivals, variablePrefix+name)
			}
		}
	}
	return rivals
}

// externalAccount has Google's libraries exchange a token that is in a file. Unlike the
// provider's external_credentials block, every version in use reads it, and a gcs backend does too.
type externalAccount struct {
	Type             string `json:"type"`
	Audience         string `json:"audience"`
	SubjectTokenType string `json:"subject_token_type"`
	TokenURL         string `json:"token_url"`
	ImpersonationURL string `json:"service_account_impersonation_url"`
	Source           struct {
		File string `json:"file"`
	} `json:"credential_source"`
}

func (b *builder) passGoogleIdentity(values []value) error {
	texts := map[string]string{}
	for _, v := range values {
		texts[v.field.Path] = v.text
	}
	const accounts = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
	account := externalAccount{
		Type:             "external_account",
		Audience:         texts[contract.GoogleIdentityAudience],
		SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt",
		TokenURL:         "https://sts.googleapis.com/v1/token",
		ImpersonationURL: accounts + url.PathEscape(texts[contract.GoogleIdentityAccount]) + ":generateAccessToken",
	}
	account.Source.File = texts[contract.GoogleIdentityToken]
	document, err := json.Marshal(account)
	b.env[contract.GoogleCredentialsVariable] = string(document)
	return err
}
