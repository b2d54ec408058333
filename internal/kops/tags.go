package kops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Role is what a server is for. Empty means that it bears no role tag.
type Role string

// The roles, as the current tag scheme spells them.
const (
	RoleNode         Role = "Node"
	RoleControlPlane Role = "ControlPlane"
	RoleAPIServer    Role = "APIServer"
	RoleBastion      Role = "Bastion"
)

// masterRole is how kops's manifests spell RoleControlPlane.
const masterRole = "Master"

// Roles lists the roles that can be written.
func Roles() []string {
	return []string{string(RoleNode), string(RoleControlPlane), string(RoleAPIServer), string(RoleBastion), masterRole}
}

// ParseRole gives the role that one of Roles stands for.
func ParseRole(text string) Role {
	if text == masterRole {
		return RoleControlPlane
	}
	return Role(text)
}

// SameRole reports whether two spellings name one role.
func SameRole(a, b string) bool { return ParseRole(a) == ParseRole(b) }

// OrNode gives a server's role. kops writes no role tag on workers.
func (r Role) OrNode() Role { return cmp.Or(r, RoleNode) }

// Labels gives the Node labels that kops-controller derives from the role. It is never nil.
func (r Role) Labels() map[string]string {
	name, ok := map[Role]string{RoleNode: "node", RoleControlPlane: "control-plane", RoleAPIServer: "api-server"}[r.OrNode()]
	if !ok {
		return map[string]string{}
	}
	return map[string]string{"node-role.kubernetes.io/" + name: ""}
}

// tagKey is one fact's key since kops 1.27, and in 1.26.
type tagKey struct{ current, legacy string }

var (
	clusterKey = tagKey{"noprefix=kops.k8s.io/cluster=", "kops.k8s.io/cluster="}
	groupKey   = tagKey{"noprefix=kops.k8s.io/instance-group=", "instance-group="}
	roleKey    = tagKey{"noprefix=kops.k8s.io/role=", "k8s.io/role="}
	etcdKey    = tagKey{"noprefix=kops.k8s.io/etcd=", "k8s.io/etcd="}
	tagKeys    = []tagKey{clusterKey, groupKey, roleKey, etcdKey}
)

// NeedsUpdateTag is how kops marks a server for its own rolling update.
const NeedsUpdateTag = "noprefix=kops.k8s.io/needs-update"

// read prefers the current scheme, wherever in the list it stands.
func (k tagKey) read(tags []string) string {
	return cmp.Or(tagValue(tags, k.current), tagValue(tags, k.legacy))
}

// tagValue gives the first value that is not empty. The prefix ends in "=", so a longer key never matches.
func tagValue(tags []string, prefix string) string {
	for _, tag := range tags {
		if value, ok := strings.CutPrefix(tag, prefix); ok && value != "" {
			return value
		}
	}
	return ""
}

// Identity is what kops's tags say about an object. What they do not say is empty.
type Identity struct {
	Cluster string
	Group   string
	Role    Role
	// Etcd names the etcd cluster of a volume, such as "main".
	Etcd string
}

// ParseTags reads both tag schemes. A role that kops does not know is given as it is written.
func ParseTags(tags []string) Identity {
	role := Role(roleKey.read(tags))
	switch role {
	case "control-plane":
		role = RoleControlPlane
	case "worker":
		role = RoleNode
	}
	return Identity{Cluster: clusterKey.read(tags), Group: groupKey.read(tags), Role: role, Etcd: etcdKey.read(tags)}
}

// In reports whether the object belongs to the cluster. Nothing belongs to an empty name.
func (id Identity) In(cluster string) bool { return cluster != "" && id.Cluster == cluster }

// Tags writes the current scheme.
func (id Identity) Tags() []string {
	var tags []string
	for i, value := range []string{id.Cluster, id.Group, string(id.Role), id.Etcd} {
		if value != "" {
			tags = append(tags, tagKeys[i].current+value)
		}
	}
	return tags
}

// Retag gives an object's whole tag list; live is nil for a new object. Legacy
// tags and the needs-update tag stay, since the kops that wrote them still reads them. So do the marks of a later release.
func (id Identity) Retag(live, user []string, marks ownership.Marks) []string {
	kept := pick.Where(live, func(tag string) bool { return tag == NeedsUpdateTag || isLegacyTag(tag) })
	for i, tag := range kept {
		if id.Group != "" && strings.HasPrefix(tag, groupKey.legacy) {
			kept[i] = groupKey.legacy + id.Group // a volume can move to another group
		}
	}
	return slices.Concat(id.Tags(), kept, UserTags(user), marks.Tags(), ownership.UnknownTags(live))
}

// IsLegacy reports an object that only the kops 1.26 scheme ties to its cluster.
func IsLegacy(tags []string) bool {
	return tagValue(tags, clusterKey.current) == "" && tagValue(tags, clusterKey.legacy) != ""
}

func isLegacyTag(tag string) bool {
	return slices.ContainsFunc(tagKeys, func(key tagKey) bool { return strings.HasPrefix(tag, key.legacy) })
}

// IsKopsTag reports a tag that kops gives a meaning to, under either scheme.
func IsKopsTag(tag string) bool {
	return tag == NeedsUpdateTag || isLegacyTag(tag) || slices.ContainsFunc(tagKeys, func(key tagKey) bool { return strings.HasPrefix(tag, key.current) })
}

// NotKopsTag refuses a user's tag that would pass for one of kops's.
func NotKopsTag(tag string) error {
	if IsKopsTag(tag) {
		return fmt.Errorf("%q is one of kops's own tags, which the provider writes from the other arguments; remove it", tag)
	}
	return nil
}

// UserTags gives the tags that are neither kops's nor ours, sorted and without repeats.
func UserTags(tags []string) []string { return slices.DeleteFunc(ownership.UserTags(tags), IsKopsTag) }

// SameSet compares two lists, whatever their order and repeats.
func SameSet(a, b []string) bool { return slices.Equal(sortedSet(a), sortedSet(b)) }

// KapsuleNode is what Kapsule's tags say about one of its servers.
type KapsuleNode struct {
	ClusterID, PoolID, PoolName, NodeID string
}

// ParseKapsuleTags reports whether a server is a Kapsule node. Such a server also
// bears its pool's tags, which may be kops's, and is never part of a kops cluster.
// Anyone can write "pool=", so it takes the two IDs, and the node's ID or the pool's name as well.
func ParseKapsuleTags(tags []string) (KapsuleNode, bool) {
	node := KapsuleNode{
		ClusterID: tagValue(tags, "kapsule="), PoolID: tagValue(tags, "pool="), PoolName: tagValue(tags, "pool-name="), NodeID: tagValue(tags, "node="),
	}
	if !scaleway.IsUUID(node.ClusterID) || !scaleway.IsUUID(node.PoolID) || !scaleway.IsUUID(node.NodeID) && node.PoolName == "" {
		return KapsuleNode{}, false
	}
	return node, true
}

// IsKapsuleNode is ParseKapsuleTags without the details.
func IsKapsuleNode(tags []string) bool {
	_, is := ParseKapsuleTags(tags)
	return is
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// These marks say which server a root volume or an address goes with. They are a stored format.
const (
	ServerKey   = ownership.Prefix + "server="
	ServerIDKey = ownership.Prefix + "server-id="
)

// IsPartOf reports whether a volume or an address is marked as the server's. Release 0.1 marked only the server's name.
func IsPartOf(tags []string, server *instance.Server) bool {
	if id := tagValue(tags, ServerIDKey); id != "" {
		return id == server.ID
	}
	return server.Name != "" && tagValue(tags, ServerKey) == server.Name
}
