package tofu

import (
	"errors"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestALocksMessageHasTheCommand(t *testing.T) {
	const complaint = "Error: Error acquiring the state lock\n\nError message: 412, RequestID: 17\n" +
		"\x1b[31m│\x1b[0m Lock Info:\n\x1b[31m│\x1b[0m   ID:        a-1\n  Path: b/k\n" +
		"  Who:       me@ci\n  Created:   2020-01-02 03:22:15.342586554 +0000 UTC\n"
	x := &execution{engine: &Engine{}, cli: tofucli.CLI{Tool: contract.TofuTool}}
	x.task = engine.Task{ManifestPath: "app.yaml", ModuleDir: "infra"}
	x.task.LockTimeout = time.Minute
	failure := errors.New("exit status 1")
	for want, state := range map[string]backend.Backend{
		`planton unlock --stack a/b.tfstate --backend-url "s3://b?endpoint=http://h:1&region=auto" a-1`: {
			Type: "s3", Bucket: "b", Key: "a/b.tfstate", Region: "auto", Endpoint: "http://me:hunter2@h:1",
		},
		"planton unlock --backend-key app --backend-url gs://b a-1":    {Type: "gcs", Bucket: "b", Key: "app"},
		"planton tofu force-unlock -f app.yaml --module-dir infra a-1": {},
		"ends with the process that holds it":                          {Type: "local", Key: "/a.tfstate"},
	} {
		x.backend = state
		tk.Is(t, x.explainLock(failure, []byte(complaint)), fault.ErrConflict, "after 1m0s. me@ci took the", want)
	}
	tk.Equal(t, "another failure", x.explainLock(failure, []byte("Error: Lock Info: ID: 1")), failure)
	x.task.LockTimeout = 0
	tk.Equal(t, "with no wait", x.explainLock(failure, []byte(complaint)), failure)
}
