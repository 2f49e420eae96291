// Package serverconfig holds the configuration of planton-mirror serve.
// Each setting is declared once, as a field; its key, flag, variable and manual entry follow.
package serverconfig

import (
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Config is everything that can be set on a server. A setting that is read only at the start, and not from
// [Live], must have the tag restart.
type Config struct {
	Listen    string      `yaml:"listen" default:"127.0.0.1:8080" restart:"true" doc:"The address to serve on."`
	PublicURL setting.URL `yaml:"public-url" doc:"The URL by which clients reach the mirror, when a proxy stands in front."`
	DataDir   string      `yaml:"data-dir" restart:"true" doc:"The folder for the index, the cache and the disk store. The default is ~/.planton-mirror."`
	CacheSize units.Size  `yaml:"cache-size" default:"10GiB" restart:"true" doc:"The bound on hot objects and temporary files in the data directory. A file that cannot fit is written beside it while in use."`
	LogFormat string      `yaml:"log-format" default:"text" restart:"true" doc:"text or json."`
	LogLevel  string      `yaml:"log-level" default:"info" doc:"debug, info, warn or error."`

	Store      string      `yaml:"store" restart:"true" doc:"s3://BUCKET/PREFIX. The default is a folder in the data directory."`
	S3Endpoint setting.URL `yaml:"s3-endpoint" restart:"true" doc:"The S3 server, if it is not AWS."`
	S3Region   string      `yaml:"s3-region" restart:"true" doc:"The bucket's region. The default is what the store says, when asked in AWS_REGION."`

	GitHubURL         setting.URL       `yaml:"github-url" default:"https://github.com" restart:"true" doc:"GitHub, or a GitHub Enterprise Server."`
	GitHubAPIURL      setting.URL       `yaml:"github-api-url" restart:"true" doc:"GitHub's API. The default is api.github.com, or /api/v3 on any other GitHub."`
	GitHubToken       string            `yaml:"github-token" secret:"true" doc:"A token for private repositories and a larger API quota. GITHUB_TOKEN also sets it."`
	GitHubTokenFile   string            `yaml:"github-token-file" holds:"github-token" doc:"A file that holds github-token."`
	DownloadsURLs     []string          `yaml:"downloads-url" restart:"true" doc:"A URL to use in place of upstream's download hosts. Several are tried in turn."`
	RegistryURL       setting.URL       `yaml:"registry-url" doc:"A URL to use in place of https://registry.opentofu.org."`
	Registry          []string          `yaml:"registry" doc:"Another provider registry that may be asked: HOST, or HOST=URL. Short for an entry of registries."`
	Registries        []source.Registry `yaml:"registries" doc:"Other provider registries that may be asked. The allow-list still applies."`
	PluginFallbackURL setting.URL       `yaml:"plugin-fallback-url" restart:"true" doc:"Where to look for Pulumi's plugins that GitHub lacks. With the public GitHub, the default is get.pulumi.com."`
	RedirectHosts     []string          `yaml:"redirect-host" doc:"A host that any origin may redirect to. *.example.com matches public addresses only."`
	CAFile            string            `yaml:"ca-file" restart:"true" doc:"PEM certificates to trust for origins, S3 and OIDC issuers, beside the system's."`
	StallTimeout      units.Duration    `yaml:"stall-timeout" default:"30s" restart:"true" doc:"How long an origin or S3 may send nothing before the request is given up, and resumed where it can be."`
	MaxAssetSize      units.Size        `yaml:"max-asset-size" default:"2GiB" restart:"true" doc:"The largest asset, as published."`
	MaxContentSize    units.Size        `yaml:"max-content-size" default:"4GiB" restart:"true" doc:"The most that an asset may decompress to."`
	Parent            []string          `yaml:"parent" restart:"true" doc:"The URL of a mirror to fill from, in place of every origin."`
	ParentToken       string            `yaml:"parent-token" secret:"true" doc:"A token for that mirror."`
	ParentTokenFile   string            `yaml:"parent-token-file" holds:"parent-token" doc:"A file that holds parent-token."`
	Offline           bool              `yaml:"offline" restart:"true" doc:"Open no connection except to the store."`

	Allow     []string        `yaml:"allow" default:"plantonhq/*,pulumi/*,pulumiverse/*,opentofu/opentofu,registry.opentofu.org/hashicorp.*,registry.opentofu.org/aliyun.alicloud,registry.opentofu.org/auth0.auth0,registry.opentofu.org/alekc.kubectl,registry.opentofu.org/civo.civo,registry.opentofu.org/cloudflare.cloudflare,registry.opentofu.org/confluentinc.confluent,registry.opentofu.org/digitalocean.digitalocean,registry.opentofu.org/gavinbunney.kubectl,registry.opentofu.org/hetznercloud.hcloud,registry.opentofu.org/mongodb.mongodbatlas,registry.opentofu.org/openfga.openfga,registry.opentofu.org/oracle.oci,registry.opentofu.org/scaleway.scaleway,registry.opentofu.org/snowflake-labs.snowflake,registry.opentofu.org/stripe.stripe,registry.opentofu.org/terraform-provider-openstack.openstack" doc:"An OWNER/REPO pattern that may be served, or for providers HOST/NAMESPACE/TYPE or HOST/*. Defined sources always may."`
	Sources   []source.Source `yaml:"sources" doc:"Sources of your own, and changes to the built-in ones."`
	Hosted    []string        `yaml:"hosted" doc:"An OWNER/REPO that assets can be published to. Short for a source with the origin hosted."`
	TrustKeys []string        `yaml:"trust-key" doc:"A public key file whose bundles may be imported."`
	Rules     []Rule          `yaml:"rules" doc:"Allow and deny rules within the allow-list. The first that matches decides."`

	AllowHosts      []string       `yaml:"allow-host" doc:"A HOST[/PATH] that charts and files may be fetched from, over HTTPS or as an OCI registry. None is by default. Its names need no entry in allow."`
	PrivateHosts    []string       `yaml:"private-host" doc:"A HOST[:PORT] that charts and files may come from although its address is not public."`
	RevalidateAfter units.Duration `yaml:"revalidate-after" default:"1m" restart:"true" doc:"How long a chart index, an OCI tag or a URL with no version is served before its origin is asked again."`

	AdminToken     string         `yaml:"admin-token" secret:"true" doc:"The first admin token."`
	AdminTokenFile string         `yaml:"admin-token-file" holds:"admin-token" doc:"A file that holds admin-token."`
	TLSCert        string         `yaml:"tls-cert" restart:"true" doc:"A PEM certificate chain, which turns on HTTPS. It is reloaded when the file changes."`
	TLSKey         string         `yaml:"tls-key" restart:"true" doc:"Its PEM private key."`
	TLSClientCA    string         `yaml:"tls-client-ca" restart:"true" doc:"PEM certificates of the authorities whose client certificates may read. A reload reads the file again."`
	RequireToken   bool           `yaml:"require-token" doc:"Refuse anonymous reads."`
	OIDC           []Issuer       `yaml:"oidc" doc:"Issuers whose ID tokens are accepted."`
	RateLimit      int            `yaml:"rate-limit" default:"200000" doc:"Requests a second from one token, or one anonymous address. 0 is no limit."`
	MaxInFlight    int            `yaml:"max-in-flight" default:"20000" doc:"Simultaneous requests from one token, or one anonymous address. 0 is no limit."`
	PolicyRefresh  units.Duration `yaml:"policy-refresh" default:"5s" restart:"true" doc:"How often decisions and other replicas' records are read from the store."`
	PolicyMaxStale units.Duration `yaml:"policy-max-stale" default:"15m" restart:"true" doc:"How long the mirror goes on serving while it cannot read its store."`
	DrainTimeout   units.Duration `yaml:"drain-timeout" default:"1m" doc:"How long a shutdown waits for downloads in progress."`

	RedirectDownloads bool       `yaml:"redirect-downloads" restart:"true" doc:"Send clients to presigned S3 URLs, so that bandwidth scales with the store."`
	DeltaCacheSize    units.Size `yaml:"delta-cache-size" default:"2GiB" restart:"true" doc:"The bound on deltas kept in the data directory."`
	MaxZstdSize       units.Size `yaml:"max-zstd-size" default:"20GiB" restart:"true" doc:"The bound on the zstd that the store keeps of components beside their published bytes. trim removes the oldest."`
	MaxDeltaSize      units.Size `yaml:"max-delta-size" default:"2GiB" restart:"true" doc:"The largest file that deltas are made for. Making one takes up to that much memory, beside both files mapped."`
	LinkSpeed         units.Size `yaml:"link-speed" default:"6MB" doc:"The bytes a second that a client is assumed to get. The first to want a delta waits for it only if it should be ready in four times as long as the whole file would take."`

	Sync            []wire.Selection `yaml:"sync" doc:"What sync warms."`
	SyncInterval    units.Duration   `yaml:"sync-interval" default:"15m" doc:"How often sync runs, if it has anything to warm. 0s is never."`
	CompactInterval units.Duration   `yaml:"compact-interval" doc:"How often compact runs. The default is never."`
	CompactMinAge   units.Duration   `yaml:"compact-min-age" doc:"How long content stays whole before compact may keep it as a delta."`
	DropOriginals   bool             `yaml:"drop-originals" doc:"Let compact remove the published bytes of .gz executables."`
	GCInterval      units.Duration   `yaml:"gc-interval" doc:"How often gc runs. The default is never."`
	KeepLast        int              `yaml:"keep-last" default:"10" doc:"How many of each source's newest releases gc keeps."`
	KeepUsed        units.Duration   `yaml:"keep-used" default:"30d" doc:"How long gc keeps anything after its last use."`
	Grace           units.Duration   `yaml:"grace" default:"1h" doc:"How long an object stays marked before gc or compact removes it."`
	KeepAudit       units.Duration   `yaml:"keep-audit" doc:"How long the audit log is kept. The default is for ever."`
	KeepUsage       units.Duration   `yaml:"keep-usage" doc:"How long notes of use are kept, and never less than keep-used. gc then refuses a longer --keep-used. The default is for ever."`
	TrimInterval    units.Duration   `yaml:"trim-interval" default:"1d" doc:"How often trim applies those two and max-zstd-size. 0s is never."`
	VerifyInterval  units.Duration   `yaml:"verify-interval" doc:"How often a tenth of the store is rehashed and repaired. The default is never."`

	fileIsEmpty bool // it comes last, since a setting's place is that of its field
}

// Rule allows or denies the names that match all its patterns.
type Rule struct {
	Name   string   `yaml:"name" doc:"What a refusal calls the rule."`
	Action string   `yaml:"action" doc:"allow or deny."`
	Source []string `yaml:"source" doc:"OWNER/REPO patterns. None means any."`
	Tag    []string `yaml:"tag" doc:"Tag patterns. None means any."`
	Asset  []string `yaml:"asset" doc:"Asset patterns. None means any."`
}

// Issuer accepts the ID tokens of one OIDC provider whose claims match.
type Issuer struct {
	Issuer    setting.URL       `yaml:"issuer" doc:"The issuer's URL, exactly as in its tokens."`
	Audience  string            `yaml:"audience" doc:"The audience that tokens must name. planton asks for planton-mirror."`
	Claims    map[string]string `yaml:"claims" doc:"Claims and the patterns that they must match. * matches any text."`
	Scope     string            `yaml:"scope" doc:"read (the default), publish or admin."`
	Sources   []string          `yaml:"sources" doc:"OWNER/REPO patterns that the caller is limited to."`
	KeysFile  string            `yaml:"keys-file" doc:"The issuer's JSON Web Key Set, for a mirror that is offline or cannot reach it. It is reloaded when it changes."`
	TokenFile string            `yaml:"token-file" doc:"A token for an issuer that wants one for its keys, as Kubernetes does. No other host gets it."`
	CAFile    string            `yaml:"ca-file" doc:"PEM certificates to trust for this issuer, in place of the mirror's ca-file."`
}
