package wire_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestWhichSelectionAsksForMore(t *testing.T) {
	one, two := []string{"a"}, []string{"b", "a"}
	for _, c := range []struct{ more, less wire.Selection }{
		{wire.Selection{Tags: two}, wire.Selection{Tags: one}},
		{wire.Selection{Last: 2}, wire.Selection{}},
		{wire.Selection{Tags: one, Last: 1}, wire.Selection{Tags: one}},
		{wire.Selection{Components: two}, wire.Selection{Components: one}},
		{wire.Selection{}, wire.Selection{Components: two}},
		{wire.Selection{}, wire.Selection{Platforms: one}},
		{wire.Selection{}, wire.Selection{NoPlugins: true}},
		{wire.Selection{Prepare: true}, wire.Selection{}},
	} {
		pair := fmt.Sprintf("%+v", c)
		tk.Equal(t, "more includes less, of "+pair, c.more.Includes(c.less), true)
		tk.Equal(t, "less includes itself, of "+pair, c.less.Includes(c.less), true)
		tk.Equal(t, "less includes more, of "+pair, c.less.Includes(c.more), false)
	}
}

func TestASelectionIncludesNoneOfOtherFiles(t *testing.T) {
	latest := wire.Selection{}
	for _, other := range []wire.Selection{{Source: "planton"}, {Engines: []string{"tofu"}}, {Tags: []string{"v1"}}} {
		tk.Equal(t, fmt.Sprintf("includes %+v", other), latest.Includes(other), false)
	}
}
