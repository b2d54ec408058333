// Package scaleway is the Scaleway SDK behind our transport, with its
// credentials and the spellings of IDs and types.
package scaleway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// Client reaches one Scaleway account.
type Client struct {
	// SDK has no default zone, region or project: every request names its own.
	SDK    *scw.Client
	Waiter cloudapi.Waiter
	// SecretKey is also the bearer token of a Kapsule cluster's API server.
	SecretKey string
	Defaults
}

// NewClient makes no request.
func NewClient(settings Settings, options cloudapi.Options) (*Client, error) {
	// The SDK demands an access key that the API does not need, and quotes a bad
	// secret key in its errors, so the key is set on the request instead.
	sdk, err := scw.NewClient(scw.WithAPIURL(settings.APIURL), scw.WithHTTPClient(&authenticated{
		next:      cloudapi.NewHTTPClient(options, settings.SecretKey),
		secretKey: settings.SecretKey,
		metadata:  settings.APIURL + "/metadata",
	}))
	if err != nil {
		return nil, err
	}
	// The SDK fills this cache without a lock, so fill it before the client is shared.
	if _, err := sdk.GetAPIMetadata(); err != nil {
		return nil, err
	}
	return &Client{SDK: sdk, Waiter: options.Waiter, SecretKey: settings.SecretKey, Defaults: settings.Defaults}, nil
}

type authenticated struct {
	next      *http.Client
	secretKey string
	metadata  string
}

func (a *authenticated) Do(req *http.Request) (*http.Response, error) {
	if req.URL.String() == a.metadata {
		// The SDK asks for this after most calls, with no context, only to fill in
		// resource names (SRNs) that we never read. It is not worth a request.
		const body = `{"domain":"unused"}`
		return &http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
			Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
		}, nil
	}
	req.Header.Set("X-Auth-Token", a.secretKey)
	return a.next.Do(req)
}

// Call runs an SDK method under ctx and names the operation in its error.
func Call[Request, Response any](ctx context.Context, operation string, method func(*Request, ...scw.RequestOption) (Response, error), request *Request) (response Response, err error) {
	defer func() {
		// The SDK dereferences parts of an answer without checking them.
		if recover() != nil {
			err = cloudapi.Wrap(operation, cloudapi.BadAnswer("it lacks the object"))
		}
	}()
	response, err = method(request, scw.WithContext(ctx))
	if _, fromAPI := errors.AsType[*cloudapi.Error](err); err != nil && !fromAPI && strings.Contains(err.Error(), "could not parse") {
		err = cloudapi.BadAnswer("%v", err)
	}
	err = cloudapi.Wrap(operation, err)
	if IsOutOfStock(err) {
		err = fmt.Errorf("%w\n\nThe type is out of stock in that zone. Apply again later, or choose another node_type", err)
	}
	return response, err
}

// Do is Call for a method that returns no object.
func Do[Request any](ctx context.Context, operation string, method func(*Request, ...scw.RequestOption) error, request *Request) error {
	_, err := Call(ctx, operation, func(r *Request, options ...scw.RequestOption) (struct{}, error) {
		return struct{}{}, method(r, options...)
	}, request)
	return err
}

// Send makes a request that the SDK has no method for, or whose answer we decode ourselves.
func (c *Client) Send(ctx context.Context, operation string, request *scw.ScalewayRequest, response any) error {
	return Do(ctx, operation, func(r *scw.ScalewayRequest, options ...scw.RequestOption) error {
		return c.SDK.Do(r, response, options...)
	}, request)
}

// PlacementGroupSize is the most servers that a placement group holds.
const PlacementGroupSize = 20

// IsOutOfStock reports a call that was refused because the zone has no machine of the type left.
func IsOutOfStock(err error) bool { return cloudapi.HasType(err, "out_of_stock") }

// Zones converts names.
func Zones(names []string) []scw.Zone {
	zones := make([]scw.Zone, len(names))
	for i, name := range names {
		zones[i] = scw.Zone(name)
	}
	return zones
}
