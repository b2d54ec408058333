// Package compat_test holds the provider to its two promises: what a release offered keeps working, and what it stored keeps opening.
package compat_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/provider"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// surface is all that a configuration can refer to, by a path like "resource/kubepool_kapsule_pool.cost.currency".
type surface map[string]entry

// entry is a type and its flags, such as required or sensitive.
type entry struct {
	kind  string
	flags []string
}

func (e entry) has(flag string) bool { return slices.Contains(e.flags, flag) }

func (s surface) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(s)) {
		text.WriteString(strings.Join(append([]string{path, s[path].kind}, s[path].flags...), " ") + "\n")
	}
	return text.String()
}

func parseSurface(text string) surface {
	s := surface{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) >= 2 {
			s[words[0]] = entry{words[1], words[2:]}
		}
	}
	return s
}

func (s surface) add(path, kind string, flags map[string]bool) {
	maps.DeleteFunc(flags, func(_ string, set bool) bool { return !set })
	s[path] = entry{kind, slices.Sorted(maps.Keys(flags))}
}

// addType gives each field of an object a path of its own, so that adding one is not a change of type.
func (s surface) addType(path string, t tftypes.Type, flags map[string]bool) {
	name, fields := describe(t)
	s.add(path, name, flags)
	for field, fieldType := range fields {
		s.addType(path+"."+field, fieldType, map[string]bool{"required": flags["required"] || flags["optional"]})
	}
}

func describe(t tftypes.Type) (name string, fields map[string]tftypes.Type) {
	of := func(collection string, element tftypes.Type) (string, map[string]tftypes.Type) {
		name, fields := describe(element)
		return collection + "(" + name + ")", fields
	}
	switch t := t.(type) {
	case tftypes.List:
		return of("list", t.ElementType)
	case tftypes.Set:
		return of("set", t.ElementType)
	case tftypes.Map:
		return of("map", t.ElementType)
	case tftypes.Object:
		return "object", t.AttributeTypes
	}
	return strings.ToLower(strings.NewReplacer("tftypes.", "", " ", "").Replace(t.String())), nil
}

// addKeys adds the optional keys that the provider itself allows in a dynamic attribute.
func (s surface) addKeys(path string, t tftypes.Type) {
	name, fields := describe(t)
	s.add(path, name, map[string]bool{"optional": true})
	for field, fieldType := range fields {
		s.addKeys(path+"."+field, fieldType)
	}
}

func (s surface) addAttributes(parent string, attributes []*tfprotov6.SchemaAttribute) {
	for _, a := range attributes {
		path := parent + "." + a.Name
		flags := map[string]bool{"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive, "write-only": a.WriteOnly}
		if a.Name == "rollout" && a.NestedType == nil && a.Type.Is(tftypes.DynamicPseudoType) {
			s.addKeys(path, pools.RolloutKeys().GetType().TerraformType(context.Background()))
			continue
		}
		if a.NestedType == nil {
			s.addType(path, a.Type, flags)
			continue
		}
		name, _ := describe(a.ValueType())
		s.add(path, name, flags)
		s.addAttributes(path, a.NestedType.Attributes)
	}
}

func (s surface) addBlock(path, kind string, block *tfprotov6.SchemaBlock) {
	s.add(path, kind, nil)
	s.addAttributes(path, block.Attributes)
	for _, nested := range block.BlockTypes {
		s.addBlock(path+"."+nested.TypeName, "block("+strings.ToLower(nested.Nesting.String())+")", nested.Block)
	}
}

func (s surface) addFunction(path string, f *tfprotov6.Function) {
	s.add(path, "function", nil)
	s.addType(path+".result", f.Return.Type, nil)
	for i, p := range f.Parameters {
		s.addType(fmt.Sprintf("%s.%d", path, i+1), p.Type, map[string]bool{"required": true, "nullable": p.AllowNullValue})
	}
	if p := f.VariadicParameter; p != nil {
		s.addType(path+".variadic", p.Type, map[string]bool{"optional": true, "nullable": p.AllowNullValue})
	}
}

// currentSurface asks the provider as Terraform does.
func currentSurface(t *testing.T) surface {
	t.Helper()
	server := providerserver.NewProtocol6(provider.New("test", func(string) string { return "" })())()
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	identities, identityErr := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	if err := cmp.Or(err, identityErr); err != nil {
		t.Fatal(err)
	}
	for _, problem := range slices.Concat(schemas.Diagnostics, identities.Diagnostics) {
		t.Fatalf("%s: %s", problem.Summary, problem.Detail)
	}

	s := surface{}
	s.addBlock("provider", "block", schemas.Provider.Block)
	for kind, byName := range map[string]map[string]*tfprotov6.Schema{
		"resource": schemas.ResourceSchemas, "data": schemas.DataSourceSchemas, "list": schemas.ListResourceSchemas, "ephemeral": schemas.EphemeralResourceSchemas,
	} {
		for name, schema := range byName {
			s.addBlock(kind+"/"+name, "block", schema.Block)
		}
	}
	for name, action := range schemas.ActionSchemas {
		s.addBlock("action/"+name, "block", action.Schema.Block)
	}
	for name, function := range schemas.Functions {
		s.addFunction("function/"+name, function)
	}
	for name, identity := range identities.IdentitySchemas {
		s.add("identity/"+name, "block", nil)
		for _, a := range identity.IdentityAttributes {
			s.addType("identity/"+name+"."+a.Name, a.Type, map[string]bool{"required": a.RequiredForImport, "optional": a.OptionalForImport})
		}
	}
	return s
}

func (s surface) resourceTypes() (types []string) {
	for path := range s {
		if name, ok := strings.CutPrefix(path, "resource/"); ok && !strings.Contains(name, ".") {
			types = append(types, name)
		}
	}
	slices.Sort(types)
	return types
}
