package cert

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// status is what Fly reports of a hostname. The resource and the data source share it.
type status struct {
	ID              types.String `tfsdk:"id"`
	Check           types.Bool   `tfsdk:"check"`
	Status          types.String `tfsdk:"status"`
	Name            types.String `tfsdk:"dns_validation_hostname"`
	Target          types.String `tfsdk:"dns_validation_target"`
	Instructions    types.String `tfsdk:"dns_validation_instructions"`
	OldName         types.String `tfsdk:"dnsvalidationhostname"`
	OldTarget       types.String `tfsdk:"dnsvalidationtarget"`
	OldInstructions types.String `tfsdk:"dnsvalidationinstructions"`
	Requirements    types.Object `tfsdk:"dns_requirements"`
}

const (
	checkDoc        = "Whether Fly has found the DNS records that it needs."
	statusDoc       = "Fly's status for the hostname, such as `pending_validation` or `active`."
	requirementsDoc = "The DNS records that serve the hostname. `a`, `aaaa` and `cname` send traffic to the app; `acme_challenge` is a CNAME that lets Fly " +
		"obtain a certificate before traffic is sent there; `ownership` is a TXT record, with either value, that a certificate of your own needs."
)

// validationDocs returns the descriptions of the computed strings that an update never changes.
func validationDocs() map[string]string {
	return map[string]string{
		"id":                          "The hostname. A resource that was migrated from an older provider keeps its ID.",
		"dns_validation_hostname":     "The name of the CNAME record that proves the domain is yours. A wildcard needs it.",
		"dns_validation_target":       "The target of the validation CNAME record, without a final dot.",
		"dns_validation_instructions": "The validation CNAME record as one line of text.",
		"dnsvalidationhostname":       framework.AliasOf("dns_validation_hostname"),
		"dnsvalidationtarget":         framework.AliasOf("dns_validation_target"),
		"dnsvalidationinstructions":   framework.AliasOf("dns_validation_instructions"),
	}
}

func (s *status) fromAPI(certificate fly.Certificate) {
	if !framework.IsSet(s.ID) {
		s.ID = types.StringValue(certificate.Hostname)
	}
	s.Check, s.Status = types.BoolValue(certificate.Configured), types.StringValue(certificate.Status)
	s.Requirements = requirementsOf(certificate)

	challenge := certificate.DNSRequirements.ACMEChallenge
	name, target := withoutDot(challenge.Name), withoutDot(challenge.Target)
	// Users create DNS records from these attributes, so they change only if Fly asks for a different record.
	same := withoutDot(s.Name.ValueString()) == name && withoutDot(s.Target.ValueString()) == target
	if !framework.IsSet(s.Target) || target != "" && !same {
		s.Name, s.Target = types.StringValue(name), types.StringValue(target)
		s.Instructions = types.StringValue(fmt.Sprintf("CNAME %s => %s.", name, target))
	}
	s.OldName, s.OldTarget, s.OldInstructions = s.Name, s.Target, s.Instructions
}

func withoutDot(name string) string { return strings.TrimSuffix(name, ".") }

// The types of dns_requirements and of the objects in it.
var (
	challengeType = types.ObjectType{AttrTypes: map[string]attr.Type{"name": types.StringType, "target": types.StringType}}
	ownershipType = types.ObjectType{AttrTypes: map[string]attr.Type{
		"name": types.StringType, "app_value": types.StringType, "org_value": types.StringType,
	}}
	requirementsType = types.ObjectType{AttrTypes: map[string]attr.Type{
		"a": types.ListType{ElemType: types.StringType}, "aaaa": types.ListType{ElemType: types.StringType},
		"cname": types.StringType, "acme_challenge": challengeType, "ownership": ownershipType,
	}}
)

func requirementsOf(certificate fly.Certificate) types.Object {
	needs := certificate.DNSRequirements
	return types.ObjectValueMust(requirementsType.AttrTypes, map[string]attr.Value{
		"a": framework.StringList(needs.A), "aaaa": framework.StringList(needs.AAAA), "cname": types.StringValue(withoutDot(needs.CNAME)),
		"acme_challenge": types.ObjectValueMust(challengeType.AttrTypes, map[string]attr.Value{
			"name": types.StringValue(withoutDot(needs.ACMEChallenge.Name)), "target": types.StringValue(withoutDot(needs.ACMEChallenge.Target)),
		}),
		"ownership": types.ObjectValueMust(ownershipType.AttrTypes, map[string]attr.Value{
			"name":      types.StringValue(withoutDot(needs.Ownership.Name)),
			"app_value": types.StringValue(needs.Ownership.AppValue), "org_value": types.StringValue(needs.Ownership.OrgValue),
		}),
	})
}
