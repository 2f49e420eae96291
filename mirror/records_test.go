package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func (r *rig) recordFile(i item) string {
	return tk.Must(filepath.Glob(r.dir("store", "records", i.String(), "*")))[0]
}

// loseCopiesOfRecords leaves the store's files as the only ones.
func (r *rig) loseCopiesOfRecords() {
	tk.OK(r, os.RemoveAll(r.dir("store", "journal")))
	r.forget("index.db")
}

func textOf(path string) string { return string(tk.Must(os.ReadFile(path))) }

func TestVerifyRewritesADamagedRecordFromTheIndex(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, file string, i item){
		"junk":    func(t *testing.T, file string, _ item) { tk.WriteFile(t, file, "junk") },
		"empty":   func(t *testing.T, file string, _ item) { tk.WriteFile(t, file, "{}") },
		"removed": func(t *testing.T, file string, _ item) { tk.OK(t, os.Remove(file)) },
		"other content": func(t *testing.T, file string, i item) {
			tk.WriteFile(t, file, strings.Replace(textOf(file), i.digest().Hex(), strings.Repeat("a", 64), 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			i := r.held("v1/a", tk.Data(1, 1000))
			r.hub.Delete(i.Name)
			file := r.recordFile(i)
			sound := textOf(file)
			damage(t, file, i)
			for _, job := range []wire.Job{{}, {Repair: true, DryRun: true}} {
				_, err := r.try("verify", job)
				tk.Is(t, err, artifact.ErrCorrupt, i.String(), "--repair")
			}
			report := tk.Must(r.try("verify", wire.Job{Repair: true}))
			tk.Equal(t, "repaired", report.Totals["repaired"].Count, 1)
			tk.Equal(t, "the record", textOf(file), sound)
		})
	}
}

func TestAnIndexOfADamagedRecordDoesNotOverwriteItsBackup(t *testing.T) {
	r := start(t, nil)
	i := r.held("v1/a", tk.Data(1, 1000))
	file := r.recordFile(i)
	sound := textOf(file)
	tk.WriteFile(t, file, strings.Replace(sound, i.digest().Hex(), strings.Repeat("a", 64), 1))
	r.loseCopiesOfRecords()
	r.want(200, "/v1/records")
	r.want(200, i.resolve())
	tk.WriteFile(t, file, sound)
	_, err := r.try("verify", wire.Job{Repair: true})
	tk.Is(t, err, artifact.ErrCorrupt, "index.db")
	tk.Equal(t, "the record", textOf(file), sound)
}

func TestOnlyItsOwnBytesFromTheOriginMendARecord(t *testing.T) {
	r := start(t, nil)
	i := r.held("v1/a", tk.Data(1, 1000))
	file := r.recordFile(i)
	tk.WriteFile(t, file, "junk")
	r.loseCopiesOfRecords()

	r.publish("v1/a", tk.Data(2, 1000))
	_, err := r.try("verify", wire.Job{Repair: true})
	tk.Is(t, err, artifact.ErrCorrupt, "other bytes")
	r.want(502, i.download())
	tk.Equal(t, "the record", textOf(file), "junk")

	r.hub.Put(i.Name, i.original)
	tk.Must(r.try("verify", wire.Job{Repair: true}))
	r.loseCopiesOfRecords()
	r.serves(i.download(), i.original)
	tk.Equal(t, "records", len(tk.Must(os.ReadDir(filepath.Dir(file)))), 1)
}

func TestPublishingAgainMendsARecord(t *testing.T) {
	r := start(t, nil, "hosted", "acme/own")
	data := tk.Data(1, 1000)
	r.publishOwnFile(data)
	tk.WriteFile(t, tk.Must(filepath.Glob(r.dir("store", "records", "acme", "own", "*", "*", "*")))[0], "junk")
	r.loseCopiesOfRecords()
	r.publishOwnFile(data)
	r.serves(ownFile, data)
}

func TestARecordOfANewerFormatIsLeftAlone(t *testing.T) {
	const marked, unmarked = `{"format":2,"content":"blake3:00"}`, "\x00\x02"
	for name, record := range map[string]string{"marked": marked, "in a newer store": unmarked} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			i := r.held("v1/a", tk.Data(1, 1000))
			file := r.recordFile(i)
			tk.WriteFile(t, file, record)
			if record == unmarked {
				tk.WriteFile(t, r.dir("store", "format.json"), `{"format":2}`)
			}
			_, err := r.try("verify", wire.Job{Repair: true})
			tk.Is(t, err, artifact.ErrRefused, "upgrade")
			if record == marked {
				r.loseCopiesOfRecords()
				for _, job := range []string{"verify", "gc"} {
					_, err = r.try(job, wire.Job{Repair: true})
					tk.Is(t, err, artifact.ErrRefused, "upgrade")
				}
				wants := r.want(200, "/v1/admin/wants", bearer(adminToken)...)
				tk.Equal(t, "wants", strings.TrimSpace(string(wants.body)), "[]")
			}
			tk.Equal(t, "the record", textOf(file), record)
		})
	}
}
