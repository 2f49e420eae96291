package derive_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

const summaryKey = "linked/acme/tools/v1.json"

// components returns those of one release. Each is said to link its own version of a module, and one that all share.
func (f *fixture) components(n int) (records []artifact.Record) {
	for i := range n {
		a := storetest.NewAsset(fmt.Sprintf("acme/tools/v1/pulumi-k%d_linux_amd64.gz", i), []byte{byte(i)})
		const format = `{"go":"go1.26","modules":[{"path":"shared","version":"v9"},{"path":"own","version":"v%d"}]}`
		f.Write("modules/"+a.Digest().Hex()+".json", fmt.Sprintf(format, i))
		records = append(records, a.Record)
	}
	return records
}

func (f *fixture) expectModules(records []artifact.Record) {
	f.t.Helper()
	linked := tk.Must(f.deriver.ModulesOf(f.t.Context(), records))
	for i, r := range records {
		got := fmt.Sprint(linked[r.Content.Digest])
		tk.Equal(f.t, r.Name.Asset(), got, fmt.Sprintf("{go1.26  [{shared v9 } {own v%d }]}", i))
	}
}

func TestAReleasesModulesCostOneRequestAfterARestart(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		records := f.components(20)
		f.expectModules(records[:10])
		f.expectModules(records)
		f.start()
		tk.Equal(t, "calls", f.Calls(func() { f.expectModules(records) }), "get linked")
		tk.Equal(t, "calls the second time", f.Calls(func() { f.expectModules(records) }), "")
	})
}

func TestADamagedSummaryIsMadeAgain(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		records := f.components(2)
		const format = `{"format":1,"builds":[{"modules":[7],"contents":["%s"]}]}`
		for _, damage := range []string{"damaged", fmt.Sprintf(format, records[0].Content.Digest)} {
			f.Write(summaryKey, damage)
			f.start()
			tk.Equal(t, "writes", f.Calls(func() { f.expectModules(records) }, "put"), "put linked")
		}
	})
}

func TestANewerSummaryIsLeftAlone(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		records := f.components(2)
		f.Write(summaryKey, `{"format":2}`)
		tk.Equal(t, "writes", f.Calls(func() { f.expectModules(records) }, "put"), "")
	})
}

func TestASummaryLeavesOutWhatIsLostAndFailsInAnOutage(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		records := append(f.components(2), first.Record)
		tk.Equal(t, "known", len(tk.Must(f.deriver.ModulesOf(t.Context(), records))), 2)
		f.Fail("get", "")
		_, err := f.deriver.ModulesOf(t.Context(), records)
		tk.Is(t, err, artifact.ErrUnavailable)
	})
}
