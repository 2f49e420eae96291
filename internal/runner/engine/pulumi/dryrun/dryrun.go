// Package dryrun runs a component with no Pulumi, no provider and no network, to see what it would download and run.
package dryrun

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Program is a component and its input.
type Program struct {
	Binary  cache.File
	Project string
	Input   []byte
	// Get gives it the files that it downloads by itself.
	Get    survey.Getter
	Masker *mask.Masker
}

const (
	// maxRuns bounds the hosts that a program may turn to one after the other.
	maxRuns = 6
	// patience is for one run, with its downloads.
	patience = 5 * time.Minute
	// maxMessage is the limit that Pulumi's own servers have.
	maxMessage = 400 << 20
)

// Survey runs a program until it asks for no new host: the proxy answers only for hosts that it knows beforehand.
func Survey(ctx context.Context, program Program) (survey.Findings, error) {
	var hosts []string
	for n := 1; ; n++ {
		seen, err := runOnce(ctx, program, hosts)
		if err != nil {
			return survey.Findings{}, err
		}
		unknown := seen.hostsToAnswer()
		if len(unknown) == 0 || n == maxRuns {
			return seen.findings(program.Masker)
		}
		hosts = append(hosts, unknown...)
	}
}

func runOnce(ctx context.Context, program Program, hosts []string) (*record, error) {
	dir, err := machine.MakeSocketDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	input, removeInput, err := machine.SecretFile(dir, "input.yaml", program.Input)
	if err != nil {
		return nil, err
	}
	defer removeInput()

	seen := &record{}
	address, stop, err := serve(seen, dir)
	if err != nil {
		return nil, err
	}
	defer stop()
	network, err := startNetwork(seen, program.Get, hosts)
	if err != nil {
		return nil, err
	}
	defer network.Close()

	env := slices.Concat(bareEnv(dir), network.Env(), pulumiEnv(program.Project, address, input))
	return seen, run(ctx, program.Binary, dir, env, seen)
}

func serve(seen *record, dir string) (address string, stop func(), err error) {
	socket := filepath.Join(dir, "monitor")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", nil, fmt.Errorf("open a socket for the component: %w", err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessage), grpc.WaitForHandlers(true))
	pulumirpc.RegisterResourceMonitorServer(server, &monitor{seen: seen})
	pulumirpc.RegisterEngineServer(server, &logger{seen: seen})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	return "unix:" + filepath.ToSlash(socket), server.Stop, nil
}

// bareEnv has no credential, no kubeconfig and no programs, and a home with nothing in it.
func bareEnv(home string) []string {
	return []string{
		"HOME=" + home, "USERPROFILE=" + home, "TMPDIR=" + home, "TMP=" + home, "USER=planton",
		"SystemRoot=" + os.Getenv("SystemRoot"), "AWS_EC2_METADATA_DISABLED=true",
	}
}

func pulumiEnv(project, address, input string) []string {
	env := []string{
		"PULUMI_ORGANIZATION=organization", "PULUMI_PROJECT=" + project, "PULUMI_STACK=" + survey.Unknown,
		"PULUMI_DRY_RUN=true", "PULUMI_MONITOR=" + address, "PULUMI_ENGINE=" + address,
	}
	for _, channel := range contract.Channels {
		env = append(env, channel.Path+"="+input)
	}
	return env
}

// run notes a failure of the program, which may only be for want of a cloud, and returns any other.
func run(ctx context.Context, binary cache.File, dir string, env []string, seen *record) error {
	if err := machine.CheckExecutable(binary.Path, "PLANTON_HOME"); err != nil {
		return err
	}
	if err := binary.Check(); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(limited, binary.Path)
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.WaitDelay = time.Second
	child.Isolate(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the component: %w", err)
	}
	if err := cmd.Wait(); err != nil {
		seen.noteStopped(strings.TrimSpace(output.String() + "\n" + err.Error()))
	}
	return ctx.Err()
}
