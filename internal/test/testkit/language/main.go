// Command language is a Pulumi language plugin for tests, which stands for any
// runtime other than Go. It runs the file "program" in the project's folder.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

type runtimeServer struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	pulumirpc.RegisterLanguageRuntimeServer(server, runtimeServer{})
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(server.Serve(listener))
}

func (runtimeServer) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (runtimeServer) GetRequiredPackages(
	context.Context, *pulumirpc.GetRequiredPackagesRequest,
) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{}, nil
}

func (runtimeServer) InstallDependencies(
	req *pulumirpc.InstallDependenciesRequest, _ pulumirpc.LanguageRuntime_InstallDependenciesServer,
) error {
	// What an install script would see.
	environment := []byte(strings.Join(os.Environ(), "\n"))
	return os.WriteFile(filepath.Join(req.GetInfo().GetProgramDirectory(), "dependencies"), environment, 0o644)
}

func (runtimeServer) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(req.GetInfo().GetProgramDirectory(), "program"))
	cmd.Env = append(os.Environ(),
		"PULUMI_PROJECT="+req.GetProject(),
		"PULUMI_STACK="+req.GetStack(),
		"PULUMI_MONITOR="+req.GetMonitorAddress(),
		"PULUMI_ENGINE="+os.Args[len(os.Args)-1],
		"PULUMI_DRY_RUN="+strconv.FormatBool(req.GetDryRun()),
	)
	cmd.Stderr = os.Stderr
	return &pulumirpc.RunResponse{}, cmd.Run()
}
