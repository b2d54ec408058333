// Package exoscale is what we do to Exoscale's instance pools and SKS node pools.
// The two kinds differ in their paths and a few fields, and share everything else.
package exoscale

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	v3 "github.com/exoscale/egoscale/v3"
	"github.com/exoscale/egoscale/v3/credentials"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	signatureLife = 10 * time.Minute
	// kubeconfigMargin lets a kubeconfig outlive its operation, for putting things in order.
	kubeconfigMargin = 10 * time.Minute
)

// Client reaches one Exoscale organization, and holds the reads that a run shares, by zone.
type Client struct {
	made cloudapi.Made
	// Zone is the default.
	Zone string

	settings Settings
	options  cloudapi.Options
	http     *http.Client
	sdk      *v3.Client

	instancePools *cloudapi.Shared[string, []poolDocument]
	clusters      *cloudapi.Shared[string, []clusterDocument]
	instances     *cloudapi.Shared[string, []Instance]
	types         *cloudapi.Shared[string, []Type]
	quotas        *cloudapi.Shared[string, []Quota]
	templates     *cloudapi.Shared[located, *v3.Template]
	unlistedTypes *cloudapi.Shared[located, Type]
	prices        *cloudapi.Shared[struct{}, priceList]
	// clusterFacts is by cluster. None of our writes changes them.
	clusterFacts *cloudapi.Shared[located, clusterFacts]
}

// located is an object's ID and zone.
type located struct{ zone, id string }

// New makes no request. The SDK's own retries, poller and logging stay unused:
// they repeat creates, pass failed operations and print credentials.
func New(settings Settings, options cloudapi.Options) (*Client, error) {
	c := &Client{Zone: settings.Zone, settings: settings, options: options, http: cloudapi.NewHTTPClient(options, settings.Secret, settings.Key)}
	var err error
	if c.sdk, err = v3.NewClient(credentials.NewStaticCredentials(settings.Key, settings.Secret), v3.ClientOptWithHTTPClient(c.http)); err != nil {
		return nil, err
	}
	c.instancePools = cloudapi.NewShared(c.listInstancePools)
	c.clusters = cloudapi.NewShared(c.listClusters)
	c.instances = cloudapi.NewShared(c.listInstances)
	c.types = cloudapi.NewShared(c.listTypes)
	c.quotas = cloudapi.NewShared(c.listQuotas)
	c.templates = cloudapi.NewShared(c.getTemplate)
	c.unlistedTypes = cloudapi.NewShared(c.getType)
	c.prices = cloudapi.NewShared(c.readPrices)
	c.clusterFacts = cloudapi.NewShared(c.getClusterFacts)
	return c, nil
}

// in never asks the API where a zone is, since its answer could lead away from a configured endpoint.
func (c *Client) in(zone string) *v3.Client {
	return c.sdk.WithEndpoint(v3.Endpoint(c.settings.URL(zone)))
}

// send is for the calls on pools. The SDK's update types clear what they leave
// unset and cannot send an empty map, so pools have a document of our own.
func (c *Client) send(ctx context.Context, zone, method, path string, body, answer any) error {
	var raw []byte
	if body != nil {
		var err error
		if raw, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.settings.URL(zone)+path, bytes.NewReader(raw))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := v3.SignHTTPRequest(request, c.settings.Key, c.settings.Secret, time.Now().Add(signatureLife)); err != nil {
		return err
	}
	if method != http.MethodGet {
		defer c.wrote(zone)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return cloudapi.BadAnswer("%v", err)
	}
	return nil
}

func (c *Client) wrote(zone string) {
	c.instancePools.Invalidate(zone)
	c.clusters.Invalidate(zone)
	c.instances.Invalidate(zone)
}

// begin sends a change once, and gives its operation.
func (c *Client) begin(ctx context.Context, zone, method, path string, body any) (*v3.Operation, error) {
	var op v3.Operation
	if err := c.send(cloudapi.Once(ctx), zone, method, path, body, &op); err != nil {
		return nil, err
	}
	if CheckID(string(op.ID)) != nil {
		return nil, cloudapi.BadAnswer("it holds no operation")
	}
	return &op, nil
}

// operationError is an operation that ended in anything but success.
type operationError struct{ op *v3.Operation }

func (e operationError) Error() string {
	return fmt.Sprintf("operation %s ended in %s (%s)", e.op.ID, e.op.State, cmp.Or(strings.Trim(string(e.op.Reason)+": "+e.op.Message, ": "), "no reason given"))
}

// await polls an operation to its end. doing names the change, like `scale pool "web"`.
func (c *Client) await(ctx context.Context, zone, doing string, op *v3.Operation) error {
	defer c.wrote(zone)
	id, pending := op.ID, fmt.Sprintf("operation %s (%s)", op.ID, doing)
	return c.options.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if op == nil {
			var err error
			if op, err = c.in(zone).GetOperation(ctx, id); err != nil {
				return "", cloudapi.Wrap("read "+pending, err)
			}
		}
		switch op.State {
		case v3.OperationStateSuccess:
			return "", nil
		case v3.OperationStateFailure, v3.OperationStateTimeout:
			return "", fmt.Errorf("%s: %w", doing, operationError{op})
		default:
			op = nil
			return pending, nil
		}
	})
}

// Access says how to reach Kubernetes.
type Access struct {
	// Connect is nil when none is configured. A node pool then asks SKS for a short-lived kubeconfig.
	Connect kubenodes.Connect
}

// ConnectToCluster takes the provider's access, which may be nil, if that leads to this cluster. Otherwise it asks SKS for a kubeconfig.
func (c *Client) ConnectToCluster(ctx context.Context, zone, clusterID string, providers kubenodes.Connect) (*kubeapi.Client, error) {
	pools, err := c.Nodepools(ctx, zone, clusterID)
	if err != nil {
		return nil, err
	}
	isMember := func(node kubeapi.Node) bool {
		id, _ := providerid.Parse(node.ProviderID)
		return slices.ContainsFunc(pools, func(pool *Pool) bool {
			return slices.ContainsFunc(pool.Members, func(member Instance) bool { return member.ID == id.UUID })
		})
	}
	if providers != nil {
		if client, _ := providers(ctx); client != nil {
			nodes, _ := client.WithPatience(kubenodes.Patience(scaling.DefaultPolicy())).Nodes(ctx) // SKS's own kubeconfig may still work
			if slices.ContainsFunc(nodes, isMember) {
				return client, nil
			}
		}
	}
	return c.connect(Ref{Zone: zone, ClusterID: clusterID}, Access{})(ctx)
}

func (c *Client) connect(ref Ref, access Access) kubenodes.Connect {
	if access.Connect != nil || !ref.IsNodepool() {
		return access.Connect
	}
	return func(ctx context.Context) (*kubeapi.Client, error) {
		life := time.Hour
		if deadline, ok := ctx.Deadline(); ok {
			life = time.Until(deadline)
		}
		operation := "get a kubeconfig for SKS cluster " + ref.ClusterID
		answer, err := c.in(ref.Zone).GenerateSKSClusterKubeconfig(cloudapi.Idempotent(ctx), v3.UUID(ref.ClusterID),
			v3.SKSKubeconfigRequest{User: "kubepool", Groups: []string{"system:masters"}, Ttl: int64((life + kubeconfigMargin).Seconds())})
		if err = cloudapi.Wrap(operation, err); cloudapi.HasStatus(err, http.StatusForbidden) {
			return nil, kubenodes.Denied("SKS does not let this key generate a kubeconfig")
		}
		if err != nil {
			return nil, err
		}
		kubeconfig, err := base64.StdEncoding.DecodeString(answer.Kubeconfig)
		if err != nil || len(kubeconfig) == 0 {
			return nil, cloudapi.Wrap(operation, cloudapi.BadAnswer("it holds no kubeconfig"))
		}
		client, err := kubeapi.New(kubeapi.Config{ConfigRaw: string(kubeconfig)}, kubeapi.Options{UserAgent: c.options.UserAgent, PollInterval: c.options.Waiter.Interval})
		return client, cloudapi.Wrap(operation, err)
	}
}
