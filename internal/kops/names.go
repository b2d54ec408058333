package kops

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// maxNameLength is that of a label value. A group's name goes into a Node label and into host names.
	maxNameLength = 63
	// MaxGroupNameLength leaves room in a host name for a dash and a suffix of 8.
	MaxGroupNameLength = maxNameLength - 9
	// maxClusterNameLength is that of a DNS name, which is all that kops asks of a cluster's name.
	maxClusterNameLength = 253
)

var dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func checkName(what, example, name string, maxLength int) error {
	switch {
	case len(name) > maxLength:
		return fmt.Errorf("%q has %d characters, which is too many for %s; shorten it to %d", name, len(name), what, maxLength)
	case !dnsName.MatchString(name):
		return fmt.Errorf(`%q cannot be %s, which goes into tags, labels and host names; use lower-case letters, digits, "-" and ".", `+
			`starting and ending with a letter or digit, like %q`, name, what, example)
	}
	return nil
}

// CheckClusterName explains a name that cannot be a cluster's.
func CheckClusterName(name string) error {
	return checkName("a kops cluster's name", "prod.k8s.local", name, maxClusterNameLength)
}

// CheckGroupName explains a name that cannot be an instance group's.
func CheckGroupName(name string) error {
	limit := maxNameLength // a group that kops has made may have that many
	if len(name) > limit {
		limit = MaxGroupNameLength
	}
	return checkName("an instance group's name", "nodes-fr-par-1", name, limit)
}

// CheckEtcdName explains a name that cannot be an etcd cluster's or a member's.
func CheckEtcdName(name string) error {
	if strings.Contains(name, ".") {
		return fmt.Errorf(`%q holds a ".", which separates the parts of an etcd volume's name; use "-" instead`, name)
	}
	return checkName("the name of an etcd cluster or member", "main", name, maxNameLength)
}

// BalancerName is the name of a cluster's API load balancer.
func BalancerName(cluster string) string { return "api." + cluster }

// EtcdVolumeName is the name of one member's volume.
func EtcdVolumeName(cluster, etcd, member string) string {
	return member + ".etcd-" + etcd + "." + cluster
}

// SSHKeyName is the name of a cluster's key.
func SSHKeyName(cluster, fingerprint string) string {
	return "kubernetes." + cluster + "-" + fingerprint
}

var sshKeyName = regexp.MustCompile(`^kubernetes\.(.+)-(?:[0-9a-f]{2}:){15}[0-9a-f]{2}$`)

// ClusterOfSSHKey gives the cluster that a key's name stands for, or "". A whole
// fingerprint must follow the cluster, or "prod" would take the keys of "prod-eu".
func ClusterOfSSHKey(name string) string {
	if match := sshKeyName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}
