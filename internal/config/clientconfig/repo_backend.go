package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
)

// repoParameters are those that lead to no other host and pick no credential, by the schemes that a repository may use.
var repoParameters = map[string][]string{
	"file":   {"no_tmp_dir"},
	"s3":     {"region", "awssdk", "s3ForcePathStyle", "use_path_style"},
	"gs":     nil,
	"azblob": {"storage_account"},
}

const adviseOwnBackend = "set the whole URL with --backend-url or PLANTON_BACKEND_URL"

// checkRepoBackend accepts a folder, or a bucket in a store that the machine would talk to anyway.
// It never repeats the URL, which may hold a password.
func (s *Config) checkRepoBackend(text string) error {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	allowed, isKnown := repoParameters[scheme]
	if !hasScheme || !isKnown {
		return errors.New("a repository may name only file://, s3://, gs:// or azblob://, " +
			"since any other server would be sent your credentials: " + adviseOwnBackend)
	}
	place, rawQuery, _ := strings.Cut(rest, "?")
	if err := checkPlace(scheme, place); err != nil {
		return err
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return errors.New("its parameters are not written as ?NAME=VALUE&NAME=VALUE")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := query.Get(name)
		switch {
		case len(query[name]) > 1:
			return fmt.Errorf("the parameter %q is given twice: remove one", name)
		case name == "endpoint" && scheme == "s3":
			if !s.isOwnEndpoint(value) {
				return errors.New("a repository cannot name an endpoint that this machine does not, since it would " +
					"get signed requests and the state: set PLANTON_BACKEND_ENDPOINT or AWS_ENDPOINT_URL to the " +
					"store's URL, and write the same here or leave it out")
			}
		case !slices.Contains(allowed, name):
			return fmt.Errorf("a repository cannot set the parameter %q: remove it, or %s", name, adviseOwnBackend)
		case !plainName.MatchString(value):
			return fmt.Errorf("the parameter %q may have only letters, digits and dashes", name)
		}
	}
	return nil
}

func checkPlace(scheme, place string) error {
	if scheme != "file" {
		bucket, _, _ := strings.Cut(place, "/")
		if !bucketName.MatchString(bucket) {
			return fmt.Errorf("write %s://BUCKET or %[1]s://BUCKET/PREFIX, with no user and no port", scheme)
		}
		return nil
	}
	// Windows signs in to the host of a path that starts with two slashes.
	path, err := url.PathUnescape(place)
	if err != nil || strings.HasPrefix(strings.ReplaceAll(path, `\`, "/"), "//") {
		return errors.New("a repository may name only a local folder, such as file://./state: " + adviseOwnBackend)
	}
	return nil
}

// ownEndpoints are what the machine names, of which the first that is not empty counts.
func (s *Config) ownEndpoints() []string {
	return []string{s.BackendEndpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")}
}

func (s *Config) isOwnEndpoint(endpoint string) bool {
	return slices.ContainsFunc(s.ownEndpoints(), func(other string) bool {
		return other != "" && strings.TrimSuffix(other, "/") == strings.TrimSuffix(endpoint, "/")
	})
}

// PulumiBackendURL is BackendURL. A repository's s3:// URL gets the machine's endpoint and region,
// as it does for OpenTofu, so that both engines reach the same store.
func (s *Config) PulumiBackendURL() string {
	u, err := url.Parse(s.BackendURL)
	if err != nil || u.Scheme != "s3" || !s.IsFromRepo("backend-url") {
		return s.BackendURL
	}
	query := u.Query()
	if s.BackendRegion != "" && (!query.Has("region") || s.IsFlag("backend-region")) {
		query.Set("region", s.BackendRegion)
	}
	endpoint := cmp.Or(s.ownEndpoints()...)
	if endpoint != "" && (!query.Has("endpoint") || s.IsFlag("backend-endpoint")) {
		query.Set("endpoint", endpoint)
	}
	if query.Has("endpoint") && !query.Has("use_path_style") && !query.Has("s3ForcePathStyle") {
		query.Set("s3ForcePathStyle", "true")
	}
	u.RawQuery = query.Encode()
	return u.String()
}
