//go:build unix

package langhost_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/langhost"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// start hosts a program that would fail the check of its digest, and returns a client as Pulumi has one.
func start(t *testing.T, mayRun bool) (pulumirpc.LanguageRuntimeClient, string) {
	binary := cache.File{Path: tk.WriteFile(t, filepath.Join(t.TempDir(), "program"), "changed")}
	binary.Content = verify.Bytes([]byte("fetched"))
	plugin := pulumidist.Plugin{Kind: "resource", Name: "own", Version: "1.0.0", Server: "https://get.example"}
	address, stop, err := langhost.Start(langhost.Program{
		Binary: binary, Project: "site", Stack: "dev", Plugins: []pulumidist.Plugin{plugin}, MayRun: mayRun,
	})
	tk.OK(t, err)
	t.Cleanup(stop)
	conn := tk.Must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return pulumirpc.NewLanguageRuntimeClient(conn), strings.TrimPrefix(address, "unix:")
}

func request(stack string) *pulumirpc.RunRequest {
	return &pulumirpc.RunRequest{Project: "site", Stack: stack, Args: []string{"127.0.0.1:1"}}
}

func TestNoOtherUserCanReachTheHost(t *testing.T) {
	_, socket := start(t, true)
	tk.Equal(t, "its folder's mode", tk.Must(os.Stat(filepath.Dir(socket))).Mode().Perm(), 0o700)
}

func TestOnlyTheExpectedRunIsAllowed(t *testing.T) {
	host, _ := start(t, true)
	_, err := host.Run(t.Context(), request("prod"))
	tk.Equal(t, "another stack", status.Code(err), codes.PermissionDenied)
	host, _ = start(t, false)
	_, err = host.Run(t.Context(), request("dev"))
	tk.Equal(t, "an operation on state alone", status.Code(err), codes.PermissionDenied)
}

func TestTheProgramIsHashedJustBeforeItRuns(t *testing.T) {
	host, _ := start(t, true)
	tk.Contains(t, tk.Must(host.Run(t.Context(), request("dev"))).GetError(), "is damaged")
}

func TestAPluginIsNamedWithoutItsServer(t *testing.T) {
	host, _ := start(t, true)
	named := tk.Must(host.GetRequiredPackages(t.Context(), &pulumirpc.GetRequiredPackagesRequest{})).GetPackages()[0]
	tk.Equal(t, "the version", named.GetVersion(), "1.0.0")
	tk.Equal(t, "the server", named.GetServer(), "")
}
