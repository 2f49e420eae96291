package tofu

import (
	"encoding/json"
	"strings"
)

// stateVersion is the format that Terraform has written since 0.12, and OpenTofu always.
const stateVersion = 4

// savedState is what planton reads of a state.
type savedState struct {
	Version   int
	Lineage   string
	Resources []savedResource
}

type savedResource struct {
	Mode, Module, Type, Name string
	// Provider is the address of a provider's block: [module.NAME.]provider["SOURCE"][.ALIAS]
	Provider  string
	Instances []struct{ Attributes placing }
}

// placing are the attributes that say where an instance is. A provider may give them any type.
type placing struct{ Region, ARN json.RawMessage }

// instance is one deployed thing.
type instance struct {
	resource   savedResource
	attributes placing
}

// deployed leaves out data sources.
func (s savedState) deployed() (all []instance) {
	for _, resource := range s.Resources {
		if resource.Mode != "managed" {
			continue
		}
		for _, each := range resource.Instances {
			all = append(all, instance{resource: resource, attributes: each.Attributes})
		}
	}
	return all
}

// source returns the address of the resource's provider.
func (r savedResource) source() string {
	match := providerInState.FindStringSubmatch(r.Provider)
	if match == nil {
		return ""
	}
	return match[1]
}

// hasPlainProvider reports whether the provider's block is the root's, and has no alias.
func (r savedResource) hasPlainProvider() bool {
	return strings.HasPrefix(r.Provider, "provider[") && strings.HasSuffix(r.Provider, `"]`) &&
		strings.Count(r.Provider, "[") == 1
}

// region returns that of an instance in AWS. It is empty for one that has none, such as a role.
func (i instance) region() string {
	var region, arn string
	_ = json.Unmarshal(i.attributes.Region, &region) // most have none before version 6 of the provider
	_ = json.Unmarshal(i.attributes.ARN, &arn)
	if parts := strings.Split(arn, ":"); region == "" && len(parts) > 4 {
		return parts[3]
	}
	return region
}
