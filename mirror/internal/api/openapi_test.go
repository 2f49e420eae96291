package api

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/manual"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	doc := tk.Must(openapi3.NewLoader().LoadFromData(openAPI))
	tk.OK(t, doc.Validate(t.Context()))
	var described, served []string
	for route, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+route)
		}
	}
	for _, r := range new(API).routes() {
		if strings.HasPrefix(r.path, "/v1/") || strings.HasPrefix(r.path, wire.ProvidersPath) {
			served = append(served, r.method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(r.path, "{$1}"))
		}
	}
	slices.Sort(described)
	slices.Sort(served)
	tk.Equal(t, "routes", strings.Join(described, "\n"), strings.Join(served, "\n"))
}

func TestManualListsTheRoutes(t *testing.T) {
	var listing strings.Builder
	for _, r := range new(API).routes() {
		fmt.Fprintln(&listing, r.method, r.path, cmp.Or(r.scope, "open"))
	}
	manual.Check(t, "testdata/routes.txt", listing.String())
}
