package poolsizing

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
)

// patience is how long one request to Kubernetes may go unanswered.
const patience = 30 * time.Second

// connect reaches the cluster in the ways that a pool of it would. Both arguments may be empty.
func connect(ctx context.Context, c *clients.Clients, clusterID, zone string) (client *kubeapi.Client, err error) {
	switch providers := c.Kubernetes.Connect(c.Options); {
	case clusterID != "":
		client, err = connectByID(ctx, c, clusterID, zone)
	case providers != nil:
		client, err = providers(ctx)
	case c.Kubernetes.Unknown:
		err = clients.ErrUnknown
	default:
		err = problem.Errorf("cluster_id", "No way to Kubernetes", "Set cluster_id to a Kapsule or SKS cluster, or set the provider's `kubernetes`.")
	}
	if err != nil {
		return nil, err
	}
	return client.WithPatience(patience), nil
}

// connectByID tries each cloud that has credentials, since a bare UUID can be of either.
func connectByID(ctx context.Context, c *clients.Clients, clusterID, zone string) (*kubeapi.Client, error) {
	mayBeSKS := !strings.Contains(clusterID, "/")
	var failure error
	if zone == "" || !mayBeSKS {
		account, err := c.Scaleway()
		if err == nil {
			var client *kubeapi.Client
			client, err = connectToKapsule(ctx, c, account, clusterID)
			mayBeSKS = mayBeSKS && cloudapi.IsNotFound(err)
			if err == nil {
				return client, nil
			}
		}
		failure = err
	}
	if !mayBeSKS {
		return nil, failure
	}
	account, err := c.Exoscale()
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	client, err := account.ConnectToCluster(ctx, cmp.Or(zone, account.Zone), clusterID, c.Kubernetes.Connect(c.Options))
	if err != nil && cloudapi.IsNotFound(failure) {
		err = errors.Join(failure, err)
	}
	return client, err
}

func connectToKapsule(ctx context.Context, c *clients.Clients, account *clients.Scaleway, clusterID string) (*kubeapi.Client, error) {
	cluster, err := account.DataSourceCluster(clusterID, "")
	if err != nil {
		return nil, err
	}
	return account.Kapsule.Connect(ctx, cluster, kapsule.Access{Providers: c.Kubernetes.Connect(c.Options), Options: kube.Options(c.Options)})
}
