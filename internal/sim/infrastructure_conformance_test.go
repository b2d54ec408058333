package sim_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

// infrastructureOptions are the differences that every recording of servers and balancers needs.
func infrastructureOptions() replay.Options {
	return replay.Options{
		// The recorded projects share their organization's ID.
		Ignore:    []string{"organization", "organization_id"},
		Unordered: []string{"local_images"},
		Vary: []string{
			// Where a machine landed, what was on sale that day, and ranges and names that hold an address.
			"platform_id", "cluster_id", "hypervisor_id", "node_id", "compatible_commercial_types", "subnets.subnet", "reverse", "resource.mac_address",
		},
		// Fields that the API gained between 2025-01 and 2026-08, or sends only at times.
		Extra: []string{
			"dns", "admin_password_encryption_ssh_key_id", "filesystems", "end_of_service", "export_uri", "kms_key_id", "subnets.region", "has_s3_integration",
		},
	}
}

func TestInfrastructureRecordings(t *testing.T) {
	for name, adjust := range map[string]func(c scwtest.Client, recorded []replay.Exchange, o *replay.Options){
		"server-user-data-block-root":   nil,
		"server-local-root-power-cycle": nil,
		"server-delete-leaves-volumes":  nil,
		"private-nic-v1":                nil,
		"block-volume-resize":           nil,
		"ssh-key-lifecycle":             nil,
		"lb-frontend-lifecycle":         nil,
		"lb-backend-set-servers":        nil,
		"private-nic-v2alpha1-ipam":     giveVPC,
		"lb-private-network":            giveVPC,
		"lb-add-servers-stats":          restoreLostBodies,
		"server-dynamic-ip-poweroff-delete": func(_ scwtest.Client, _ []replay.Exchange, o *replay.Options) {
			// Tasks were still real in 2025.
			o.Ignore = append(o.Ignore, "task.description")
		},
		"server-attach-detach-volumes": func(_ scwtest.Client, _ []replay.Exchange, o *replay.Options) {
			// That read fell between the ends of two attachments, which the simulator ends together.
			o.Skip = func(e replay.Exchange) bool { return e.Line == 65 }
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, recorded, options := scwtest.New(t, "backend_shuffle=off"), replay.Load(t, "scaleway/"+name+".jsonl"), infrastructureOptions()
			if adjust != nil {
				adjust(c, recorded, &options)
			}
			t.Logf("%d of %d exchanges agree", replay.Run(t, c, recorded, options), len(recorded))
			// Three recordings leave something behind. The others delete all that they make.
			want := map[string][]core.Kind{"server-local-root-power-cycle": {block.KindVolume}, "lb-add-servers-stats": {instance.KindIP}, "lb-private-network": {lb.KindIP}}[name]
			if left := c.Inventory().Created(); !slices.EqualFunc(left, want, func(i core.Item, kind core.Kind) bool { return i.Kind == kind }) {
				t.Errorf("the inventory ends with %v, want %v", left, want)
			}
		})
	}
}

// giveVPC puts the project's default VPC in place of one that the recording does not create.
func giveVPC(c scwtest.Client, recorded []replay.Exchange, o *replay.Options) {
	i := slices.IndexFunc(recorded, func(e replay.Exchange) bool { return strings.HasPrefix(e.Path, "/vpc/") })
	var network struct {
		VPC     string `json:"vpc_id"`
		Project string `json:"project_id"`
	}
	c.NoError(json.Unmarshal(recorded[i].Request, &network))
	probe := c.Call(200, "POST", scwtest.VPC+"/private-networks", `{"project_id":%q}`, network.Project)
	c.Call(204, "DELETE", scwtest.VPC+"/private-networks/"+probe.At("id"), "")
	o.Substitute = map[string]string{network.VPC: probe.At("vpc_id")}
}

// restoreLostBodies rebuilds the requests of a recording that lost them, from its answers.
func restoreLostBodies(_ scwtest.Client, recorded []replay.Exchange, o *replay.Options) {
	field := func(line int, name string) string {
		return regexp.MustCompile(`"` + name + `":("[^"]*")`).FindStringSubmatch(string(recorded[line-1].Response))[1]
	}
	project := field(1, "project_id")
	backend := `{"name":"cli-test","health_check":{"port":8888,"check_max_retries":5},"forward_port":`
	for line, body := range map[int]string{
		1:  `{"name":"cli-test","description":"cli-test","type":"LB-S","project_id":` + project + `}`,
		7:  `{"project":` + project + `}`,
		8:  `{"commercial_type":"DEV1-S","name":` + field(8, "name") + `,"image":` + field(6, "id") + `,"public_ip":` + field(7, "id") + `,"project":` + project + `}`,
		9:  backend + `80}`,
		10: backend + `81}`,
		11: `{"server_ip":[` + field(7, "address") + `]}`,
		12: `{"name":"cli-test","inbound_port":8888,"timeout_client":300000,"backend_id":` + field(10, "id") + `}`,
	} {
		recorded[line-1].Request = json.RawMessage(body)
	}
	o.Extra = append(o.Extra, "host", "connection_rate_limit", "enable_access_logs", "volumes.0.state")
	// That read caught the instance ready just before its balancer, which the simulator readies together.
	o.Skip = func(e replay.Exchange) bool { return e.Line == 3 }
}

// Only the types on sale are compared, less one that the catalog has and the older recording lacks.
func TestMarketplaceRecording(t *testing.T) {
	c, recorded := scwtest.New(t), replay.Load(t, "scaleway/catalog/marketplace-ubuntu-noble-fr-par-1.jsonl")
	replay.Run(t, c, recorded, infrastructureOptions())

	suited := func(answer []byte) map[string][]string {
		var list struct {
			Images []struct {
				Arch  string   `json:"arch"`
				Types []string `json:"compatible_commercial_types"`
			} `json:"local_images"`
		}
		c.NoError(json.Unmarshal(answer, &list))
		defer c.Lock()()
		byArch := map[string][]string{}
		for _, image := range list.Images {
			byArch[image.Arch] = slices.DeleteFunc(slices.Sorted(slices.Values(image.Types)), func(name string) bool {
				_, sold := c.Catalog.Lookup("fr-par-1", name)
				return !sold || name == "STANDARD2-A24C-96G"
			})
		}
		return byArch
	}
	for _, e := range recorded {
		got := suited([]byte(c.Get(e.Path).Text))
		for arch, want := range suited(e.Response) {
			if !slices.Equal(got[arch], want) {
				t.Errorf("line %d, %s: got %v, want %v", e.Line, arch, got[arch], want)
			}
		}
	}
}

func TestInfrastructureErrorRecordings(t *testing.T) {
	c, recorded := scwtest.New(t), replay.Load(t, "scaleway/errors.jsonl")
	server, err := c.Instance.AddServer(instance.ServerSpec{Name: "existing", State: instance.Stopped})
	c.NoError(err)
	ip := c.Instance.AddIP(instance.IP{})
	id := regexp.MustCompile(`[0-9a-f-]{36}`)

	// Give the calls what the recorded account had, and line 4 its lost body.
	substitute := map[string]string{id.FindString(recorded[0].Path): ip.ID, "163.172.160.190": ip.Address, "6d3c053e-c728-4294-b23a-560b62a4d592": server.ImageID}
	for _, line := range []int{3, 4, 17, 18} {
		substitute[id.FindString(recorded[line-1].Path)] = server.ID
	}
	recorded[3].Request = json.RawMessage(`{"volume_id":"11111111-1111-1111-1111-111111111111"}`)

	ours := regexp.MustCompile(`^/(instance|ipam|lb|marketplace|vpc)/|^/block/.*/volumes/|^/iam/.*/ssh-keys`)
	options := replay.Options{Substitute: substitute, Skip: func(e replay.Exchange) bool { return e.Line == 1 || !ours.MatchString(e.Path) }}
	t.Logf("%d exchanges agree", replay.Run(t, c, recorded, options))

	// The advice on reverse names is in the simulator's own words.
	replay.Run(t, c, recorded[:1], replay.Options{Substitute: substitute, Vary: []string{"help_message"}})
}

// The simulator gives a node no public IPv6 address, and keeps it in a range of its own.
func TestNodeServerRecording(t *testing.T) {
	c, options := scwtest.New(t, "fixed_bounds=keep"), infrastructureOptions()
	options.Substitute = map[string]string{`"1.35.0"`: `"1.35.3"`}
	options.Ignore = append(options.Ignore, "conditions", "public_ips")
	options.Vary = append(options.Vary, "nodes.name", "ips.address", "log_level", "upgrade_available", "iam_nodes_group_id", "public_ip.tags")
	options.Extra = append(options.Extra, "error_message", "labels", "taints", "startup_taints", "skip_nodes_with_local_storage", "log_level")
	t.Logf("%d exchanges agree", replay.Run(t, c, replay.Load(t, "scaleway/pool-autoscaling-node-server.jsonl"), options))
}
