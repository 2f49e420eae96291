package mirror

import (
	"bytes"
	"fmt"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func descriptorsOf(source, tag string) item {
	return item{Name: tk.Name(source + "/" + tag + "/" + contract.DescriptorsAsset("localsite"))}
}

func (r *rig) publishTwin(tag string) (twin, descriptors item) {
	twin = r.publish(tag+"/localsite", generation.ProjectPlanton.Embed(tk.Data(1, 4096)))
	return twin, descriptorsOf(twin.Source(), tag)
}

func TestDescriptorsAreDerivedFromTheBinary(t *testing.T) {
	r := start(t, nil)
	twin, descriptors := r.publishTwin("v0.3.26")
	got := r.want(200, descriptors.download()).body
	tk.Contains(t, string(got), "LocalSiteStackInput")
	tk.Contains(t, string(r.want(200, descriptors.resolve()).body), "derived from "+twin.String())

	r.serves(descriptorsOf(twin.Source(), "v0.3.26-terraform.localsite.20260117.0").download(), got)
	tk.Equal(t, "downloads of the binary", r.hub.Downloads(twin.Name), 1)

	r.publish("v0.3.27/localsite", tk.Data(1, 4096))
	tk.Contains(t, string(r.want(404, descriptorsOf(twin.Source(), "v0.3.27").resolve()).body), "holds no schema")
	r.want(404, descriptorsOf(twin.Source(), "v0.3.28").resolve())
}

func TestMoreDerivationsThanDownloadsAllEnd(t *testing.T) {
	r := start(t, nil)
	var all sync.WaitGroup
	for i := range 40 {
		_, descriptors := r.publishTwin(fmt.Sprint("v0.2.", i))
		all.Go(func() { tk.Equal(t, "status", r.do("GET", descriptors.resolve(), nil).status, 200) })
	}
	all.Wait()
}

func TestDescriptorsComeFromTheCatalogIfThereIsOne(t *testing.T) {
	r := start(t, nil)
	catalog := fakehub.CatalogBundle("v0.6.30", generation.Described("A folder of pages."))
	r.downloads.Put("/releases/v0.6.30/content/catalog-bundle.zip", catalog)
	got := r.want(200, descriptorsOf(contract.CurrentSource, "v0.6.30").download()).body
	tk.Equal(t, "has the comment", bytes.Contains(got, []byte("A folder of pages.")), true)
}

func TestABlockOnTheBinaryReachesItsDescriptors(t *testing.T) {
	parent := start(t, nil)
	child := start(t, parent.hub, "parent", parent.front.URL)
	twin, descriptors := parent.publishTwin("v0.3.26")
	child.want(200, descriptors.resolve())
	child.want(404, twin.byDigest())

	for _, r := range []*rig{child, parent} {
		r.decide(wire.Event{Kind: wire.Block, Subject: twin.digest().String(), Reason: "bad"})
		r.want(403, descriptors.download())
	}
	_, notYetDerived := parent.publishTwin("v0.3.27") // the same bytes
	parent.want(403, notYetDerived.download())
}

func TestARuleOnTheBinaryReachesItsDescriptors(t *testing.T) {
	r := start(t, nil, "file", "rules: [{name: no-pulumi, action: deny, asset: ['pulumi-*']}]")
	twin, descriptors := r.publishTwin("v0.3.26")
	tk.Contains(t, string(r.want(403, descriptors.resolve()).body), "no-pulumi")
	tk.Equal(t, "downloads of the binary", r.hub.Downloads(twin.Name), 0)
}

func TestThePrivateBinarysDescriptorsArePrivate(t *testing.T) {
	r := start(t, nil, "github-token", "secret")
	twin, descriptors := r.publishTwin("v0.3.26")
	r.hub.MakePrivate(twin.Source(), "secret")
	r.want(401, descriptors.download())
	r.want(200, descriptors.download(), bearer(adminToken)...)
}

func TestOfflineDescriptorsComeFromWhatIsHeld(t *testing.T) {
	r := start(t, nil)
	twin, descriptors := r.publishTwin("v0.3.26")
	r.want(200, twin.resolve())
	r.config.Settings["offline"] = "true"
	r.forget()
	r.want(200, descriptors.download())

	lacking := descriptorsOf(twin.Source(), "v0.3.27")
	tk.Contains(t, string(r.do("GET", lacking.resolve(), nil).body), "offline", lacking.Asset())
	wants := string(r.want(200, "/v1/admin/wants", bearer(adminToken)...).body)
	tk.Contains(t, wants, lacking.String())
	tk.Lacks(t, wants, "pulumi-")
}
