package instance

// BootRule decides what happens when a server of a type is powered on. With neither Fail nor Stall, it boots.
type BootRule struct {
	Type string
	// Skip lets this many servers boot first.
	Skip int
	// Fail sends them back to stopped.
	Fail bool
	// Stall keeps them starting until the rule is replaced.
	Stall bool
}

// SetBootRule replaces the rule for a type.
func (a *API) SetBootRule(rule BootRule) {
	defer a.cloud.Lock()()
	a.bootRules[rule.Type] = &rule
	for _, s := range a.servers.All() {
		if s.state == Starting && s.stalled && s.machine.Name == rule.Type && !rule.Stall {
			a.poweron(s)
		}
	}
}

func (a *API) bootRuleFor(s *server) BootRule {
	rule := a.bootRules[s.machine.Name]
	if rule == nil {
		return BootRule{}
	}
	if rule.Skip > 0 {
		rule.Skip--
		return BootRule{}
	}
	return *rule
}
