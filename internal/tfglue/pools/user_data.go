package pools

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// MaxUserDataBytes bounds user data on Scaleway, which publishes no limit. A kops script has about 5 kB.
const MaxUserDataBytes = 512 << 10

// DigestPrefix starts a user_data in state that stands for what was found in the cloud. Secrets reach state only if the configuration puts them there.
const DigestPrefix = "kubepool-digest:"

// WriteOnlyDescription is that of user_data_wo.
const WriteOnlyDescription = Live + "Like `user_data`, but never stored in state or in a plan, which suits secrets. " +
	"A new value replaces no member until `user_data_wo_version` changes. It needs Terraform or OpenTofu 1.11."

// WriteOnlyVersionAttribute is user_data_wo_version.
func WriteOnlyVersionAttribute() schema.Attribute {
	return schema.Int64Attribute{
		Optional: true, MarkdownDescription: Rolls + "Required with `user_data_wo`. Change it to replace the members with ones that have the current value.",
	}
}

// CheckUserData finds the faults between the three arguments. It points at none that holds user data, because Terraform would quote its line.
func CheckUserData(plain, writeOnly attr.Value, version types.Int64) []problem.Problem {
	isSet := func(value attr.Value) bool {
		return !value.IsNull() && !value.IsUnknown() && !value.Equal(types.StringValue(""))
	}
	switch {
	case isSet(writeOnly) && isSet(plain):
		return []problem.Problem{problem.Errorf("", "Two sources of user data", "Set either user_data or user_data_wo, not both.")}
	case isSet(writeOnly) && version.IsNull():
		return []problem.Problem{problem.Errorf("", "user_data_wo needs a version",
			"Terraform cannot see a write-only value change. Set user_data_wo_version = 1, and raise it to replace the members.")}
	case !isSet(writeOnly) && !writeOnly.IsUnknown() && isSet(version):
		return []problem.Problem{problem.Errorf("user_data_wo_version", "user_data_wo_version needs user_data_wo",
			"Set user_data_wo too, or remove user_data_wo_version.")}
	}
	return nil
}
