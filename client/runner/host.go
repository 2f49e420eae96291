package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// host is Pulumi's language runtime for one run. The stock Go host insists on a
// Go toolchain even for a binary; this one only has to start it.
type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	binary  download.File
	stack   stack
	plugins []pulumidist.Plugin
	env     []string
	dir     string
	// mayRun is false for operations that work from state alone.
	mayRun bool
	masker *mask.Masker

	address string
	close   func()
	running atomic.Pointer[context.CancelFunc]
}

// startHost listens on a socket in a private folder. The protocol has no
// authentication and the program holds credentials, so a TCP port would let any
// local user run it.
func startHost(h *host) (*host, error) {
	dir, err := clientconfig.MakeSocketDir()
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "host")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		os.RemoveAll(dir)
		return nil, fmt.Errorf("open a socket for Pulumi: %w", err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(400<<20), grpc.WaitForHandlers(true))
	pulumirpc.RegisterLanguageRuntimeServer(server, h)
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	h.address, h.close = "unix:"+filepath.ToSlash(socket), func() {
		server.Stop()
		os.RemoveAll(dir)
	}
	return h, nil
}

func (h *host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

// GetRequiredPackages gives each provider its version, which some SDKs do not send themselves.
func (h *host) GetRequiredPackages(context.Context, *pulumirpc.GetRequiredPackagesRequest) (*pulumirpc.GetRequiredPackagesResponse, error) {
	response := &pulumirpc.GetRequiredPackagesResponse{}
	for _, p := range h.plugins {
		// The server is left to the SDK. Naming it here would add it to the provider's inputs, and show as a change.
		response.Packages = append(response.Packages, &pulumirpc.PackageDependency{Name: p.Name, Kind: p.Kind, Version: p.Version})
	}
	return response, nil
}

func (h *host) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	if cancel := h.running.Load(); cancel != nil {
		(*cancel)()
	}
	return &emptypb.Empty{}, nil
}

// exitLogged is the status of a program that has already told the engine what went wrong.
const exitLogged = 32

func (h *host) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	expected := h.mayRun && req.GetProject() == h.stack.project && req.GetStack() == h.stack.name && len(req.GetArgs()) > 0
	if !expected || !h.running.CompareAndSwap(nil, &cancel) {
		return nil, status.Error(codes.PermissionDenied, "planton did not expect to run the program now")
	}
	defer h.running.Store(nil)
	// Minutes may have passed at a prompt since the binary was last hashed.
	if err := h.binary.Check(); err != nil {
		return &pulumirpc.RunResponse{Error: err.Error()}, nil // the protocol carries it in the response
	}
	engine, err := grpc.NewClient(req.GetArgs()[0], grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	output := &engineLog{ctx: context.WithoutCancel(ctx), engine: pulumirpc.NewEngineClient(engine), masker: h.masker}
	defer output.flush()

	cmd := exec.CommandContext(ctx, h.binary.Path)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.dir, slices.Concat(h.env, programEnv(req)), output, output
	cmd.Cancel, cmd.WaitDelay = func() error { interrupt(cmd.Process); return nil }, 5*time.Second
	isolate(cmd) // the engine decides when the program stops
	switch err := cmd.Run(); {
	case err == nil:
		return &pulumirpc.RunResponse{}, nil
	case cmd.ProcessState.ExitCode() == exitLogged:
		return &pulumirpc.RunResponse{Bail: true}, nil
	default:
		return &pulumirpc.RunResponse{Error: "the component failed: " + err.Error()}, nil
	}
}

// programEnv is how Pulumi's Go SDK learns what it is running for.
func programEnv(req *pulumirpc.RunRequest) (env []string) {
	config, _ := json.Marshal(req.GetConfig()) // strings always encode
	secrets, _ := json.Marshal(req.GetConfigSecretKeys())
	for name, value := range map[string]string{
		"ORGANIZATION": req.GetOrganization(), "PROJECT": req.GetProject(), "STACK": req.GetStack(),
		"ROOT_DIRECTORY": req.GetInfo().GetRootDirectory(), "CONFIG": string(config), "CONFIG_SECRET_KEYS": string(secrets),
		"DRY_RUN": strconv.FormatBool(req.GetDryRun()), "PARALLEL": strconv.Itoa(int(req.GetParallel())),
		"MONITOR": req.GetMonitorAddress(), "ENGINE": req.GetArgs()[0],
	} {
		if value != "" && value != "null" {
			env = append(env, "PULUMI_"+name+"="+value)
		}
	}
	return env
}

// engineLog passes the program's output to Pulumi by lines. Pulumi hides secrets
// in it, and shows it without garbling its own display or its --json.
type engineLog struct {
	ctx     context.Context
	engine  pulumirpc.EngineClient
	masker  *mask.Masker
	pending []byte
}

func (l *engineLog) Write(p []byte) (int, error) {
	l.pending = append(l.pending, p...)
	if bytes.HasSuffix(p, []byte("\n")) || len(l.pending) > 64<<10 {
		l.flush()
	}
	return len(p), nil
}

func (l *engineLog) flush() {
	if len(l.pending) > 0 {
		ctx, cancel := context.WithTimeout(l.ctx, 5*time.Second)
		defer cancel()
		text := strings.ToValidUTF8(l.masker.String(string(l.pending)), "?")
		// If the engine has gone, there is nobody to tell.
		_, _ = l.engine.Log(ctx, &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_INFO, StreamId: 1, Message: text})
		l.pending = l.pending[:0]
	}
}
