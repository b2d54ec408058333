package poolkind

import (
	"cmp"
	"fmt"
	"strings"
)

// DefaultName is the name and the label of a Config that sets none.
const DefaultName = "web"

// Config is the configuration of a pool of any kind.
type Config struct {
	Name    string
	Machine Machine
	// Customized changes the machine in a way that members do not show, such as their user data.
	Customized bool
	// Broken replaces Customized with a change under which, on a Bed, Nodes are Ready but their pods never are.
	Broken bool
	// Size holds the arguments that set the count, such as Fixed or Autoscaled return.
	Size string
	// Rollout holds the arguments inside `rollout`, separated by commas.
	Rollout string
	// Budget is the monthly budget in EUR, if there is one.
	Budget string
	// UsesKubernetes leaves out rollout.cloud_only, so that the provider drains and checks Nodes.
	UsesKubernetes bool
	// DefaultCanary leaves out the short rollout.canary_time that UsesKubernetes adds.
	DefaultCanary bool
	// Extra holds any other arguments.
	Extra string
}

// Fixed returns the arguments of a pool of one size.
func Fixed(size int) string { return fmt.Sprintf("size = %d", size) }

// Autoscaled returns the arguments of a pool with these bounds.
func Autoscaled(low, high int) string {
	return fmt.Sprintf("autoscaling = true\nmin_size = %d\nmax_size = %d", low, high)
}

// AutoscaledFrom is Autoscaled for a pool that starts at a given size.
func AutoscaledFrom(size, low, high int) string { return Fixed(size) + "\n" + Autoscaled(low, high) }

// On returns the same configuration with another machine.
func (c Config) On(machine Machine) Config {
	c.Machine = machine
	return c
}

// Customize returns the same configuration with a harmless change that replaces the members.
func (c Config) Customize() Config {
	c.Customized = true
	return c
}

// Break returns the same configuration with Broken set.
func (c Config) Break() Config {
	c.Broken = true
	return c
}

// Sized returns the same configuration with other arguments for the count.
func (c Config) Sized(size string) Config {
	c.Size = size
	return c
}

// Rolling returns the same configuration with other arguments inside `rollout`.
func (c Config) Rolling(rollout string) Config {
	c.Rollout = rollout
	return c
}

// Address returns the address of the resource with this name.
func (k *Kind) Address(name string) string { return k.Resource + "." + name }

// Write returns the resource block for a configuration.
func (k *Kind) Write(c Config) string {
	name := cmp.Or(c.Name, DefaultName)
	machine := fmt.Sprintf("%s = %q", k.typeArgument, k.Type(c.Machine))
	lines := []string{k.required, fmt.Sprintf("name = %q", name), machine, c.Size, c.Extra}
	if c.Broken {
		lines = append(lines, k.breakage)
	} else if c.Customized {
		lines = append(lines, k.customization)
	}
	var rollout []string
	if c.Rollout != "" {
		rollout = append(rollout, c.Rollout)
	}
	if c.UsesKubernetes && !c.DefaultCanary && !strings.Contains(c.Rollout, "canary_time") {
		rollout = append(rollout, `canary_time = "100ms"`) // the default would add a minute to each test
	}
	// Kapsule drains its nodes by itself.
	if !c.UsesKubernetes && !k.IsKapsule() {
		rollout = append(rollout, "cloud_only = true")
	}
	if len(rollout) > 0 {
		lines = append(lines, "rollout = { "+strings.Join(rollout, ", ")+" }")
	}
	if c.Budget != "" {
		lines = append(lines, "monthly_budget = "+c.Budget)
	}
	// With Scaleway's prices on Exoscale too, one budget suits every kind.
	if c.Budget != "" && (k == SKS || k == InstancePool) {
		lines = append(lines, `currency = "EUR"`, "hourly_price = "+[...]string{"0.0561", "0.1122", "0.2234"}[c.Machine])
	}
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", k.Resource, name, strings.Join(lines, "\n"))
}
