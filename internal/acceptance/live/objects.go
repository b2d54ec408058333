package live

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Kind is a kind of cloud object.
type Kind string

// The kinds that the tests create.
const (
	Pool     Kind = "pool"
	Server   Kind = "server"
	Volume   Kind = "volume"
	Address  Kind = "address"
	Balancer Kind = "load balancer"
	SSHKey   Kind = "SSH key"
)

// Object is something that exists in a cloud.
type Object struct {
	Kind     Kind
	ID, Name string
	// Run is the run that made the object. It is empty for anyone else's.
	Run string
	// Settings describes what the tests change, such as "tier=a disk=20".
	Settings string

	// remove takes the next step towards deleting the object. It is nil for a server that goes with its pool.
	remove func(context.Context) error
}

func (o Object) String() string { return string(o.Kind) + " " + o.Name + " (" + o.ID + ")" }

// Lister returns the objects in one area of an account.
type Lister func(context.Context) ([]Object, error)

// Of narrows a lister to one run's objects.
func (list Lister) Of(run string) Lister {
	return func(ctx context.Context) ([]Object, error) {
		objects, err := list(ctx)
		return slices.DeleteFunc(objects, func(o Object) bool { return o.Run != run }), err
	}
}

// combine goes on after an error, so that a product which the key cannot list does not stop the clean-up of the others.
func combine(listers ...Lister) Lister {
	return func(ctx context.Context) ([]Object, error) {
		var all []Object
		var problems []error
		for _, list := range listers {
			objects, err := list(ctx)
			all = append(all, objects...)
			problems = append(problems, err)
		}
		return all, errors.Join(problems...)
	}
}

// Area is a part of an account in which tests make objects.
type Area struct {
	Name string
	// Needs names the variables without which the area cannot be listed.
	Needs []string
	Open  func(*Account) (Lister, error)
}

// The areas.
var (
	Kapsule  = Area{Name: "Kapsule", Needs: []string{ScalewaySecret, KapsuleCluster}, Open: openKapsule}
	Kops     = Area{Name: "kops", Needs: []string{ScalewaySecret, KopsProject}, Open: openKops}
	Exoscale = Area{Name: "Exoscale", Needs: []string{ExoscaleKey, ExoscaleSecret}, Open: openExoscale}
)

func newHTTPClient() *http.Client { return &http.Client{Timeout: time.Minute} }
