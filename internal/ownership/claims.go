package ownership

import (
	"errors"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Claims holds the names being created in this run. Without it, the second of
// two resources with one name would adopt the first one's unfinished objects.
type Claims struct{ names sync.Map }

// Claim reserves a name until release is called. The key names its scope too.
func (c *Claims) Claim(key, what string) (release func(), err error) {
	if _, taken := c.names.LoadOrStore(key, true); taken {
		return nil, problem.Errorf("name", "Two resources have one name",
			"Another resource of this apply is creating %s. Give each resource a name of its own.", what)
	}
	return func() { c.names.Delete(key) }, nil
}

const nameTaken = "The name is taken"

// IsNameTaken reports whether err is a refusal to use a name that another object has.
func IsNameTaken(err error) bool {
	found, is := errors.AsType[problem.Problem](err)
	return is && found.Summary == nameTaken
}

// NameTaken is the error for a finished object that already has the wanted name.
func NameTaken(what, resourceType, importID string) error {
	return problem.Errorf("name", nameTaken,
		"%s already exists and this resource did not create it. To manage it from here, run:\n\n"+
			"  terraform import %s.<name> %s\n\n"+
			"Otherwise choose another name. A replacement under create_before_destroy also needs a new name.",
		what, resourceType, importID)
}

// TakenOver is the error of a refresh that finds its object under another resource's token.
type TakenOver struct{ What, Owner string }

func (t TakenOver) Error() string { return t.Warning().Error() }

// Warning explains a plan that would otherwise just create the object again.
func (t TakenOver) Warning() problem.Problem {
	return problem.Warnf("", "Another resource owns it now",
		"The cloud still has %s, but its kubepool-owner mark (%s) is not this resource's owner_id. It is no longer managed from here, and a destroy leaves it alone. "+
			"If another state has imported it, remove this resource from the configuration. To take it back, run `terraform state rm` on this resource and import it again.",
		t.What, t.Owner)
}

// Copy warns of an object that bears a resource's token and that the resource did not make, as after a clone in the console.
func Copy(object, original string) problem.Problem {
	return problem.Warnf("", "A copy is not managed from here",
		"The cloud has %s, which looks like a copy: it bears the marks of %s, but was not made by this resource. "+
			"It is never changed or deleted from here, and goes on being billed. Delete it, or take off the tags and labels that it was copied with.",
		object, original)
}
