package instance_test

import (
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

const volumes = scwtest.Instance + "/volumes"

func TestWhatOutlivesAServer(t *testing.T) {
	for end, localVolumes := range map[string]string{"DELETE": "1", "by hand": "1", "terminate": "0"} {
		t.Run(end, func(t *testing.T) {
			c := scwtest.New(t)
			s, path := add(c, instance.ServerSpec{LocalRoot: true, IPID: c.Instance.AddIP(instance.IP{}).ID})
			c.NoError(c.Instance.AttachVolume(s.ID, c.Block.AddVolume(block.Spec{}).ID))
			switch end {
			case "DELETE":
				c.NoError(c.Instance.SetState(s.ID, instance.Stopped))
				c.Call(204, "DELETE", path, "")
			case "by hand":
				c.Call(204, "DELETE", "/_sim/servers/"+s.ID, "")
			default:
				act(c, 202, path, end)
			}
			c.Settle()
			left := c.Inventory().Billed().Created()
			c.Equal(len(left.OfKind(instance.KindVolume)), localVolumes)
			c.Equal(len(left.OfKind(instance.KindServer)), "0")
			c.Equal(left.OfKind(block.KindVolume)[0].State, block.Available)
			c.Equal(left.OfKind(instance.KindIP)[0].State, "detached")
		})
	}
}

func TestVolumeStaysInUseAfterItsServer(t *testing.T) {
	c := scwtest.New(t)
	s, path := add(c, instance.ServerSpec{State: instance.Stopped})
	root := scwtest.Block + "/" + s.RootVolumeID
	c.NoError(c.Block.HoldInUse(s.RootVolumeID, time.Minute))
	c.Call(204, "DELETE", path, "")
	c.Advance(time.Minute)
	c.Get(root).Is("status", "in_use").Is("references.*.status", "[detaching]")
	c.Call(412, "DELETE", root, "")
	c.Advance(time.Second)
	c.Call(204, "DELETE", root, "")
}

func TestVolumeRoutesKnowOnlyLocalVolumes(t *testing.T) {
	c := scwtest.New(t)
	s, _ := add(c, instance.ServerSpec{})
	for _, method := range []string{"GET", "PATCH", "DELETE"} {
		c.Call(404, method, volumes+"/"+s.RootVolumeID, "").Is("resource", "instance_volume")
	}
	c.Get(volumes).Is("volumes", "[]")
	for _, kind := range []string{"b_ssd", "sbs_volume"} {
		c.Call(400, "POST", volumes, `{"volume_type":%q,"size":10000000000}`, kind).Is("details.0.argument_name", "volume_type")
	}

	local, _ := add(c, instance.ServerSpec{LocalRoot: true})
	c.Call(404, "GET", scwtest.Block+"/"+local.RootVolumeID, "")
	c.Call(412, "DELETE", volumes+"/"+local.RootVolumeID, "")
	c.Call(200, "PATCH", volumes+"/"+local.RootVolumeID, `{"tags":["ours"]}`)
	c.Get(volumes+"?tags=ours&name=Noble").Is("volumes.*.size", "[10000000000]")
	c.Get(volumes+"?tags=theirs").Is("volumes", "[]")
}

func TestAttachAndDetach(t *testing.T) {
	c := scwtest.New(t)
	s, path := add(c, instance.ServerSpec{})
	_, other := add(c, instance.ServerSpec{})
	id := c.Block.AddVolume(block.Spec{}).ID
	const typed, plain = `{"volume_id":%q,"volume_type":"sbs_volume"}`, `{"volume_id":%q}`

	c.Call(404, "POST", path+"/attach-volume", plain, id).Is("resource", "instance_volume")
	c.Call(400, "POST", path+"/attach-volume", `{"volume_type":"sbs_volume"}`)
	c.Call(412, "POST", path+"/attach-volume", plain, c.Instance.AddVolume(instance.Volume{}).ID)
	c.Call(200, "POST", path+"/attach-volume", typed, id).Is("server.volumes.1.state", "attaching")
	act(c, 412, path, "poweroff")
	c.Advance(time.Second)
	c.Call(412, "POST", other+"/attach-volume", typed, id)
	c.Call(400, "POST", path+"/attach-volume", typed, id)

	c.Call(412, "POST", path+"/detach-volume", plain, s.RootVolumeID)
	c.Call(200, "POST", path+"/detach-volume", plain, id)
	c.Call(412, "POST", other+"/attach-volume", typed, id)
	c.Advance(5 * time.Second)
	c.Call(200, "POST", other+"/attach-volume", typed, id)
}
