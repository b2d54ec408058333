package whole_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// ownCloud shows the cloud without the clones that a person has made, which are not ours.
type ownCloud struct {
	poolkind.Cloud
	// clones holds the IDs of servers for kops, and of pools for the other kinds.
	clones []string
}

// objectOf returns the ID of a member's pool, or its own if it has none.
func objectOf(m poolkind.Member) string { return cmp.Or(m.GroupID, m.ID) }

func (c *ownCloud) Members() poolkind.Members {
	return c.Cloud.Members().Where(func(m poolkind.Member) bool { return !slices.Contains(c.clones, objectOf(m)) })
}

func (c *ownCloud) Groups() []poolkind.Group {
	return slices.DeleteFunc(c.Cloud.Groups(), func(g poolkind.Group) bool { return slices.Contains(c.clones, g.ID) })
}

// checkClones requires that each clone still has just the one ready member that it was made with.
func (c *ownCloud) checkClones() error {
	for _, id := range c.clones {
		members := c.Cloud.Members().Where(func(m poolkind.Member) bool { return objectOf(m) == id })
		if len(members) != 1 || members[0].State != poolkind.Ready {
			return fmt.Errorf("the clone %s is not ours, and now has the members %+v", id, members)
		}
	}
	return nil
}
