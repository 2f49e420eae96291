package contract

// Cloud says what one of upstream's provider configurations becomes for Terraform's providers.
// It has the fields of every generation.
type Cloud struct {
	// Name is in lower case, and starts the name of the configuration's message and the group of an apiVersion.
	Name string
	// Providers are the types of the Terraform providers that it configures.
	Providers []string
	// Fields apply whichever way is taken.
	Fields []CredentialField
	// Ways exclude each other. Selector, unless empty, is the field whose value names one.
	Ways     []SignIn
	Selector string
	// Ambient lets a configuration take no way, and leave signing in to the machine.
	Ambient bool
	// Rivals are variables, beside those of the ways, that would beat the way taken or mix with it.
	Rivals []string
}

// SignIn is one way to sign in to a cloud.
type SignIn struct {
	Name   string
	Fields []CredentialField
	// Env holds pairs that tell the provider to take this way.
	Env []string
}

// CredentialField is a field of a provider configuration, and where its value goes.
// One that goes nowhere only describes the account.
type CredentialField struct {
	// Path is of protobuf names, joined by dots.
	Path string
	// Env are the variables that the provider reads, and Rivals any that it would prefer.
	Env, Rivals []string
	// Variables are set if the module declares them. A dot leads to an attribute of an object.
	Variables []string
	// Setting is an argument of the provider's block. A dot leads into a nested block.
	Setting string
	Form    Form
	// Arguments are the fields that each item of a [Blocks] may have. It must have the first.
	Arguments []string

	Secret, Required bool
	// Needs and Excludes are the paths of fields that must, and must not, be set with it.
	Needs, Excludes string
	// Prefixes, if there are any, are those with which its value may start.
	Prefixes []string
	// For, unless empty, is another provider. Only modules that have it use the field, and only by its Variables.
	For string
}

// Form says how a field's value is passed on.
type Form int

// The forms.
const (
	// Plain is passed as it is.
	Plain Form = iota
	// Base64 is decoded.
	Base64
	// FileName is made absolute, since the tool runs in another folder.
	FileName
	// InFile is put in a secret file, whose path is passed.
	InFile
	// Mapping is a map of text.
	Mapping
	// Block is a map of text, whose keys are the arguments of a block.
	Block
	// Blocks is a list of messages, each of which is a block.
	Blocks
)

// The names of the clouds that take more than their table.
const (
	CloudAWS        = "aws"
	CloudGCP        = "gcp"
	CloudKubernetes = "kubernetes"
)

// RegistryLogins is a field of some inputs, and a variable of their modules.
const RegistryLogins = "docker_config_json"

// AWSRegionVariable is set from spec.region, which beats the configuration's.
const AWSRegionVariable = "AWS_REGION"

// Google's provider takes a web identity as one document, in GoogleCredentialsVariable, that is made of these fields.
const (
	GoogleCredentialsVariable = "GOOGLE_CREDENTIALS"

	GoogleIdentityToken    = "web_identity.web_identity_token"
	GoogleIdentityAudience = "web_identity.audience"
	GoogleIdentityAccount  = "web_identity.service_account_email"
)

// Clouds returns all of them.
func Clouds() []Cloud {
	return []Cloud{
		aws(), gcp(), azure(), kubernetes(), alicloud(), oci(), openstack(), scaleway(), hetzner(), digitalOcean(),
		civo(), cloudflare(), auth0(), atlas(), confluent(), snowflake(), openFGA(), stripe(),
	}
}

func names(all ...string) []string { return all }
