package exoscale

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// What a new pool gets when the configuration does not say.
const (
	DefaultDiskGiB = 50
	DefaultPrefix  = "pool"
	// DefaultMaxPods is the kubelet's own limit, which applies to a pool that sets none.
	DefaultMaxPods = 110
)

const (
	maxUserData         = 32768
	maxUnzippedUserData = 16 << 20
	maxTaintValue       = 255
)

// Spec is what the configuration wants. IDs are in lower case, and lists are sorted.
type Spec struct {
	Properties
	Machine Machine
	// UserData is as configured. It is sent when Machine.UserData, its digest, differs from the pool's.
	UserData string
	Size     scaling.Size
	scaling.Intent
}

// Properties are the parts of a pool that change with no member replaced.
type Properties struct {
	Name, Description, Prefix string
	Labels                    map[string]string
	// Taints are "value:Effect" by key.
	Taints                     map[string]string
	SecurityGroups, ElasticIPs []string
	// MinAvailable is nil for "as it is".
	MinAvailable *int
	// StorageLVM can only be set at creation.
	StorageLVM bool
}

// Machine is what members are made of. In a Spec, an empty Template, DiskGiB, MaxPods,
// UserData or field of ImageGC means "as it is". On a pool, empty Triggers mean "not recorded".
type Machine struct {
	// Type and Template show on each member. The rest is known only from the pool's record.
	Type, Template string

	DiskGiB                int64
	IPv6                   bool
	SSHKey, DeployTarget   string
	AntiAffinity, Networks []string
	ImageGC                ImageGC
	// NoImageGC is set in a Spec whose empty ImageGC does not mean "as it is".
	NoImageGC  bool `json:"-"`
	MIGProfile string
	MaxPods    int64 `json:",omitempty"`
	// UserData and Triggers are digests.
	UserData, Triggers string
}

// ImageGC is the kubelet's image garbage collection.
type ImageGC struct {
	High   int64  `json:"high-threshold,omitempty"`
	Low    int64  `json:"low-threshold,omitempty"`
	MinAge string `json:"min-age,omitempty"`
}

// kubeletImageGC holds the kubelet's own defaults, which SKS may report for a pool that sets none.
var kubeletImageGC = ImageGC{High: 85, Low: 80, MinAge: "2m"}

// SameAge reports whether two spellings are one duration.
func SameAge(a, b string) bool { return age(a) == age(b) }

func age(text string) string {
	if d, err := time.ParseDuration(text); err == nil {
		return d.String()
	}
	return text
}

// transition gives the pool's machine and the wanted one, each with its gaps filled from the other.
func transition(pool, wanted Machine) (from, to Machine) {
	pool.Triggers = cmp.Or(pool.Triggers, wanted.Triggers)
	wanted.Template, wanted.DiskGiB = cmp.Or(wanted.Template, pool.Template), cmp.Or(wanted.DiskGiB, pool.DiskGiB)
	wanted.UserData = cmp.Or(wanted.UserData, pool.UserData)
	wanted.MaxPods = cmp.Or(wanted.MaxPods, pool.MaxPods)
	if wanted.NoImageGC {
		return pool, wanted
	}
	gc := &wanted.ImageGC
	gc.High, gc.Low = cmp.Or(gc.High, pool.ImageGC.High), cmp.Or(gc.Low, pool.ImageGC.Low)
	if gc.MinAge == "" || SameAge(gc.MinAge, pool.ImageGC.MinAge) {
		gc.MinAge = pool.ImageGC.MinAge
	}
	return pool, wanted
}

// maxPods is the limit that a node of this machine runs with.
func (m Machine) maxPods() int64 { return cmp.Or(m.MaxPods, DefaultMaxPods) }

// digest condenses what members do not show, apart from MaxPods (see maxPodsMarker). It is a stored format.
func (m Machine) digest() string {
	fields := map[string]string{
		"disk": strconv.FormatInt(m.DiskGiB, 10), "ipv6": strconv.FormatBool(m.IPv6), "ssh-key": m.SSHKey, "deploy-target": m.DeployTarget,
		"anti-affinity": strings.Join(m.AntiAffinity, ","), "networks": strings.Join(m.Networks, ","), "mig": m.MIGProfile,
		"gc-high": strconv.FormatInt(m.ImageGC.High, 10), "gc-low": strconv.FormatInt(m.ImageGC.Low, 10), "gc-age": age(m.ImageGC.MinAge),
		"user-data": m.UserData, "triggers": m.Triggers,
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return ownership.Digest(fields)
}

// encodeUserData gives what the API takes. As in the official provider, text that is already base64 goes as it is.
func encodeUserData(text string) string {
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil && len(raw) > 0 {
		return base64.StdEncoding.EncodeToString(raw)
	}
	return base64.StdEncoding.EncodeToString([]byte(text))
}

// userDataContent is what an instance would run, in whichever form it was given.
func userDataContent(text string) string {
	raw, _ := base64.StdEncoding.DecodeString(encodeUserData(text))
	if zipped, err := gzip.NewReader(bytes.NewReader(raw)); err == nil {
		if plain, err := io.ReadAll(io.LimitReader(zipped, maxUnzippedUserData)); err == nil && len(plain) < maxUnzippedUserData {
			return string(plain)
		}
	}
	return string(raw)
}

// UserDataDigest is the Machine.UserData of a text. It is never empty.
func UserDataDigest(text string) string {
	return ownership.Digest(map[string]string{"user-data": userDataContent(text)})
}

// CheckUserData explains user data that is too long, without quoting it.
func CheckUserData(text string) error {
	if length := len(encodeUserData(text)); length > maxUserData {
		return fmt.Errorf("it has %d characters in base64 and the limit is %d; shorten it, or pass it through base64gzip()", length, maxUserData)
	}
	return nil
}

// splitTaint reads "value:Effect". The API allows a colon in the value, and no effect has one.
func splitTaint(text string) (value, effect string) {
	i := strings.LastIndex(text, ":")
	if i < 0 {
		return "", text
	}
	return text[:i], text[i+1:]
}

// CheckTaint explains a "value:Effect" that the API would refuse.
func CheckTaint(text string) error {
	value, effect := splitTaint(text)
	if value == "" {
		return fmt.Errorf(`%q is not a taint; write "<value>:<effect>", like "true:NoSchedule", since SKS needs both`, text)
	}
	if length := utf8.RuneCountInString(value); length > maxTaintValue {
		return fmt.Errorf("the taint's value has %d characters; shorten it to %d", length, maxTaintValue)
	}
	return kubemeta.CheckEffect(effect)
}

// CheckTaintForKubernetes explains a "value:Effect" whose value the API takes but a Node may not have.
func CheckTaintForKubernetes(text string) error {
	value, _ := splitTaint(text)
	return kubemeta.CheckValue(value)
}

func familyOf(instanceType string) string {
	family, _, _ := strings.Cut(TypeName(instanceType), ".")
	return family
}

// migKey is the API's name for the GPU of a type that can be partitioned; else empty.
func migKey(instanceType string) string {
	return map[string]string{"gpua30": "a30.24gb", "gpurtx6000pro": "rtxpro6000.96gb", "gpub300": "b300.269gb"}[familyOf(instanceType)]
}

// NodesFlag is the value of cluster-autoscaler's --nodes for a pool of count members, or "" for an empty one.
// The autoscaler also counts the members that a blue-green rollout keeps, so both bounds are higher by that many.
func NodesFlag(name string, size scaling.Size, count, kept int) string {
	low, high := size.Range(count)
	if low == 0 {
		return ""
	}
	return fmt.Sprintf("%d:%d:%s", low+kept, high+kept, name)
}
