package scaleway

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Arguments is the provider's `scaleway` argument. Empty means unset.
type Arguments struct {
	AccessKey, SecretKey, ProjectID, Region, Zone, Profile, APIURL, CloudConfig string
}

// Settings is what all sources together amount to.
type Settings struct {
	SecretKey string
	APIURL    string
	Defaults
}

// Defaults fill in what a resource leaves unset. Region and Zone are never empty.
type Defaults struct {
	ProjectID string
	Region    scw.Region
	Zone      scw.Zone
	// ClusterID serves data sources only.
	ClusterID string
}

// ZoneIn gives the default zone for an object of the region.
func (d Defaults) ZoneIn(region scw.Region) scw.Zone {
	if RegionOf(d.Zone) == region {
		return d.Zone
	}
	return scw.Zone(region + "-1")
}

// layer is one source of settings.
type layer struct {
	origin                                                           string
	accessKey, secretKey, projectID, region, zone, apiURL, clusterID string
}

// Resolve merges the sources, the strongest first: arguments, SCW_* variables,
// the profile, and cluster-autoscaler's variables and file. Errors are problems
// that name the source and never quote a key.
func Resolve(args Arguments, getenv func(string) string) (Settings, error) {
	profile, err := profileLayer(strings.TrimSpace(args.Profile), getenv)
	if err != nil {
		return Settings{}, err
	}
	cloudConfig, err := cloudConfigLayer(args.CloudConfig)
	if err != nil {
		return Settings{}, err
	}
	layers := []layer{
		{
			origin: "the provider's arguments", accessKey: args.AccessKey, secretKey: args.SecretKey,
			projectID: args.ProjectID, region: args.Region, zone: args.Zone, apiURL: args.APIURL,
		},
		{
			origin: "the SCW_* environment variables", accessKey: getenv("SCW_ACCESS_KEY"), secretKey: getenv("SCW_SECRET_KEY"),
			projectID: getenv("SCW_DEFAULT_PROJECT_ID"), region: getenv("SCW_DEFAULT_REGION"), zone: getenv("SCW_DEFAULT_ZONE"), apiURL: getenv("SCW_API_URL"),
		},
		profile,
		{origin: "the environment variables SCW_REGION and CLUSTER_ID", region: getenv("SCW_REGION"), clusterID: getenv("CLUSTER_ID")},
		cloudConfig,
	}

	var problems []error
	// pick gives the strongest value of a setting, and the rank of its source.
	pick := func(name string, check func(string) error, field func(layer) string) (string, int) {
		for rank, source := range layers {
			if value := strings.TrimSpace(field(source)); value != "" {
				if err := check(value); err != nil {
					problems = append(problems, problem.Errorf("scaleway."+name, "Invalid Scaleway setting", "The %s in %s: %v.", name, source.origin, err))
				}
				return value, rank
			}
		}
		return "", len(layers)
	}
	pick("access_key", CheckAccessKey, func(l layer) string { return l.accessKey })
	secretKey, _ := pick("secret_key", CheckSecretKey, func(l layer) string { return l.secretKey })
	projectID, _ := pick("project_id", CheckProjectID, func(l layer) string { return l.projectID })
	apiURL, _ := pick("api_url", cloudapi.CheckURL, func(l layer) string { return l.apiURL })
	region, regionRank := pick("region", CheckRegion, func(l layer) string { return l.region })
	zone, zoneRank := pick("zone", CheckZone, func(l layer) string { return l.zone })
	// CLUSTER_ID is a common name, so a foreign value matters only to a data source that uses it.
	clusterID, _ := pick("cluster_id", func(string) error { return nil }, func(l layer) string { return l.clusterID })
	if secretKey == "" {
		problems = append(problems, problem.Errorf("scaleway.secret_key", "Missing Scaleway credentials",
			"Set `scaleway = { secret_key = ... }` on the provider, or the SCW_SECRET_KEY environment variable, or run `scw init` to write a profile."))
	}
	if len(problems) > 0 {
		return Settings{}, errors.Join(problems...)
	}

	defaults := Defaults{ProjectID: strings.ToLower(projectID), Region: scw.Region(cmp.Or(region, "fr-par")), Zone: scw.Zone(zone), ClusterID: clusterID}
	switch {
	case zoneRank < regionRank:
		defaults.Region = RegionOf(defaults.Zone)
	case zone == "" || zoneRank > regionRank:
		defaults.Zone = defaults.ZoneIn(defaults.Region)
	}
	return Settings{SecretKey: secretKey, APIURL: strings.TrimRight(cmp.Or(apiURL, "https://api.scaleway.com"), "/"), Defaults: defaults}, nil
}

// accessKeyPattern allows for the form that names a project after an "@".
var accessKeyPattern = regexp.MustCompile(`^SCW[A-Z0-9]{17}(@[0-9a-fA-F-]{36})?$`)

// CheckAccessKey explains a malformed access key without quoting it.
func CheckAccessKey(key string) error {
	if !accessKeyPattern.MatchString(strings.TrimSpace(key)) {
		return errors.New("an access key is SCW followed by 17 capitals or digits; correct it, or leave it out, since the secret key alone is enough")
	}
	return nil
}

// CheckSecretKey explains a malformed secret key without quoting it.
func CheckSecretKey(key string) error {
	if !IsUUID(strings.TrimSpace(key)) {
		return errors.New("a secret key is a UUID; copy it whole, and check that it is not the access key")
	}
	return nil
}

// CheckProjectID explains a malformed project ID. A key pasted by mistake is not quoted.
func CheckProjectID(id string) error {
	if !IsUUID(id) {
		return errors.New("a project ID is a UUID; copy it from the project's settings")
	}
	return nil
}
