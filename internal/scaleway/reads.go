package scaleway

import (
	"context"

	ipam "github.com/scaleway/scaleway-sdk-go/api/ipam/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

type method[Request, Response any] func(*Request, ...scw.RequestOption) (*Response, error)

// List reads every page of an SDK list.
func List[Request, Response, Item any](
	ctx context.Context, operation string, call method[Request, Response],
	request func(page *int32, size *uint32) *Request, unpack func(*Response) ([]Item, int), key func(Item) string,
) ([]Item, error) {
	items, err := cloudapi.List(ctx, key, func(ctx context.Context, number int32) (page cloudapi.Page[Item], err error) {
		got, err := Call(ctx, operation, call, request(&number, new(uint32(cloudapi.PageSize))))
		if err == nil {
			page.Items, page.Total = unpack(got)
		}
		return page, err
	})
	return items, cloudapi.Wrap(operation, err)
}

// Get reads one object past any cache. A 404 is returned as an error: only a cloudapi.Object can tell whether the object is gone.
func Get[Request, Response any](
	ctx context.Context, operation string, call method[Request, Response], request *Request, isIt func(*Response) bool,
) (*Response, error) {
	got, err := Call(ctx, operation, call, request)
	switch {
	case err != nil:
		return nil, err
	case !isIt(got):
		return nil, cloudapi.WrongObject(operation)
	}
	return got, nil
}

// Network locates a private network.
type Network struct {
	Region scw.Region
	ID     string
}

// PrivateAddresses lists the IPv4 addresses that servers hold in a network. Each has its NIC as Resource.
func (c *Client) PrivateAddresses(ctx context.Context, network Network) ([]*ipam.IP, error) {
	ips, err := List(ctx, "list the addresses of private network "+network.ID, ipam.NewAPI(c.SDK).ListIPs,
		func(page *int32, size *uint32) *ipam.ListIPsRequest {
			return &ipam.ListIPsRequest{
				Region: network.Region, PrivateNetworkID: &network.ID, ResourceType: ipam.ResourceTypeInstancePrivateNic, IsIPv6: new(false),
				Page: page, PageSize: size,
			}
		},
		func(r *ipam.ListIPsResponse) ([]*ipam.IP, int) { return r.IPs, int(r.TotalCount) },
		func(ip *ipam.IP) string { return ip.ID })
	return pick.Where(ips, func(ip *ipam.IP) bool { return ip.Resource != nil && ip.Address.IP.To4() != nil }), err
}
