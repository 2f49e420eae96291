package dryrun

import (
	"context"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// monitor takes the place of Pulumi and of every provider. A resource's outputs are its inputs, and the rest unknown.
type monitor struct {
	pulumirpc.UnimplementedResourceMonitorServer
	seen *record
}

// wrappers are the features by which a plain value would come inside another.
var wrappers = []string{"secrets", "resourceReferences", "outputValues"}

func (*monitor) SupportsFeature(
	_ context.Context, req *pulumirpc.SupportsFeatureRequest,
) (*pulumirpc.SupportsFeatureResponse, error) {
	return &pulumirpc.SupportsFeatureResponse{HasSupport: !slices.Contains(wrappers, req.GetId())}, nil
}

func urnOf(token, name string) string { return "urn:pulumi:survey::survey::" + token + "::" + name }

func (m *monitor) RegisterResource(
	_ context.Context, req *pulumirpc.RegisterResourceRequest,
) (*pulumirpc.RegisterResourceResponse, error) {
	m.seen.resource(req.GetType(), req.GetName(), plainFields(req.GetObject()))
	return &pulumirpc.RegisterResourceResponse{
		Urn: urnOf(req.GetType(), req.GetName()), Id: survey.Unknown, Object: outputsOf(req.GetType(), req.GetObject()),
	}, nil
}

// randomOutputs are those of the random provider. Passwords go into many a chart's values, and decide no download.
var randomOutputs = []string{"result", "bcryptHash", "hex", "b64Std", "b64Url", "base64"}

func outputsOf(token string, inputs *structpb.Struct) *structpb.Struct {
	outputs := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, value := range inputs.GetFields() {
		outputs.Fields[name] = value
	}
	unknown := structpb.NewStringValue(survey.Unknown)
	givesText := !strings.Contains(token, "Integer") && !strings.Contains(token, "Shuffle")
	if strings.HasPrefix(token, "random:") && givesText {
		for _, name := range randomOutputs {
			outputs.Fields[name] = unknown
		}
	}
	// A name that the provider would make up must not pass for an empty one.
	metadata := outputs.Fields["metadata"].GetStructValue()
	if len(metadata.GetFields()) > 0 && metadata.Fields["name"] == nil {
		metadata.Fields["name"] = unknown
	}
	return outputs
}

func (m *monitor) Invoke(
	_ context.Context, req *pulumirpc.ResourceInvokeRequest,
) (*pulumirpc.ResourceInvokeResponse, error) {
	m.seen.invoke(req.GetTok(), plainFields(req.GetArgs()))
	return &pulumirpc.ResourceInvokeResponse{Return: &structpb.Struct{}}, nil
}

func (*monitor) ReadResource(
	_ context.Context, req *pulumirpc.ReadResourceRequest,
) (*pulumirpc.ReadResourceResponse, error) {
	urn := urnOf(req.GetType(), req.GetName())
	return &pulumirpc.ReadResourceResponse{Urn: urn, Properties: req.GetProperties()}, nil
}

func (*monitor) RegisterPackage(
	context.Context, *pulumirpc.RegisterPackageRequest,
) (*pulumirpc.RegisterPackageResponse, error) {
	return &pulumirpc.RegisterPackageResponse{Ref: survey.Unknown}, nil
}

func (*monitor) RegisterResourceOutputs(
	context.Context, *pulumirpc.RegisterResourceOutputsRequest,
) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (*monitor) RegisterResourceHook(context.Context, *pulumirpc.RegisterResourceHookRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (*monitor) RegisterErrorHook(context.Context, *pulumirpc.RegisterErrorHookRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (m *monitor) RegisterStackTransform(context.Context, *pulumirpc.Callback) (*emptypb.Empty, error) {
	m.seen.addGap("the program has a transform, which may change what its resources download")
	return &emptypb.Empty{}, nil
}

func (*monitor) SignalAndWaitForShutdown(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

// logger is the part of Pulumi that a program reports to.
type logger struct {
	pulumirpc.UnimplementedEngineServer
	seen *record
}

func (l *logger) Log(_ context.Context, req *pulumirpc.LogRequest) (*emptypb.Empty, error) {
	if req.GetSeverity() == pulumirpc.LogSeverity_ERROR {
		l.seen.noteLogged(req.GetMessage())
	}
	return &emptypb.Empty{}, nil
}

func (*logger) RequirePulumiVersion(
	context.Context, *pulumirpc.RequirePulumiVersionRequest,
) (*pulumirpc.RequirePulumiVersionResponse, error) {
	return &pulumirpc.RequirePulumiVersionResponse{}, nil
}
