// Package langhost is Pulumi's language runtime for one run. The stock Go host
// insists on a Go toolchain even for a binary; this one only has to start it.
package langhost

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
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Program is what a host may run, and for which stack.
type Program struct {
	Binary         cache.File
	Project, Stack string
	// Plugins are named to Pulumi as the program's.
	Plugins []pulumidist.Plugin
	Env     []string
	Dir     string
	// MayRun is false for operations that work from state alone.
	MayRun bool
	Masker *mask.Masker
}

type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	program Program
	running atomic.Pointer[context.CancelFunc]
}

// maxMessage is the limit that Pulumi's own hosts have.
const maxMessage = 400 << 20

// Start serves until stop is called, and returns the address for Pulumi's --client.
//
// It listens on a socket in a private folder. The protocol has no authentication
// and the program holds credentials, so a TCP port would let any local user run it.
func Start(program Program) (address string, stop func(), err error) {
	dir, err := machine.MakeSocketDir()
	if err != nil {
		return "", nil, err
	}
	socket := filepath.Join(dir, "host")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		os.RemoveAll(dir)
		return "", nil, fmt.Errorf("open a socket for Pulumi: %w", err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessage), grpc.WaitForHandlers(true))
	pulumirpc.RegisterLanguageRuntimeServer(server, &host{program: program})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	stop = func() {
		server.Stop()
		os.RemoveAll(dir)
	}
	return "unix:" + filepath.ToSlash(socket), stop, nil
}

func (h *host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

// GetRequiredPackages gives each provider its version, which some SDKs do not send themselves.
func (h *host) GetRequiredPackages(
	context.Context, *pulumirpc.GetRequiredPackagesRequest,
) (*pulumirpc.GetRequiredPackagesResponse, error) {
	response := &pulumirpc.GetRequiredPackagesResponse{}
	for _, p := range h.program.Plugins {
		// The server is left to the SDK. Naming it here would add it to the provider's inputs, and show as a change.
		dependency := &pulumirpc.PackageDependency{Name: p.Name, Kind: p.Kind, Version: p.Version}
		response.Packages = append(response.Packages, dependency)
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
	p := h.program
	expected := p.MayRun && req.GetProject() == p.Project && req.GetStack() == p.Stack && len(req.GetArgs()) > 0
	if !expected || !h.running.CompareAndSwap(nil, &cancel) {
		return nil, status.Error(codes.PermissionDenied, "planton did not expect to run the program now")
	}
	defer h.running.Store(nil)
	// Minutes may have passed at a prompt since the binary was last hashed.
	if err := p.Binary.Check(); err != nil {
		return &pulumirpc.RunResponse{Error: err.Error()}, nil // the protocol carries it in the response
	}
	plainText := grpc.WithTransportCredentials(insecure.NewCredentials())
	conn, err := grpc.NewClient(req.GetArgs()[0], plainText, grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	output := &engineLog{ctx: context.WithoutCancel(ctx), engine: pulumirpc.NewEngineClient(conn), masker: p.Masker}
	defer output.flush()

	cmd := exec.CommandContext(ctx, p.Binary.Path)
	cmd.Dir = p.Dir
	cmd.Env = slices.Concat(p.Env, programEnv(req))
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = 5 * time.Second
	cmd.Cancel = func() error {
		child.Interrupt(cmd.Process)
		return nil
	}
	child.Isolate(cmd) // the engine decides when the program stops
	err = cmd.Run()
	switch {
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
		"ORGANIZATION":       req.GetOrganization(),
		"PROJECT":            req.GetProject(),
		"STACK":              req.GetStack(),
		"ROOT_DIRECTORY":     req.GetInfo().GetRootDirectory(),
		"CONFIG":             string(config),
		"CONFIG_SECRET_KEYS": string(secrets),
		"DRY_RUN":            strconv.FormatBool(req.GetDryRun()),
		"PARALLEL":           strconv.Itoa(int(req.GetParallel())),
		"MONITOR":            req.GetMonitorAddress(),
		"ENGINE":             req.GetArgs()[0],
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
	if len(l.pending) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, 5*time.Second)
	defer cancel()
	text := strings.ToValidUTF8(l.masker.String(string(l.pending)), "?")
	// If the engine has gone, there is nobody to tell.
	_, _ = l.engine.Log(ctx, &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_INFO, StreamId: 1, Message: text})
	l.pending = l.pending[:0]
}
