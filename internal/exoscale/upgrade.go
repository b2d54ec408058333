package exoscale

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// SKS upgrades only the control plane, and its API does not tell a node's version. So with rollout.upgrade, a node pool has the label
//
//	kubepool-version = <minor>-<unix time>
//
// which says that the members created after that time, on the cloud's clock, have that minor version. It is a stored format.
const versionKey = ownership.Prefix + "version"

type versionRecord struct {
	minor string
	after int64
}

func versionFrom(labels map[string]string) versionRecord {
	minor, after, _ := strings.Cut(labels[versionKey], "-")
	seconds, err := strconv.ParseInt(after, 10, 64)
	if err != nil {
		return versionRecord{}
	}
	return versionRecord{minor, seconds}
}

func (v versionRecord) labels() map[string]string {
	if v.minor == "" {
		return nil
	}
	return map[string]string{versionKey: fmt.Sprintf("%s-%d", v.minor, v.after)}
}

// isOlder reports a member that has, or may have, an earlier minor version than the cluster.
func (v versionRecord) isOlder(member Instance, clusterVersion string) bool {
	return v.minor != "" && (kubemeta.OlderMinor(v.minor, clusterVersion) || member.CreatedAt.Unix() <= v.after)
}

// findVersions decides which members are older than the cluster, unless the pool's label has done so for this minor version.
func (d *Driver) findVersions(ctx context.Context, pool *Pool) error {
	if d.Operation == lifecycle.Delete {
		return nil
	}
	d.versions = versionRecord{}
	if !d.spec.Policy.Upgrade {
		return nil
	}
	version, err := d.client.currentClusterVersion(ctx, located{d.ref.Zone, d.ref.ClusterID})
	if err != nil {
		return err
	}
	d.clusterVersion = version
	pool.ClusterVersion = version
	recorded := versionFrom(pool.document.Labels)
	behind := kubemeta.OlderMinor(recorded.minor, version)
	d.kubernetes.LeastVersion = version
	if recorded.minor != "" && !behind {
		d.versions = recorded
		if !pool.Marks.Progress.Unfinished() {
			return nil // otherwise the last apply may have stopped for a new member that had the old version
		}
	}
	var kubelets map[string]string
	if len(pool.Members) > 0 {
		kubelets, err = d.kubernetes.Versions(ctx)
	}
	d.versions.minor = kubemeta.Minor(version)
	for _, member := range pool.Members {
		// A member with no Node is judged by the last version that was recorded, or else by the one that SKS reports for the pool.
		if kubemeta.OlderMinor(cmp.Or(kubelets[member.ID], recorded.minor, pool.Version), version) {
			d.versions.after = max(d.versions.after, member.CreatedAt.Unix())
		}
	}
	if err == nil && d.versions.after > 0 && len(kubelets) == 0 && pool.document.TemplateSelection == "pinned" {
		return problem.Errorf("rollout.upgrade", "The version of new nodes cannot be checked",
			"The template of %s is pinned, so new nodes may get the old version again, and only Kubernetes can tell. "+
				"Unpin the template, or give access to Kubernetes and remove rollout.cloud_only.", d.what)
	}
	return err
}
