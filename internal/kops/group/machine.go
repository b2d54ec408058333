package group

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// The kinds of public address.
const (
	DynamicIP  = "dynamic"
	FlexibleIP = "flexible"
	NoIP       = "none"
)

// The types of root volume.
const (
	LocalRoot    = "l_ssd"
	StandardRoot = "sbs_5k"
	FastRoot     = "sbs_15k"
)

// NoUserData is the digest of a server that has none.
const NoUserData = "none"

// Digest condenses user data into a mark.
func Digest(content string) string {
	if content == "" {
		return NoUserData
	}
	return ownership.Digest(map[string]string{"content": content})
}

// UserData is what members should have booted with.
type UserData struct {
	Content string
	// Version stands for write-only content, which may differ from run to run.
	Version *int
	// Any accepts every member: those of an import whose user data is not configured.
	Any bool
}

func (u UserData) mark() string {
	if u.Version != nil {
		return ownership.Digest(map[string]string{"version": strconv.Itoa(*u.Version)})
	}
	return Digest(u.Content)
}

// matches also accepts equal content, so that moving it to the write-only argument replaces nothing.
func (u UserData) matches(mark string) bool {
	return mark == u.mark() || u.Content != "" && mark == Digest(u.Content)
}

// Template is the machine that a configuration asks for.
type Template struct {
	NodeType string
	// Image is a label or an ID, and ImageID what it stands for, once resolved.
	Image, ImageID string
	// An empty RootType or a RootGB of 0 accepts any.
	RootType                    string
	RootGB                      int64
	PublicIP                    string
	NetworkID, PlacementGroupID string
	UserData                    UserData
	Triggers                    map[string]string
}

func (t Template) imageLabel() string {
	if scaleway.UUID(t.Image) != "" {
		return ""
	}
	return t.Image
}

// Machine is what a member is made of. What is not known of it is empty, and differs from nothing.
type Machine struct {
	NodeType   string `json:"node_type"`
	ImageID    string `json:"image_id"`
	ImageLabel string `json:"image_label"`
	RootType   string `json:"root_type"`
	RootGB     int64  `json:"root_gb"`
	// Both are set on a server that someone has lent a reserved address.
	Dynamic          bool     `json:"dynamic"`
	Flexible         bool     `json:"flexible"`
	NetworkIDs       []string `json:"network_ids"`
	PlacementGroupID string   `json:"placement_group_id"`
	UserData         string   `json:"user_data"`
	Triggers         string   `json:"triggers"`
}

// digest leaves out the image's label, which is known for some members only.
// Its text is a stored format, so a new field may only be added where it is set.
func (m Machine) digest() string {
	fields := []string{
		jsonField("node_type", m.NodeType), jsonField("image_id", m.ImageID), jsonField("image_label", ""),
		jsonField("root_type", m.RootType), jsonField("root_gb", m.RootGB), jsonField("dynamic", m.Dynamic), jsonField("flexible", m.Flexible),
		jsonField("network_ids", m.NetworkIDs), jsonField("placement_group_id", m.PlacementGroupID),
		jsonField("user_data", m.UserData), jsonField("triggers", cmp.Or(m.Triggers, ownership.Digest())),
	}
	return ownership.Digest(map[string]string{"machine": "{" + strings.Join(fields, ",") + "}"})
}

func jsonField[Value string | int64 | bool | []string](name string, value Value) string {
	text, _ := json.Marshal(value) // these types can always be encoded
	return `"` + name + `":` + string(text)
}

// PublicIP gives the machine's kind of address.
func (m Machine) PublicIP() string {
	switch {
	case m.Flexible:
		return FlexibleIP
	case m.Dynamic:
		return DynamicIP
	}
	return NoIP
}

// Satisfies reports a machine that needs no replacing. Any version of a label's image will do.
func (m Machine) Satisfies(t Template) bool {
	image := m.ImageID == "" || m.ImageID == t.ImageID || m.ImageLabel != "" && m.ImageLabel == t.imageLabel()
	disk := agree(m.RootType, t.RootType) && agree(m.RootGB, t.RootGB)
	address := m.PublicIP() == t.PublicIP || m.Dynamic && t.PublicIP == DynamicIP
	network := slices.Contains(m.NetworkIDs, t.NetworkID) || t.NetworkID == "" && len(m.NetworkIDs) == 0
	inputs := (t.UserData.Any || t.UserData.matches(m.UserData)) && agree(m.Triggers, ownership.Digest(t.Triggers))
	return scaleway.SameType(m.NodeType, t.NodeType) && image && disk && address && network && inputs && m.PlacementGroupID == t.PlacementGroupID
}

func agree[T comparable](a, b T) bool {
	var unset T
	return a == b || a == unset || b == unset
}
