package group

import (
	"context"
	"io"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const userDataName = "cloud-init"

// readUserData serves a member that another tool made. Only the digest is kept.
func (t *tracker) readUserData(ctx context.Context, server *instance.Server) error {
	content, err := t.userDataOf(ctx, server)
	if err == nil {
		t.locked(func() { t.userData[server.ID] = Digest(content) })
	}
	return err
}

// recoverUserData serves a rollback. The state does not hold write-only user data, but the old servers do.
func (r *Driver) recoverUserData(ctx context.Context, g *Group) (err error) {
	want := &r.spec.UserData
	if r.spec.Cause != scaling.Rollback || want.Version == nil {
		return nil
	}
	holder := pick.First(g.Members, func(m *Member) bool { return m.Machine.UserData == want.mark() && !m.halfBuilt() })
	if holder == nil {
		return lifecycle.ErrNoWayBack
	}
	want.Content, err = r.userDataOf(ctx, holder.Server)
	return err
}

// userDataOf checks a 404 against the server's list of keys, because a wrong "none" would replace the server.
func (t *tracker) userDataOf(ctx context.Context, server *instance.Server) (string, error) {
	name := "the user data of " + describe(server)
	content, err := cloudapi.Object[string]{
		Name: name,
		Read: func(ctx context.Context) (*string, error) {
			body, err := scaleway.Call(cloudapi.PlainText(ctx), "read "+name, t.kops.Instance.GetServerUserData,
				&instance.GetServerUserDataRequest{Zone: server.Zone, ServerID: server.ID, Key: userDataName})
			if err != nil {
				return nil, err
			}
			content, err := io.ReadAll(body)
			return new(string(content)), err
		},
		Listed: func(ctx context.Context) (bool, error) {
			keys, err := scaleway.Call(ctx, "list "+name, t.kops.Instance.ListServerUserData,
				&instance.ListServerUserDataRequest{Zone: server.Zone, ServerID: server.ID})
			return slices.Contains(pick.Value(keys).UserData, userDataName), t.ignoreIfServerGone(ctx, server.ID, err)
		},
	}.Find(ctx, t.kops.Waiter)
	return pick.Value(content), err
}
