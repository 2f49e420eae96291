// Command files is an example Pulumi provider. Its one resource,
// files:index:File, is a file on disk with a path and a content.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	pulumirpc.RegisterResourceProviderServer(server, provider{})
	fmt.Println(listener.Addr().(*net.TCPAddr).Port) // how Pulumi finds a plugin
	log.Fatal(server.Serve(listener))
}

type provider struct {
	pulumirpc.UnimplementedResourceProviderServer
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (provider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (provider) Check(_ context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{Inputs: req.GetNews()}, nil
}

func property(properties *structpb.Struct, name string) string {
	return properties.GetFields()[name].GetStringValue()
}

func (provider) Diff(_ context.Context, req *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	response := &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}
	for _, name := range []string{"path", "content"} {
		if property(req.GetOlds(), name) != property(req.GetNews(), name) {
			response.Changes = pulumirpc.DiffResponse_DIFF_SOME
			response.Diffs = append(response.Diffs, name)
		}
	}
	if slices.Contains(response.Diffs, "path") {
		response.Replaces = []string{"path"}
	}
	return response, nil
}

func write(properties *structpb.Struct) error {
	file := property(properties, "path")
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(property(properties, "content")), 0o644)
}

func (provider) Create(_ context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	properties := req.GetProperties()
	if err := write(properties); err != nil {
		return nil, err
	}
	return &pulumirpc.CreateResponse{Id: property(properties, "path"), Properties: properties}, nil
}

func (provider) Update(_ context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	if err := write(req.GetNews()); err != nil {
		return nil, err
	}
	return &pulumirpc.UpdateResponse{Properties: req.GetNews()}, nil
}

func (provider) Read(_ context.Context, req *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	content, err := os.ReadFile(req.GetId())
	if errors.Is(err, fs.ErrNotExist) {
		return &pulumirpc.ReadResponse{}, nil // no id means that it is gone
	}
	if err != nil {
		return nil, err
	}
	found := &structpb.Struct{Fields: map[string]*structpb.Value{
		"path":    structpb.NewStringValue(req.GetId()),
		"content": structpb.NewStringValue(string(content)),
	}}
	return &pulumirpc.ReadResponse{Id: req.GetId(), Properties: found}, nil
}

func (provider) Delete(_ context.Context, req *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	err := os.Remove(req.GetId())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &emptypb.Empty{}, nil
}
