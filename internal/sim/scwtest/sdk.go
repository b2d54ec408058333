package scwtest

import (
	"net/http"
	"net/http/httptest"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

// SDK returns a client of Scaleway's SDK that calls the simulator in-process, with fr-par-1 as its default zone.
func (c Client) SDK() *scw.Client {
	c.T.Helper()
	client, err := scw.NewClient(
		scw.WithAPIURL("http://127.0.0.1"), scw.WithHTTPClient(inProcess{c.Sim}),
		scw.WithAuth(sim.AccessKey, sim.SecretKey), scw.WithDefaultProjectID(sim.ProjectID),
		scw.WithDefaultRegion(scw.RegionFrPar), scw.WithDefaultZone(scw.ZoneFrPar1),
	)
	c.NoError(err)
	return client
}

// inProcess is an HTTP client that opens no connection.
type inProcess struct{ handler http.Handler }

// Do serves the request with the handler.
func (p inProcess) Do(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r.Body = http.NoBody
	}
	w := httptest.NewRecorder()
	p.handler.ServeHTTP(w, r)
	return w.Result(), nil
}
