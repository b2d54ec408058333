package sim_test

import (
	"errors"
	"testing"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

func TestGoneStatusModes(t *testing.T) {
	const id = "99999999-9999-4999-8999-999999999999"
	paths := []string{
		scwtest.LB + "/lbs/", scwtest.LB + "/ips/", scwtest.LB + "/backends/", scwtest.LB + "/frontends/", scwtest.Instance + "/ips/",
	}
	for mode, status := range map[string]int{"404": 404, "403": 403} {
		c := scwtest.New(t, "gone_status="+mode)
		for _, path := range paths {
			c.Call(status, "GET", path+id, "")
			c.Call(status, "DELETE", path+id, "")
		}
		c.Call(404, "GET", scwtest.Instance+"/servers/"+id, "")

		_, balancerErr := lb.NewZonedAPI(c.SDK()).GetLB(&lb.ZonedAPIGetLBRequest{LBID: id})
		addressErr := instance.NewAPI(c.SDK()).DeleteIP(&instance.DeleteIPRequest{IP: id})
		for _, err := range []error{balancerErr, addressErr} {
			if _, denied := errors.AsType[*scw.PermissionsDeniedError](err); denied != (status == 403) {
				t.Errorf("gone_status=%s: got %v", mode, err)
			}
		}
	}
}
