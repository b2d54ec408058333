package kapsule

import (
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// ClusterSettings are the fields that an update can change. The simulator only stores them.
type ClusterSettings struct {
	Name             string   `json:"name"`
	Description      string   `json:"description"`
	Tags             []string `json:"tags"`
	FeatureGates     []string `json:"feature_gates"`
	AdmissionPlugins []string `json:"admission_plugins"`
	CertSANs         []string `json:"apiserver_cert_sans"`
	Autoscaler       struct {
		ScaleDownDisabled    bool    `json:"scale_down_disabled"`
		DelayAfterAdd        string  `json:"scale_down_delay_after_add"`
		Estimator            string  `json:"estimator"`
		Expander             string  `json:"expander"`
		IgnoreDaemonSets     bool    `json:"ignore_daemonsets_utilization"`
		BalanceSimilarGroups bool    `json:"balance_similar_node_groups"`
		PriorityCutoff       int     `json:"expendable_pods_priority_cutoff"`
		UnneededTime         string  `json:"scale_down_unneeded_time"`
		UtilizationThreshold float64 `json:"scale_down_utilization_threshold"`
		GracefulTermination  int     `json:"max_graceful_termination_sec"`
		SkipLocalStorage     bool    `json:"skip_nodes_with_local_storage"`
		LogLevel             int     `json:"log_level"`
	} `json:"autoscaler_config"`
	AutoUpgrade struct {
		Enabled bool `json:"enabled"`
		Window  struct {
			StartHour int    `json:"start_hour"`
			Day       string `json:"day"`
		} `json:"maintenance_window"`
	} `json:"auto_upgrade"`
	OpenID struct {
		IssuerURL      string   `json:"issuer_url"`
		ClientID       string   `json:"client_id"`
		UsernameClaim  string   `json:"username_claim"`
		UsernamePrefix string   `json:"username_prefix"`
		GroupsClaim    []string `json:"groups_claim"`
		GroupsPrefix   string   `json:"groups_prefix"`
		RequiredClaim  []string `json:"required_claim"`
	} `json:"open_id_connect_config"`
}

func defaultSettings() (s ClusterSettings) {
	for _, l := range s.lists() {
		*l = []string{}
	}
	a := &s.Autoscaler
	a.DelayAfterAdd, a.UnneededTime, a.UtilizationThreshold = "10m", "10m", 0.5
	a.Estimator, a.Expander, a.LogLevel = "binpacking", "random", 2
	s.AutoUpgrade.Window.Day = "any"
	return s
}

func (s *ClusterSettings) lists() []*[]string {
	return []*[]string{&s.Tags, &s.FeatureGates, &s.AdmissionPlugins, &s.CertSANs, &s.OpenID.GroupsClaim, &s.OpenID.RequiredClaim}
}

func (s *ClusterSettings) clone() ClusterSettings {
	next := *s
	for _, l := range next.lists() {
		*l = list(*l)
	}
	return next
}

// patched returns the settings with the request laid over them. Null, absent and an enum's placeholder change nothing.
func (s *ClusterSettings) patched(r *core.Request) (ClusterSettings, error) {
	next := s.clone()
	if err := r.Decode(&next); err != nil {
		return next, err
	}
	for i, l := range next.lists() {
		if *l == nil {
			*l = *s.lists()[i]
		}
	}
	if strings.HasPrefix(next.Autoscaler.Estimator, "unknown") {
		next.Autoscaler.Estimator = s.Autoscaler.Estimator
	}
	if strings.HasPrefix(next.Autoscaler.Expander, "unknown") {
		next.Autoscaler.Expander = s.Autoscaler.Expander
	}
	// Requests say "enable" where answers say "enabled".
	var req struct {
		AutoUpgrade struct {
			Enable *bool `json:"enable"`
		} `json:"auto_upgrade"`
	}
	err := r.Decode(&req)
	wire.Set(&next.AutoUpgrade.Enabled, req.AutoUpgrade.Enable)
	return next, err
}
