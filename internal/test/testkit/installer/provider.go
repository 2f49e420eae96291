package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os/exec"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// serveProvider stands in for Pulumi's kubernetes provider, with the real helm and kubectl. Like that one,
// it downloads a Release's chart when it checks it, and again when it installs it.
func serveProvider() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	pulumirpc.RegisterResourceProviderServer(server, provider{})
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(server.Serve(listener))
}

type provider struct {
	pulumirpc.UnimplementedResourceProviderServer
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: providerVersion}, nil
}

func (provider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (provider) Diff(context.Context, *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	return &pulumirpc.DiffResponse{}, nil // Pulumi then compares the inputs
}

// Check adds what the chart renders to the inputs, so that other bytes show as a change.
func (provider) Check(_ context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	inputs := req.GetNews()
	if property(inputs, "chart") == "" {
		return &pulumirpc.CheckResponse{Inputs: inputs}, nil
	}
	rendered, err := helm([]string{"template"}, releaseOf(inputs))
	inputs.Fields["rendered"] = structpb.NewStringValue(rendered)
	return &pulumirpc.CheckResponse{Inputs: inputs}, err
}

func (provider) Invoke(_ context.Context, req *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	var options templateOptions
	if err := json.Unmarshal([]byte(property(req.GetArgs(), "jsonOpts")), &options); err != nil {
		return nil, err
	}
	rendered, err := helm([]string{"template"}, options)
	result := &structpb.Struct{Fields: map[string]*structpb.Value{"text": structpb.NewStringValue(rendered)}}
	return &pulumirpc.InvokeResponse{Return: result}, err
}

func (provider) Create(_ context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	return &pulumirpc.CreateResponse{Id: "id", Properties: req.GetProperties()}, apply(req.GetProperties())
}

func (provider) Update(_ context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	return &pulumirpc.UpdateResponse{Properties: req.GetNews()}, apply(req.GetNews())
}

func (provider) Delete(_ context.Context, req *pulumirpc.DeleteRequest) (_ *emptypb.Empty, err error) {
	if text := property(req.GetProperties(), "text"); text != "" {
		_, err = runTool(text, "kubectl", "delete", "-f", "-")
	}
	if property(req.GetProperties(), "chart") != "" {
		_, err = runTool("", "helm", "uninstall", property(req.GetProperties(), "name"))
	}
	return &emptypb.Empty{}, err
}

func apply(inputs *structpb.Struct) (err error) {
	if text := property(inputs, "text"); text != "" {
		_, err = runTool(text, "kubectl", "apply", "-f", "-")
	}
	if property(inputs, "chart") != "" {
		_, err = helm([]string{"upgrade", "--install"}, releaseOf(inputs))
	}
	return err
}

func property(properties *structpb.Struct, name string) string {
	return properties.GetFields()[name].GetStringValue()
}

func releaseOf(inputs *structpb.Struct) templateOptions {
	return templateOptions{
		Release: property(inputs, "name"), Chart: property(inputs, "chart"), Version: property(inputs, "version"),
		Fetch: fetchOptions{Repository: property(inputs.GetFields()["repositoryOpts"].GetStructValue(), "repo")},
	}
}

func helm(command []string, o templateOptions) (string, error) {
	args := append(command, o.Release, o.Chart, "--version="+o.Version, "--repo="+o.Fetch.Repository)
	return runTool("", "helm", args...)
}

func runTool(input, program string, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, &complaint)
	}
	return string(printed), nil
}
