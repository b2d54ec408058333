package exoscale

import (
	"maps"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// PricesPath is where the portal serves its price list. The simulator has it beside /v2.
const PricesPath = "/api/pricing/opencompute"

// startingPrices are by the hour, and the same in each currency. They are those of exoscale/karpenter-provider-exoscale
// in April 2026, with three that clients of the live list reported later. The list spells GPU families in two ways.
func startingPrices() map[string]string {
	return map[string]string{
		"running_micro": "0.00729000", "running_tiny": "0.01458000", "running_small": "0.02333000", "running_medium": "0.04666000",
		"running_large": "0.09333000", "running_extra_large": "0.18667000", "running_huge": "0.37334000", "running_mega": "0.74667000",
		"running_titan": "1.49333000", "running_jumbo": "2.24000000", "running_colossus": "2.98666000",

		"running_cpu_extra_large": "0.23333000", "running_cpu_huge": "0.46666000", "running_cpu_mega": "0.93333000", "running_cpu_titan": "1.86667000",

		"running_memory_extra_large": "0.14000000", "running_memory_huge": "0.28000000",
		"running_memory_mega": "0.56000000", "running_memory_titan": "1.12000000",

		"running_storage_extra_large": "0.14000000", "running_storage_huge": "0.28000000", "running_storage_mega": "0.56000000",
		"running_storage_titan": "1.12000000", "running_storage_jumbo": "1.86667000",

		"running_gpu_small": "1.16806000", "running_gpu_medium": "1.71111000", "running_gpu_large": "2.25417000", "running_gpu_huge": "2.82083000",
		"running_gpu2_small": "1.37500000", "running_gpu2_medium": "2.01389000", "running_gpu2_large": "2.65278000", "running_gpu2_huge": "3.31944000",
		"running_gpu3_small": "2.13333000", "running_gpu3_medium": "4.26667000", "running_gpu3_large": "8.53333000", "running_gpu3_huge": "17.06667000",
		"running_gpu_a5000_small": "1.34028000", "running_gpu_a5000_medium": "2.47951000", "running_gpu_a5000_large": "4.55694000",
		"running_gpu_3080ti_small": "0.92361000", "running_gpu_3080ti_medium": "1.70868000", "running_gpu_3080ti_large": "3.14028000",
		"running_gpua30_small": "1.22645833", "running_gpurtx6000pro_small": "2.15277778", "running_gpurtx6000pro_large": "8.19444444",

		"volume": "0.00014000", "volume_data": "0.00006000", "snapshot": "0.00014000", "template": "0.00028000",
		"eip_address": "0.01389000", "network_load_balancer": "0.03472000", "traffic": "0.02000000", "traffic_free": "0E-8",
	}
}

func (e *Exoscale) listPrices(*core.Request) (any, error) {
	return map[string]map[string]string{"chf": e.prices, "eur": e.prices, "usd": e.prices}, nil
}

// SetPrices changes entries of the price list, such as "running_medium" or "volume". An empty price takes its entry off the list.
func (e *Exoscale) SetPrices(prices map[string]string) {
	defer e.cloud.Lock()()
	maps.Copy(e.prices, prices)
	maps.DeleteFunc(e.prices, func(_, price string) bool { return price == "" })
}
